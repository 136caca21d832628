/* What the store decides from text alone: names, patterns, secrets, trust and signatures. */
#include "base/error.h"
#include "base/units.h"
#include "store/aws/aws_machine.h"
#include "store/aws/sigv4.h"
#include "store/http/retry_policy.h"
#include "store/s3/s3.h"
#include "store/store.h"
#include "store/uri/pattern.h"
#include "store/uri/secrets.h"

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
        {"caf?", "caf\u00e9", true, false},  {"caf?", "caf\xe9", true, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("case %zu: %s", i, cases[i].pattern);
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
        {"s3://work@b/x/m.csv", "a", "s3://work@b/x/a"},
        {"s3://work@b/m.csv", "s3://c/a@b", "s3://work@c/a@b"},
        {"s3://work@b/m.csv", "gs://c/a", "gs://c/a"},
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

static void test_only_the_secrets_of_an_argument_are_hidden(void)
{
    static const struct {
        const char *given, *shown;
    } cases[] = {
        {"https://me:pw@h.test/a@b", "https://*****@h.test/a@b"},
        {"--allow=https://pat@h.test/?v=1&sig=x", "--allow=https://***@h.test/?*********"},
        {"blob_ref('s3://id:key@b/a')", "blob_ref('s3://******@b/a')"},
        {"https://h.test/a?v=1", "https://h.test/a?v=1"},
        {"s3://work@b/?key", "s3://work@b/?key"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *argument = g_strdup(cases[i].given);
        secrets_hide(argument);
        g_assert_cmpstr(argument, ==, cases[i].shown);
    }
    g_unsetenv("ROWFS_SECRETS");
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
        {"s3://b/a", true},
        {"s3://work@b/a", false},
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

#define JANUARY_2 (1704164645 * SECOND) /* 2024-01-02T03:04:05Z */

static char *authorization(Signer *signer, const Signing *signing, const char *const *lines)
{
    struct curl_slist *headers = NULL;
    for (; lines && *lines; lines++)
        headers = curl_slist_append(headers, *lines);
    headers = signer_sign(signer, signing, SIGV4_EMPTY_HASH, headers);
    const struct curl_slist *last = headers;
    while (last->next)
        last = last->next;
    char *line = g_strdup(last->data);
    curl_slist_free_all(headers);
    return line;
}

/* The expected signatures are botocore's. */
static void test_signatures_are_those_of_the_aws_tools(void)
{
    g_autoptr(Signer) signer = signer_new("id", "secret", NULL);
    const char *url = "https://bucket.s3.us-east-1.amazonaws.com/a%20b/../caf%C3%A9%2B.tar";
    g_autofree char *get =
        authorization(signer, &(Signing){"GET", url, "us-east-1", "s3", JANUARY_2}, NULL);
    g_assert_cmpstr(
        get, ==,
        "Authorization: AWS4-HMAC-SHA256 Credential=id/20240102/us-east-1/s3/aws4_request, "
        "SignedHeaders=host;x-amz-content-sha256;x-amz-date, "
        "Signature=268b5b290c9059b203b8e56b1e90f0ac191d45eacd0b9446ebff452095ab28a3");

    url = "http://127.0.0.1:9000/bucket//a";
    g_autofree char *next_day = authorization(
        signer, &(Signing){"HEAD", url, "eu-north-1", "s3", 1704240000 * SECOND}, NULL);
    g_assert_cmpstr(strrchr(next_day, '='), ==,
                    "=9a25d9ac86e1d6b2635417aaec6597d616e90e0054e5bacf93719fdf82a155a2");

    const char *const lines[] = {"x-amz-copy-source-range: bytes=0-1",
                                 "X-Amz-Meta-A:  b  c ",
                                 "x-amz-copy-source: b/k",
                                 "Content-Type: a/b",
                                 "Range: 1",
                                 NULL};
    g_autofree char *put =
        authorization(signer, &(Signing){"PUT", url, "auto", "s3", JANUARY_2}, lines);
    g_assert_cmpstr(strrchr(put, '='), ==,
                    "=651cc66d01fe798298263749dbc41602190c0a7380738f948150eec831517360");

    g_autoptr(Signer) temporary = signer_new("id", "secret", "token/+=");
    url = "http://127.0.0.1:9000/bucket?continuation-token=1%2B%2F%3D&list-type=2&prefix=";
    g_autofree char *list =
        authorization(temporary, &(Signing){"GET", url, "auto", "s3", JANUARY_2}, NULL);
    g_assert_cmpstr(strrchr(list, '='), ==,
                    "=a9a9b425f7999fb3d6113187c1eaae2ccf39307b97a08c50f3cc3b33ac994de1");

    url = "http://127.0.0.1:9000/bucket/a%20b?x-amz-request-payer=requester";
    g_autofree char *link =
        signer_presign(temporary, &(Signing){"GET", url, "auto", "s3", JANUARY_2}, 60);
    g_assert_cmpstr(strrchr(link, '='), ==,
                    "=fe89cea8d6e0791e7c84c395fe4da655f90f1f2059b6ace6465653cd287f5b5f");
}

static void set_variables(const char *assignments, bool set)
{
    g_auto(GStrv) words = g_strsplit_set(assignments, " =", -1);
    for (char **word = words; *word; word += 2)
        g_setenv(word[0], set ? word[1] : "", true);
}

/* Signing a URL asks no server. It shows the host, the keys and the region. */
static void test_a_bucket_has_the_url_that_its_provider_expects(void)
{
    static const struct {
        const char *variables, *uri, *url, *id, *region;
    } cases[] = {
        {"", "s3://b/a b+", "https://b.s3.us-east-1.amazonaws.com/a%20b%2B", "aws", "us-east-1"},
        {"AWS_REGION=eu-west-1", "s3://b.c/a", "https://s3.eu-west-1.amazonaws.com/b.c/a", "aws",
         "eu-west-1"},
        {"AWS_REGION=cn-north-1", "s3://b/a", "https://b.s3.cn-north-1.amazonaws.com.cn/a", "aws",
         "cn-north-1"},
        {"AWS_USE_FIPS_ENDPOINT=true AWS_USE_DUALSTACK_ENDPOINT=True", "s3://b/a",
         "https://b.s3-fips.dualstack.us-east-1.amazonaws.com/a", "aws", "us-east-1"},
        {"AWS_ENDPOINT_URL=https://1.r2.cloudflarestorage.com/", "s3://b/a",
         "https://1.r2.cloudflarestorage.com/b/a", "aws", "auto"},
        {"R2_ACCOUNT_ID=1 R2_ACCESS_KEY_ID=r2 R2_SECRET_ACCESS_KEY=s", "r2://b/a",
         "https://1.r2.cloudflarestorage.com/b/a", "r2", "auto"},
        {"GS_ACCESS_KEY_ID=gs GS_SECRET_ACCESS_KEY=s AWS_ENDPOINT_URL=http://localhost", "gs://b/a",
         "https://storage.googleapis.com/b/a", "gs", "auto"},
        {"AWS_ENDPOINT_URL=https://storage.googleapis.com", "gs://b/a",
         "https://storage.googleapis.com/b/a", "aws", "auto"},
        {"OSS_REGION=cn-hangzhou OSS_ACCESS_KEY_ID=oss OSS_ACCESS_KEY_SECRET=s", "oss://b/a",
         "https://b.s3.oss-cn-hangzhou.aliyuncs.com/a", "oss", "cn-hangzhou"},
        {"OSS_ENDPOINT=oss-eu-west-1-internal.aliyuncs.com OSS_ACCESS_KEY_ID=oss "
         "OSS_ACCESS_KEY_SECRET=s",
         "oss://b/a", "https://b.oss-eu-west-1-internal.aliyuncs.com/a", "oss", "eu-west-1"},
        {"", "gs://b/a"}, /* Amazon's keys are not for Google */
        {"AWS_REGION=other.test/", "s3://b/a"},
    };
    set_variables("AWS_ACCESS_KEY_ID=aws AWS_SECRET_ACCESS_KEY=s", true);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        set_variables(cases[i].variables, true);
        Client client;
        client_init(&client, NULL, 1);
        Service *s3 = s3_new(&client);
        int64_t expires;
        g_autofree char *url = s3_presign(s3, cases[i].uri, 1, &expires, NULL);
        g_test_message("%s with %s: %s", cases[i].uri, cases[i].variables, url ? url : "refused");
        g_assert_cmpint(url != NULL, ==, cases[i].url != NULL);
        g_autofree char *pattern = url ? g_strdup_printf("%s?*Credential=%s%%2F*%%2F%s%%2Fs3*",
                                                         cases[i].url, cases[i].id, cases[i].region)
                                       : NULL;
        g_assert_true(!url || g_pattern_match_simple(pattern, url));
        client_clear(&client);
        s3_free(s3);
        set_variables(cases[i].variables, false);
    }
}

static void test_a_containers_token_goes_to_its_agent_or_over_tls(void)
{
    static const struct {
        const char *url;
        bool is_permitted;
    } cases[] = {
        {"http://169.254.170.2/v2", true},        {"http://[fd00:ec2::23]/v1", true},
        {"http://127.0.0.2:81/", true},           {"https://public.test/", true},
        {"http://public.test/", false},           {"http://10.0.0.1/", false},
        {"http://127.0.0.1.public.test/", false}, {"http://169.254.170.2@public.test/", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Url) url = url_parse(NULL, cases[i].url);
        g_assert_cmpint(aws_container_may_ask(url), ==, cases[i].is_permitted);
    }
}

static void test_a_sas_serves_its_container_or_directory_only(void)
{
    static const struct {
        const char *given, *inside, *outside;
    } cases[] = {
        {"https://a.blob.core.windows.net/c/d/x?sv=1&sr=c&sig=s",
         "https://a.blob.core.windows.net/c/y", "https://a.blob.core.windows.net/c2/y"},
        {"https://b.blob.core.windows.net/c/d/e/?sv=1&sr=d&sdd=1&sig=s",
         "https://b.blob.core.windows.net/c/d/y", "https://b.blob.core.windows.net/c/y"},
        {"http://127.0.0.1:81/account/c?sv=1&ss=b&srt=co&sig=s", "http://127.0.0.1:81/account/c/y",
         "http://127.0.0.1:81/account/d/y"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *uri = uri_resolve(NULL, cases[i].given, NULL);
        g_assert_null(strchr(uri, '?'));
        g_autofree char *query = secrets_shared_query(cases[i].inside);
        g_assert_cmpstr(query, ==, strchr(cases[i].given, '?') + 1);
        g_assert_null(secrets_shared_query(cases[i].outside));
    }
}

static void test_an_upload_that_moves_outlasts_the_deadline(void)
{
    Client client = {.timeout = 10 * MILLISECOND};
    RetryPolicy policy = {};
    int64_t expires;
    retry_policy_start(&policy, &client, true);
    retry_policy_begin(&policy, &expires);
    int64_t deadline = policy.deadline;
    while (expires <= deadline && g_get_monotonic_time() < deadline + 10 * SECOND) {
        g_usleep(MILLISECOND);
        expires = retry_policy_sent(&policy);
    }
    g_assert_cmpint(expires, >, deadline);
}

static void forget_aws_settings(void)
{
    g_auto(GStrv) names = g_listenv();
    for (char **name = names; *name; name++)
        if (g_regex_match_simple("^(AWS|OSS|GS|R2)_", *name, 0, 0))
            g_unsetenv(*name);
    g_setenv("AWS_EC2_METADATA_DISABLED", "true", true);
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
    g_test_add_func("/uri/arguments", test_only_the_secrets_of_an_argument_are_hidden);
    g_test_add_func("/trust/references",
                    test_a_remote_source_names_only_what_is_public_its_own_or_allowed);
    g_test_add_func("/s3/signatures", test_signatures_are_those_of_the_aws_tools);
    g_test_add_func("/s3/urls", test_a_bucket_has_the_url_that_its_provider_expects);
    g_test_add_func("/s3/container", test_a_containers_token_goes_to_its_agent_or_over_tls);
    g_test_add_func("/azure/sas", test_a_sas_serves_its_container_or_directory_only);
    g_test_add_func("/timeout/upload", test_an_upload_that_moves_outlasts_the_deadline);
    return g_test_run();
}
