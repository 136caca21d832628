/* What the store decides from text alone: names, patterns, secrets, trust and signatures. */
#include "base/error.h"
#include "store/pattern.h"
#include "store/s3.h"
#include "store/secrets.h"
#include "store/sigv4.h"
#include "store/store.h"

#include <string.h>

static void test_braces_expand_in_order(void)
{
    static const struct {
        const char *pattern, *texts;
    } cases[] = {
        {"s-{08..11}", "s-08 s-09 s-10 s-11"},
        {"{10..8}", "10 9 8"},
        {"{a,b{1..2},}{x,y}", "ax ay b1x b1y b2x b2y x y"},
        {"{a}{}{1..}{x..y}{", "{a}{}{1..}{x..y}{"},
        {"{{a,b}}", "{a} {b}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) texts = braces_expand(cases[i].pattern, NULL);
        g_ptr_array_add(texts, NULL);
        g_autofree char *joined = g_strjoinv(" ", (char **)texts->pdata);
        g_assert_cmpstr(joined, ==, cases[i].texts);
    }
}

static void test_globs_match_by_segment(void)
{
    static const struct {
        const char *pattern, *path;
        bool matches, enters;
    } cases[] = {
        {"*.tar", "a.tar", true, false},     {"*.tar", "d/a.tar", false, false},
        {"*.tar", ".a.tar", false, false},   {"[!a]?", "bc", true, false},
        {"*/a", "d", false, true},           {"**/a", "a", true, true},
        {"**/a", "x/y/a", true, true},       {"**/a", ".git/a", false, false},
        {"d/**", "d", false, true},          {"d/**", "d/x/y", true, true},
        {"**/**/b/**/c", "b/c", true, true}, {"a\\*", "a\\b", true, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s against %s", cases[i].pattern, cases[i].path);
        g_autoptr(Glob) glob = glob_new(cases[i].pattern, NULL);
        g_assert_cmpint(glob_matches(glob, cases[i].path), ==, cases[i].matches);
        g_assert_cmpint(glob_enters(glob, cases[i].path), ==, cases[i].enters);
    }
}

static void test_references_resolve_without_secrets(void)
{
    static const struct {
        const char *referrer, *reference, *uri;
    } cases[] = {
        {"/none/m.csv", "./a/../b c", "/none/b c"},
        {"/none/m.csv", "file:///none/a%20b", "/none/a b"},
        {"s3://b/x//y/m.csv", "a%20?", "s3://b/x//y/a%20?"},
        {"s3://b/x/m.csv", "../../../a", "s3://b/a"},
        {"https://h.test/x/m.csv?v=a/b", "a%20?", "https://h.test/x/a%2520%3F"},
        {NULL, "HTTPS://H.test:443/x/../a b#part", "https://h.test/a%20b"},
        {NULL, "http://me:secret@h.test:81/a?id=1&se=2", "http://h.test:81/a?id=1&se=2"},
        {NULL, "https://h.test/a?sv=1&se=2&sp=r&sig=secret", "https://h.test/a"},
        {NULL, "https://h.test/a?versionId=7&X-Amz-Date=1&X-Amz-Signature=secret",
         "https://h.test/a?versionId=7"},
        {NULL, "https://h.test/get?token=abc",
         "https://h.test/get?token=redacted-ba7816bf8f01cfea"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *uri = uri_resolve(cases[i].referrer, cases[i].reference, NULL);
        g_assert_cmpstr(uri, ==, cases[i].uri);
        g_autofree char *again = uri_resolve(NULL, uri, NULL);
        g_assert_cmpstr(again, ==, uri);
    }
    g_autofree char *url = secrets_reveal("https://h.test/get?token=redacted-ba7816bf8f01cfea");
    g_assert_cmpstr(url, ==, "https://h.test/get?token=abc");
    g_autofree char *login = secrets_login("http://h.test:81/other/b");
    g_assert_cmpstr(login, ==, "me:secret");
    g_assert_null(secrets_login("http://h.test/a"));
}

static void test_a_malformed_reference_is_shown_without_secrets(void)
{
    static const char *const references[] = {
        "ftp://me:secret@h.test/a", "s3://id:secret@bucket/a",      "https://me:secret/x@h.test/a",
        "http://[h/a?sig=secret",   "http://[h/a?me=a@b;pw=secret", "file://h.test/a?secret",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(references); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(uri_resolve(NULL, references[i], &error));
        g_assert_error(error, ROWFS_ERROR, ERROR_INVALID);
        g_assert_null(strstr(error->message, "secret"));
    }
}

static void test_a_remote_source_names_only_what_is_public_its_own_or_allowed(void)
{
    static const struct {
        const char *reference;
        bool is_permitted;
    } cases[] = {
        {"a", true},
        {"http://10.0.0.1:81/a", true},
        {"http://public.test/a", true},
        {"http://172.32.0.1/a", true},
        {"http://[2001:db8::1]/a", true},
        {"/none/open/a", true},
        {"http://10.0.0.2/open/a?v=..", true},
        {"/none/opener", false},
        {"/none/open/../a", false},
        {"file:///none/open/%2e%2e/a", false},
        {"http://10.0.0.1:82/a", false},
        {"http://10.0.0.2/opener", false},
        {"http://10.0.0.2/open/../a", false},
        {"http://10.0.0.2/open/%2E%2e%2fa", false},
        {"http://10.0.0.2/open/..;/a", false},
        {"http://public.test@127.0.0.1/a", false},
        {"http://LOCALHOST./a", false},
        {"http://2130706433/a", false},
        {"http://0x7f.1/a", false},
        {"http://0.0.0.0/a", false},
        {"http://169.254.1.1/a", false},
        {"http://172.31.0.1/a", false},
        {"http://192.168.0.1/a", false},
        {"http://100.100.0.1/a", false},
        {"http://[::1]/a", false},
        {"http://[fe80::1]/a", false},
        {"http://[fd00::1]/a", false},
        {"http://[::ffff:10.0.0.3]/a", false},
        {"http://[64:ff9b::a00:3]/a", false},
    };
    g_autoptr(Store) store = store_new((char *[]){"/none/open/", "http://10.0.0.2/open", NULL});
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        const char *reference = cases[i].reference;
        g_test_message("%s", reference);
        g_autoptr(GError) error = NULL;
        g_autofree char *uri = store_resolve(store, "http://10.0.0.1:81/m.csv", reference, &error);
        g_assert_cmpint(uri != NULL, ==, cases[i].is_permitted);
        g_assert_true(uri || error_is(error, ERROR_DENIED));
        g_autofree char *from_local = store_resolve(store, "/none/m.csv", reference, NULL);
        g_assert_nonnull(from_local);
    }
}

/* The expected signatures are botocore's. */
static void test_signatures_are_those_of_the_aws_tools(void)
{
    g_autoptr(Signer) signer = signer_new("id", "secret", NULL);
    g_autofree char *get = signer_sign(
        signer, "GET", "https://bucket.s3.us-east-1.amazonaws.com/a%20b/../caf%C3%A9%2B.tar",
        "us-east-1", "20240102T030405Z", SIGV4_EMPTY_HASH);
    g_assert_cmpstr(get, ==,
                    "AWS4-HMAC-SHA256 Credential=id/20240102/us-east-1/s3/aws4_request, "
                    "SignedHeaders=host;x-amz-content-sha256;x-amz-date, "
                    "Signature=268b5b290c9059b203b8e56b1e90f0ac191d45eacd0b9446ebff452095ab28a3");

    g_autofree char *next_day = signer_sign(signer, "HEAD", "http://127.0.0.1:9000/bucket//a",
                                            "eu-north-1", "20240103T000000Z", SIGV4_EMPTY_HASH);
    g_assert_cmpstr(strrchr(next_day, '='), ==,
                    "=9a25d9ac86e1d6b2635417aaec6597d616e90e0054e5bacf93719fdf82a155a2");

    g_autoptr(Signer) temporary = signer_new("id", "secret", "token/+=");
    g_autofree char *list = signer_sign(
        temporary, "GET",
        "http://127.0.0.1:9000/bucket?continuation-token=1%2B%2F%3D&list-type=2&prefix=", "auto",
        "20240102T030405Z", SIGV4_EMPTY_HASH);
    g_assert_cmpstr(strrchr(list, '='), ==,
                    "=a9a9b425f7999fb3d6113187c1eaae2ccf39307b97a08c50f3cc3b33ac994de1");
}

static void test_a_bucket_has_the_url_that_amazon_expects(void)
{
    static const struct {
        const char *region, *uri, *api, *url;
    } cases[] = {
        {"", "s3://b/a b+", NULL, "https://b.s3.us-east-1.amazonaws.com/a%20b%2B"},
        {"", "s3://b/", "q=1", "https://b.s3.us-east-1.amazonaws.com/?q=1"},
        {"eu-west-1", "s3://b.c/a", NULL, "https://s3.eu-west-1.amazonaws.com/b.c/a"},
        {"cn-north-1", "s3://b/a", NULL, "https://b.s3.cn-north-1.amazonaws.com.cn/a"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_setenv("AWS_REGION", cases[i].region, true);
        Service *s3 = s3_new(NULL);
        Request request = {.object = &(Object){.uri = cases[i].uri}, .api = cases[i].api};
        g_autofree char *url = s3->locate(s3, &request, NULL);
        g_assert_cmpstr(url, ==, cases[i].url);
        s3_free(s3);
    }
}

static void forget_aws_settings(void)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_str_has_prefix(*name, "AWS_"))
            g_unsetenv(*name);
    g_setenv("AWS_CONFIG_FILE", "/dev/null", true);
    g_setenv("AWS_SHARED_CREDENTIALS_FILE", "/dev/null", true);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    forget_aws_settings();
    g_test_add_func("/pattern/braces", test_braces_expand_in_order);
    g_test_add_func("/pattern/globs", test_globs_match_by_segment);
    g_test_add_func("/uri/resolve", test_references_resolve_without_secrets);
    g_test_add_func("/uri/malformed", test_a_malformed_reference_is_shown_without_secrets);
    g_test_add_func("/trust/references",
                    test_a_remote_source_names_only_what_is_public_its_own_or_allowed);
    g_test_add_func("/s3/signatures", test_signatures_are_those_of_the_aws_tools);
    g_test_add_func("/s3/urls", test_a_bucket_has_the_url_that_amazon_expects);
    return g_test_run();
}
