#include "base/uri_root.h"

#include "base/error.h"
#include "base/object.h"

#include <string.h>

Scheme uri_scheme(const char *uri)
{
    if (uri_is_local(uri))
        return SCHEME_LOCAL;
    if (g_str_has_prefix(uri, "s3://") || g_str_has_prefix(uri, "oss://") ||
        g_str_has_prefix(uri, "gs://") || g_str_has_prefix(uri, "r2://"))
        return SCHEME_S3;
    if (g_str_has_prefix(uri, "hf://"))
        return SCHEME_HUB;
    if (g_str_has_prefix(uri, "https://") || g_str_has_prefix(uri, "http://"))
        return SCHEME_WEB;
    return SCHEME_UNKNOWN;
}

size_t uri_scheme_length(const char *text)
{
    size_t length = 0;
    while (g_ascii_isalnum(text[length]) || text[length] == '+')
        length++;
    return length > 0 && strncmp(text + length, "://", 3) == 0 ? length + 3 : 0;
}

size_t uri_root_length(const char *uri)
{
    size_t start = uri_scheme_length(uri);
    return start + strcspn(uri + start, "/");
}

bool uri_same_root(const char *a, const char *b)
{
    size_t length = uri_root_length(a);
    return length == uri_root_length(b) && memcmp(a, b, length) == 0;
}

size_t uri_account_length(const char *uri)
{
    size_t scheme = uri_scheme_length(uri);
    size_t profile = strcspn(uri + scheme, "@/");
    return uri[scheme + profile] == '@' ? scheme + profile + 1 : scheme;
}

bool uri_same_account(const char *a, const char *b)
{
    size_t length = uri_account_length(a);
    return length == uri_account_length(b) && memcmp(a, b, length) == 0;
}

bool uri_same_server(const char *a, const char *b)
{
    Scheme scheme = uri_scheme(a);
    if (scheme != uri_scheme(b))
        return false;
    if (scheme == SCHEME_S3)
        return uri_same_account(a, b);
    return scheme != SCHEME_WEB || uri_same_root(a, b);
}

char *uri_inherit_profile(const char *referrer, char *uri)
{
    size_t scheme = uri_scheme_length(uri);
    if (uri_scheme(uri) != SCHEME_S3 || uri_account_length(uri) > scheme ||
        strncmp(referrer, uri, scheme) != 0)
        return uri;
    g_autofree char *plain = uri;
    return g_strdup_printf("%.*s%s", (int)uri_account_length(referrer), referrer, plain + scheme);
}

bool uri_check_local(const char *path, GError **error)
{
    if (!*path)
        return fail(error, ERROR_USAGE, "an empty name is not a directory");
    return uri_scheme_length(path) == 0 ||
           fail(error, ERROR_USAGE, "%s: is a URI, but this must be a local path", path);
}
