#include "store/uri/uri.h"

#include "base/error.h"
#include "base/object.h"

#include "store/uri/secrets.h"
#include <curl/curl.h>

#include <stdlib.h>
#include <string.h>

#define ALPHANUMERIC G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS

/* The characters that stay unescaped in a URL. Braces are among them, for ranges such as {0..9}. */
#define URL_CHARACTERS G_URI_RESERVED_CHARS_GENERIC_DELIMITERS "!$&'()*+,;=%{}"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

char *uri_profile(const char *uri)
{
    size_t scheme = uri_scheme_length(uri);
    size_t account = uri_account_length(uri);
    return account > scheme ? g_strndup(uri + scheme, account - 1 - scheme) : NULL;
}

char *uri_bucket(const char *uri)
{
    const char *bucket = uri + uri_account_length(uri);
    return g_strndup(bucket, strcspn(bucket, "/"));
}

/* An emulator has the account in its path, rather than in its host's name. */
size_t uri_container_length(const char *uri, unsigned depth)
{
    const char *rest = uri + uri_scheme_length(uri);
    g_autofree char *host = g_strndup(rest, strcspn(rest, ":/"));
    bool is_emulator = g_hostname_is_ip_address(host) || !strchr(host, '.');
    size_t length = uri_root_length(uri);
    for (depth += is_emulator ? 2 : 1; depth > 0 && uri[length] == '/'; depth--)
        length += 1 + strcspn(uri + length + 1, "/?");
    return length;
}

bool is_host_label(const char *text)
{
    return *text && text[strspn(text, G_CSET_a_2_z G_CSET_DIGITS "-")] == '\0';
}

/* The end of the last ".." segment, or NULL. */
static const char *last_climb(const char *path)
{
    const char *last = NULL;
    for (const char *at = path; (at = strstr(at, "..")); at += 2)
        if ((at == path || at[-1] == '/') && (at[2] == '/' || at[2] == '\0'))
            last = at + 2;
    return last;
}

bool path_climbs(const char *path)
{
    return last_climb(path) != NULL;
}

/* A server may decode a path, or take a backslash or ";" for a separator, before it sees "..". */
static bool may_climb(const char *rest, bool encoded)
{
    if (!encoded)
        return path_climbs(rest);
    g_autofree char *path = g_uri_unescape_segment(rest, rest + strcspn(rest, "?"), NULL);
    return !path || path_climbs(g_strdelimit(path, "\\;", '/'));
}

bool prefix_covers(const char *prefix, const char *uri)
{
    if (!g_str_has_prefix(uri, prefix) || !uri_same_root(prefix, uri))
        return false;
    const char *rest = uri + strlen(prefix);
    bool encoded = uri_scheme(uri) == SCHEME_WEB;
    bool at_boundary = *rest == '\0' || *rest == '/' || (encoded && *rest == '?');
    return at_boundary && !may_climb(rest, encoded);
}

static char *url_part(CURLU *parser, CURLUPart part, unsigned flags)
{
    char *text = NULL;
    curl_url_get(parser, part, &text, flags);
    char *copy = g_strdup(text);
    curl_free(text);
    return copy;
}

