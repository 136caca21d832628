#include "store/web.h"

#include "base/error.h"
#include "store/secrets.h"

#include <string.h>

static char *locate(Service *service G_GNUC_UNUSED, const Request *request, GError **error)
{
    if (uri_scheme(request->object->uri) != SCHEME_WEB) {
        fail(error, ERROR_UNSUPPORTED, "unknown scheme");
        return NULL;
    }
    return secrets_reveal(request->object->uri);
}

static void authorize(Service *service G_GNUC_UNUSED, Request *request)
{
    g_autofree char *escaped = secrets_login(request->object->uri);
    if (!escaped)
        return;
    g_autofree char *decoded = g_uri_unescape_string(escaped, NULL);
    const char *login = decoded ? decoded : escaped; /* it may have a bare "%" */
    g_autofree char *encoded = g_base64_encode((const uint8_t *)login, strlen(login));
    g_autofree char *value = g_strconcat("Basic ", encoded, NULL);
    request_add_header(request, "Authorization", value);
}

Service web_service(Client *client)
{
    return (Service){
        .client = client,
        .advice = "a login or signature is never stored; for a catalog, give it with --allow URL",
        .locate = locate,
        .authorize = authorize,
    };
}
