#include "store/web/web.h"

#include "base/environment.h"
#include "base/error.h"
#include "store/uri/secrets.h"
#include "store/web/azure.h"
#include "store/web/logins.h"

#include <string.h>

typedef struct {
    Service service;
    char *logins_path;
    CredentialCache *logins;
} Web;

static CredentialCache *credential_cache(Service *service, const Object *object, GError **error)
{
    if (uri_scheme(object->uri) == SCHEME_WEB)
        return ((Web *)service)->logins;
    fail(error, ERROR_UNSUPPORTED, "unknown scheme");
    return NULL;
}

/* The signed query that serves a whole prefix, `uri` included; or NULL. */
static char *shared_query(const Credentials *logins, const char *uri)
{
    char *given = secrets_shared_query(uri);
    const Login *login = given ? NULL : logins_find(logins, uri);
    return login ? g_strdup(login->query) : given;
}

static bool is_on_azure(const Credentials *logins, const char *uri)
{
    g_autofree char *query = shared_query(logins, uri);
    return azure_hosts(uri) || (query && query_is_sas(query));
}

static char *locate(Service *, const Request *request, GError **)
{
    const char *uri = request->object->uri;
    g_autofree char *url =
        request->api ? azure_listing_url(uri, request->api) : secrets_reveal(uri);
    bool has_own_query = !request->api && !g_str_equal(url, uri);
    g_autofree char *query = has_own_query ? NULL : shared_query(request->credentials, uri);
    return query ? g_strconcat(url, strchr(url, '?') ? "&" : "?", query, NULL)
                 : g_steal_pointer(&url);
}

static void authorize(Service *, Request *request)
{
    const char *uri = request->object->uri;
    if (is_on_azure(request->credentials, uri))
        request_add_header(request, "x-ms-version", AZURE_VERSION);

    g_autofree char *given = secrets_login(uri);
    const Login *login = logins_find(request->credentials, uri);
    if (given) {
        g_autofree char *decoded = g_uri_unescape_string(given, NULL);
        g_autofree char *value = login_basic(either(decoded, given)); /* it may have a bare "%" */
        request_add_header(request, "Authorization", value);
    } else if (login && login->authorization) {
        request_add_header(request, "Authorization", login->authorization);
    }
}

static bool adapt(Service *, Request *request)
{
    bool has_login = logins_find(request->credentials, request->object->uri) != NULL;
    return (request->status == 401 || request->status == 403) &&
           request_renew(request, has_login ? RELOAD_NOW : RELOAD_IF_OLD);
}

/* If the logins cannot be read, the first request says why. */
static bool can_list(Service *service, const char *uri)
{
    g_autoptr(Credentials) logins = credential_cache_wait(((Web *)service)->logins, NULL);
    g_autofree char *url = secrets_reveal(uri);
    return logins && !strchr(url, '?') && is_on_azure(logins, uri);
}

Service *web_new(Client *client)
{
    g_autofree char *usual = g_build_filename(g_get_user_config_dir(), "rowfs/credentials", NULL);
    Web *web = g_new(Web, 1);
    *web = (Web){
        .service = {client, .credential_cache = credential_cache, .locate = locate,
                    .authorize = authorize, .adapt = adapt, .can_list = can_list,
                    .list = azure_list},
        .logins_path = environment_path("ROWFS_CREDENTIALS_FILE", usual),
    };
    web->logins = credential_cache_new(client, logins_load, web->logins_path);
    return &web->service;
}

void web_free(Service *service)
{
    Web *web = (Web *)service;
    credential_cache_free(web->logins);
    g_free(web->logins_path);
    g_free(web);
}
