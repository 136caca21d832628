#include "store/uri/secrets.h"

#include "base/environment.h"
#include "base/lock.h"
#include "base/units.h"

#include <fnmatch.h>
#include <string.h>

#define REDACTED "redacted-"
#define VARIABLE "ROWFS_SECRETS"
#define MAX_VARIABLE (120 * KIB)

/* Patterns for the query parameters that are secrets, and that do not identify the object. */
static const char *const credentials[] = {
    "*signature",    "sig",      "*credential", "*security?token", "access*token",
    "auth*token",    "*secret*", "*password",   "passwd",          "pwd",
    "private?token", "*api*key", "auth",        "authorization",   "jwt",
    "hmac",          NULL,
};

/* In a signed URL these parameters belong to the signature, and change with each signing. */
static const char *const signature_terms[] = {
    "x-amz-*",  "x-goog-*", "x-oss-[cdes]*", "*accesskeyid", "googleaccessid",
    "expires",  "policy",   "key-pair-id",   "s[eiprstv]",   "s[ipr][prt]",
    "sk[estv]", "sk[ot]id", "sdd",           "ses",          "s[au]oid",
    "scid",     "skdutid",  "sduoid",        "rsc[cdelt]",   NULL,
};

/* These may be a secret or may name the object. A digest replaces them, to keep URIs distinct. */
static const char *const ambiguous[] = {"*token", "*token__", "*key", NULL};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* guards the tables; innermost */
static GHashTable *urls;                                  /* by concealed URI */
static GHashTable *queries;                               /* by container or directory */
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
        if (is_signed &&
            (is_among(*parameter, credentials) || is_among(*parameter, signature_terms)))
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

/* The value of a parameter, up to the end of the query; or NULL. */
static const char *value_of(const char *query, const char *name_and_equals)
{
    for (const char *at = query; (at = strstr(at, name_and_equals)); at++)
        if (at == query || at[-1] == '&')
            return at + strlen(name_and_equals);
    return NULL;
}

bool query_is_sas(const char *query)
{
    const char *resource = value_of(query, "sr=");
    return value_of(query, "sig=") && value_of(query, "sv=") &&
           (resource ? *resource == 'c' || *resource == 'd' : value_of(query, "ss=") != NULL);
}

static void remember_sas(const char *uri, const char *query)
{
    unsigned depth = g_ascii_strtoull(either(value_of(query, "sdd="), "0"), NULL, 10);
    size_t length = uri_container_length(uri, depth);
    g_autofree char *scope = g_strndup(uri, length - (uri[length - 1] == '/'));
    remember(&queries, scope, query, true);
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
        if (query_is_sas(url->query) && !strchr(uri->str, '?'))
            remember_sas(uri->str, url->query);
        else if (!g_str_equal(whole, uri->str))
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

/* The secret of the nearest directory at or above `uri`. */
static char *look_up_nearest(GHashTable *const *table, const char *uri)
{
    g_autoptr(Lock) held = lock(&mutex);
    if (!*table)
        return NULL;
    g_autofree char *directory = g_strndup(uri, strcspn(uri, "?"));
    for (char *end = strchr(directory, '\0'); end;
         end = strrchr(directory + uri_root_length(uri), '/')) {
        *end = '\0';
        const char *secret = g_hash_table_lookup(*table, directory);
        if (secret)
            return g_strdup(secret);
    }
    return NULL;
}

char *secrets_shared_query(const char *uri)
{
    return look_up_nearest(&queries, uri);
}

char *secrets_login(const char *uri)
{
    return look_up_nearest(&logins, uri);
}

/* Adds a URL to ROWFS_SECRETS if it fits. A command may be given thousands of signed URLs, and the
 * system refuses to run a program with a variable of over 128 KiB. */
static void export_url(const char *url)
{
    g_autofree char *urls_so_far = g_strconcat(either(g_getenv(VARIABLE), ""), "\n", url, NULL);
    if (strlen(urls_so_far) < MAX_VARIABLE)
        g_setenv(VARIABLE, urls_so_far, true);
}

static bool has_secret(const char *query)
{
    g_auto(GStrv) parameters = g_strsplit(query, "&", -1);
    for (char **parameter = parameters; *parameter; parameter++)
        if (strchr(*parameter, '=') &&
            (is_among(*parameter, credentials) || is_among(*parameter, ambiguous)))
            return true;
    return false;
}

/* Within SQL it is hard to say where a URL ends, so all that follows a signed one is hidden too. */
void secrets_hide(char *argument)
{
    g_autofree char *given = g_strdup(argument);
    for (char *at = argument; (at = strstr(at, "://"));) {
        at += strlen("://");
        const char *login_end = memrchr(at, '@', strcspn(at, "/?"));
        /* Before a bucket, a lone name is a profile's; in a URL it may be a token. */
        if (login_end && (strcasestr(given, "http") || memchr(at, ':', login_end - at)))
            memset(at, '*', login_end - at);
        char *query = strchr(at, '?');
        if (query && has_secret(query + 1))
            memset(query + 1, '*', strlen(query + 1));
    }
    const char *value = g_str_has_prefix(given, "--") ? strchr(given, '=') : NULL;
    const char *url = value ? value + 1 : given;
    if (!g_str_equal(given, argument) && g_ascii_strncasecmp(url, "http", strlen("http")) == 0)
        export_url(url);
}

static void inherit(void)
{
    g_auto(GStrv) lines = g_strsplit(either(g_getenv(VARIABLE), ""), "\n", -1);
    for (char **line = lines; *line; line++) {
        g_autoptr(Url) url = url_parse(NULL, *line);
        if (url)
            g_free(secrets_conceal(url));
    }
}

void secrets_inherit(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, inherit);
}