Url *url_parse(const char *base, const char *text)
{
    g_autoptr(CURLU) parser = curl_url();
    g_autofree char *escaped = g_uri_escape_string(text, URL_CHARACTERS, false);
    if ((base && curl_url_set(parser, CURLUPART_URL, base, 0) != CURLUE_OK) ||
        curl_url_set(parser, CURLUPART_URL, escaped, 0) != CURLUE_OK)
        return NULL;
    g_autofree char *scheme = url_part(parser, CURLUPART_SCHEME, 0);
    bool secure = g_str_equal(scheme, "https");
    if (!secure && !g_str_equal(scheme, "http"))
        return NULL;

    g_autofree char *host = url_part(parser, CURLUPART_HOST, 0);
    g_autofree char *port = url_part(parser, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
    g_autofree char *user = url_part(parser, CURLUPART_USER, 0);
    g_autofree char *password = url_part(parser, CURLUPART_PASSWORD, 0);
    unsigned default_port = secure ? 443 : 80;

    Url *url = g_new(Url, 1);
    url->host = g_ascii_strdown(host, -1);
    url->port = port ? g_ascii_strtoull(port, NULL, 10) : default_port;
    url->origin = g_strconcat(scheme, "://", url->host, port ? ":" : NULL, port, NULL);
    url->path = url_part(parser, CURLUPART_PATH, 0);
    url->query = url_part(parser, CURLUPART_QUERY, 0);
    url->login = user || password ? g_strconcat(user ? user : "", ":", password, NULL) : NULL;
    return url;
}

char *url_format(const Url *url)
{
    return g_strconcat(url->origin, url->path, url->query ? "?" : NULL, url->query, NULL);
}

void url_free(Url *url)
{
    g_free(url->origin);
    g_free(url->host);
    g_free(url->path);
    g_free(url->query);
    g_free(url->login);
    g_free(url);
}

/* Fails with a message that names the reference, without the parts where a secret could be. */
static char *malformed(const char *reference, const char *cause, GError **error)
{
    size_t scheme = uri_scheme_length(reference);
    const char *login_end = strrchr(reference, '@');
    const char *rest = login_end ? login_end + 1 : reference + scheme;
    size_t shown = MIN(strcspn(rest, "?#"), 200);
    if (strcspn(reference, "?#") < (size_t)(rest - reference))
        shown = 0;
    fail(error, ERROR_INVALID, "%.*s%.*s: %s", (int)scheme, reference, (int)shown, rest, cause);
    return NULL;
}

/* After a symbolic link, ".." is the parent of its target, which only the system knows. */
static char *resolve_path(const char *directory, const char *path)
{
    const char *climbed = last_climb(path);
    if (!climbed)
        return g_canonicalize_filename(path, directory);

    g_autofree char *head = g_strndup(path, climbed - path);
    g_autofree char *joined =
        directory && path[0] != '/' ? g_build_filename(directory, head, NULL) : g_strdup(head);
    g_autofree char *real = realpath(joined, NULL);
    return real ? g_canonicalize_filename(climbed + strspn(climbed, "/"), real)
                : g_canonicalize_filename(path, directory);
}

static char *resolve_relative(const char *referrer, const char *path)
{
    bool encoded = uri_scheme(referrer) == SCHEME_WEB;
    int root = (int)uri_root_length(referrer);
    const char *own = referrer + root;
    const char *slash = memrchr(own, '/', strcspn(own, encoded ? "?" : ""));
    g_autofree char *directory = slash ? g_strndup(own, slash + 1 - own) : g_strdup("/");
    if (uri_is_local(referrer))
        return resolve_path(directory, path);

    g_autofree char *escaped =
        encoded ? g_uri_escape_string(path, G_URI_RESERVED_CHARS_ALLOWED_IN_PATH, false) : NULL;
    path = encoded ? escaped : path;
    /* Only dot segments are resolved: two slashes in a key are not the same as one. */
    g_autofree char *joined = strstr(path, "./") ? g_canonicalize_filename(path, directory)
                                                 : g_strconcat(directory, path, NULL);
    return g_strdup_printf("%.*s%s", root, referrer, joined);
}

static char *resolve_file_uri(const char *uri, GError **error)
{
    g_autofree char *host = NULL;
    g_autofree char *path = g_filename_from_uri(uri, &host, NULL);
    if (!path || (host && !g_str_equal(host, "localhost")))
        return malformed(uri, "not a file URI of the form file:///path", error);
    return resolve_path(NULL, path);
}

static bool is_plain_name(const char *text, size_t length)
{
    return g_ascii_isalnum(text[0]) && strspn(text, ALPHANUMERIC "._-") == length;
}

static char *resolve_absolute(const char *reference, size_t scheme, GError **error)
{
    g_autofree char *uri = g_strdup(reference);
    for (size_t i = 0; i < scheme; i++)
        uri[i] = g_ascii_tolower(uri[i]);
    if (g_str_has_prefix(uri, "file://"))
        return resolve_file_uri(uri, error);
    /* Hadoop's names for S3. */
    if (g_str_has_prefix(uri, "s3a://") || g_str_has_prefix(uri, "s3n://")) {
        g_autofree char *plain = g_strconcat("s3://", uri + scheme, NULL);
        return resolve_absolute(plain, strlen("s3://"), error);
    }

    if (uri_scheme(uri) == SCHEME_UNKNOWN)
        return malformed(
            uri, "unknown scheme; rowfs reads file, http, https, s3, oss, gs, r2 and hf", error);
    if (uri_scheme(uri) == SCHEME_WEB) {
        g_autoptr(Url) url = url_parse(NULL, uri);
        return url ? secrets_conceal(url) : malformed(uri, "not a valid URL", error);
    }
    size_t start = uri_scheme(uri) == SCHEME_S3 ? uri_account_length(uri) : scheme;
    if (start > scheme && !is_plain_name(uri + scheme, start - 1 - scheme))
        return malformed(uri, "only the name of a profile may come before the bucket", error);
    if (!is_plain_name(uri + start, uri_root_length(uri) - start))
        return malformed(uri, "not a valid bucket or repository name", error);
    return g_steal_pointer(&uri);
}

char *uri_resolve(const char *referrer, const char *reference, GError **error)
{
    if (!*reference) {
        fail(error, ERROR_INVALID, "an empty name is not a path or URI");
        return NULL;
    }
    size_t scheme = uri_scheme_length(reference);
    if (scheme > 0) {
        char *uri = resolve_absolute(reference, scheme, error);
        return uri && referrer ? uri_inherit_profile(referrer, uri) : uri;
    }
    if (!referrer || uri_is_local(reference))
        return resolve_path(NULL, reference);
    return resolve_relative(referrer, reference);
}
