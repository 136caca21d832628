#include "store/secrets.h"

#include "base/lock.h"

#include <fnmatch.h>
#include <string.h>

#define REDACTED "redacted-"

/* Query parameters, as patterns. These are secrets, and say nothing of which object is meant. */
static const char *const credentials[] = {
    "*signature",    "sig",      "*credential", "*security?token", "access*token",
    "auth*token",    "*secret*", "*password",   "passwd",          "pwd",
    "private?token", "*api*key", "auth",        "authorization",   "jwt",
    "hmac",          NULL,
};

/* Beside a credential, these are its terms, and change each time that a URL is signed. */
static const char *const terms[] = {
    "x-amz-*",  "x-goog-*", "x-oss-[cdes]*", "*accesskeyid", "googleaccessid",
    "expires",  "policy",   "key-pair-id",   "s[eiprstv]",   "s[ipr][prt]",
    "sk[estv]", "sk[ot]id", "sdd",           NULL,
};

/* These may be a secret or the object's name. A digest stands in, so that objects stay apart. */
static const char *const ambiguous[] = {"*token", "*token__", "*key", NULL};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards both tables; innermost */
static GHashTable *urls;                                  /* by concealed URI */
static GHashTable *logins;                                /* by directory, and by origin */

static bool is_among(const char *parameter, const char *const *patterns)
{
    g_autofree char *name = g_ascii_strdown(parameter, (gssize)strcspn(parameter, "="));
    for (; *patterns; patterns++)
        if (fnmatch(*patterns, name, 0) == 0)
            return true;
    return false;
}

static void append_parameter(GString *uri, const char *parameter)
{
    const char *equals = strchr(parameter, '=');
    if (!equals || !is_among(parameter, ambiguous) || g_str_has_prefix(equals + 1, REDACTED)) {
        g_string_append(uri, parameter);
        return;
    }
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, equals + 1, -1);
    g_string_append_printf(uri, "%.*s=" REDACTED "%.16s", (int)(equals - parameter), parameter,
                           digest);
}

static void append_public_query(GString *uri, const char *query)
{
    g_auto(GStrv) parameters = g_strsplit(query, "&", -1);
    bool is_signed = false;
    for (char **parameter = parameters; *parameter; parameter++)
        is_signed |= is_among(*parameter, credentials);

    char separator = '?';
    for (char **parameter = parameters; *parameter; parameter++) {
        if (is_signed && (is_among(*parameter, credentials) || is_among(*parameter, terms)))
            continue;
        g_string_append_c(uri, separator);
        append_parameter(uri, *parameter);
        separator = '&';
    }
}

static void remember(GHashTable **table, const char *key, const char *secret, bool replace)
{
    g_autoptr(Lock) held = lock(&mutex);
    if (!*table)
        *table = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (replace || !g_hash_table_contains(*table, key))
        g_hash_table_insert(*table, g_strdup(key), g_strdup(secret));
}

char *secrets_conceal(const Url *url)
{
    GString *uri = g_string_new(url->origin);
    g_string_append(uri, url->path);
    if (url->login) {
        g_autofree char *directory = g_strndup(uri->str, strrchr(uri->str, '/') - uri->str);
        remember(&logins, directory, url->login, true);
        remember(&logins, url->origin, url->login, false);
    }
    if (url->query) {
        append_public_query(uri, url->query);
        g_autofree char *whole = url_format(url);
        if (!g_str_equal(whole, uri->str))
            remember(&urls, uri->str, whole, true);
    }
    return g_string_free(uri, false);
}

char *secrets_reveal(const char *uri)
{
    g_autoptr(Lock) held = lock(&mutex);
    const char *url = urls ? g_hash_table_lookup(urls, uri) : NULL;
    return g_strdup(url ? url : uri);
}

char *secrets_login(const char *uri)
{
    g_autoptr(Lock) held = lock(&mutex);
    if (!logins)
        return NULL;
    g_autofree char *directory = g_strndup(uri, strcspn(uri, "?"));
    for (char *slash; (slash = strrchr(directory + uri_root_length(uri), '/'));) {
        *slash = '\0';
        const char *login = g_hash_table_lookup(logins, directory);
        if (login)
            return g_strdup(login);
    }
    return NULL;
}
