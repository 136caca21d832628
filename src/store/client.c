#include "store/client.h"

#include "base/units.h"
#include "store/environment.h"

#define DEFAULT_PATIENCE (30 * SECOND)

static int64_t find_patience(void)
{
    const char *text = environment_get("ROWFS_TIMEOUT");
    uint64_t seconds;
    if (!text)
        return DEFAULT_PATIENCE;
    if (g_ascii_string_to_unsigned(text, 10, 1, 86400, &seconds, NULL))
        return (int64_t)seconds * SECOND;
    g_warning("ROWFS_TIMEOUT is ignored: '%s' is not 1 to 86400 seconds", text);
    return DEFAULT_PATIENCE;
}

void client_init(Client *client, char *const *allow, unsigned max_requests)
{
    *client = (Client){
        .net = net_new(max_requests),
        .trust = trust_new(allow),
        .patience = find_patience(),
        .born = g_get_real_time() * 1000,
    };
}

void client_clear(Client *client)
{
    net_free(client->net);
    trust_free(client->trust);
}
