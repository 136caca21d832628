#include "store/http/client.h"

#include "base/environment.h"
#include "base/units.h"
#include "store/uri/secrets.h"

#define DEFAULT_TIMEOUT (30 * SECOND)
#define MAX_LOADERS 16

static int64_t find_timeout(void)
{
    const char *text = environment_get("ROWFS_TIMEOUT");
    uint64_t seconds;
    if (!text)
        return DEFAULT_TIMEOUT;
    if (g_ascii_string_to_unsigned(text, 10, 1, 86400, &seconds, NULL))
        return (int64_t)seconds * SECOND;
    g_warning("ROWFS_TIMEOUT is ignored: '%s' is not 1 to 86400 seconds", text);
    return DEFAULT_TIMEOUT;
}

static char *find_ca_bundle(void)
{
    static const char *const names[] = {"REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE"};
    char *path = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(names) && !path; i++)
        path = environment_path(names[i], NULL);
    return path;
}

/* The AWS tools honour HTTP_PROXY in capitals, which curl ignores. It is ignored here too under
 * CGI, where a remote caller can set it. */
static char *find_http_proxy(void)
{
    bool counts = !g_getenv("http_proxy") && !g_getenv("REQUEST_METHOD");
    return counts ? g_strdup(environment_get("HTTP_PROXY")) : NULL;
}

void client_init(Client *client, char *const *allow, unsigned max_requests)
{
    secrets_inherit();
    *client = (Client){
        .net = net_new(max_requests),
        .trust = trust_new(allow),
        .loaders = pool_new("credentials", MAX_LOADERS),
        .ca_bundle = find_ca_bundle(),
        .http_proxy = find_http_proxy(),
        .timeout = find_timeout(),
        .started_at = g_get_real_time() * 1000,
    };
}

void client_clear(Client *client)
{
    net_stop(client->net);
    pool_free(client->loaders);
    net_free(client->net);
    g_free(client->ca_bundle);
    g_free(client->http_proxy);
    trust_free(client->trust);
}
