#include "store/http/route.h"

#include "base/environment.h"
#include "base/error.h"

#include <netdb.h>

static bool deny_private(Request *request, const char *host)
{
    g_clear_error(&request->error);
    return fail(&request->error, ERROR_DENIED,
                "%s the private address %s; --allow PREFIX permits it",
                request->link.url ? "redirected to" : "a remote source may not lead to", host);
}

/* A connection to another port than the URL's goes to the user's proxy, which may be anywhere. */
static curl_socket_t open_socket(void *data, curlsocktype, struct curl_sockaddr *address)
{
    Request *request = data;
    char host[NI_MAXHOST] = "";
    char port[NI_MAXSERV] = "";
    if (request->guarded_port && address_is_private(&address->addr)) {
        getnameinfo(&address->addr, address->addrlen, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV);
        if (g_ascii_strtoull(port, NULL, 10) == request->guarded_port) {
            deny_private(request, host);
            return CURL_SOCKET_BAD;
        }
    }
    return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

/* A reused connection may have been opened by a request that was allowed private addresses. */
static int check_peer(void *data, char *address, char *, int port, int)
{
    Request *request = data;
    if (request->guarded_port == (unsigned)port && host_is_private(address))
        deny_private(request, address);
    return request->error ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
}

const char *route_ca_bundle(const Request *request)
{
    const char *chosen = either(request->credentials ? request->credentials->ca_bundle : NULL,
                                request->service->client->ca_bundle);
    char *built_in = NULL;
    if (!chosen)
        curl_easy_getinfo(request->transfer.easy, CURLINFO_CAINFO, &built_in);
    return either(chosen, built_in);
}

static void set_proxy_and_authorities(const Request *request)
{
    CURL *easy = request->transfer.easy;
    const Client *client = request->service->client;
    const char *bundle = route_ca_bundle(request);
    bool is_plain = g_str_has_prefix(request_url(request), "http:");
    curl_easy_setopt(easy, CURLOPT_PROXY, is_plain ? client->http_proxy : NULL);
    curl_easy_setopt(easy, CURLOPT_CAINFO, bundle);
    curl_easy_setopt(easy, CURLOPT_PROXY_CAINFO, bundle);
}

bool route_guard(Request *request)
{
    CURL *easy = request->transfer.easy;
    set_proxy_and_authorities(request);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(easy, CURLOPT_OPENSOCKETDATA, request);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, check_peer);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, request);

    const Object *object = request->object;
    bool public_only =
        request->link.url
            ? request->link.public_only
            : object->confined && !trust_allows(request->service->client->trust, object->uri);
    g_autoptr(Url) url = public_only ? url_parse(NULL, request_url(request)) : NULL;
    if (public_only && !url)
        return fail(&request->error, ERROR_INVALID, "not a valid URL");
    request->guarded_port = url ? url->port : 0;
    return !url || !host_is_private(url->host) || deny_private(request, url->host);
}

/* A service that states versions and is on a private network may redirect within that network. */
static bool is_private_service(const Request *request)
{
    char *peer = NULL;
    long port = 0;
    curl_easy_getinfo(request->transfer.easy, CURLINFO_PRIMARY_IP, &peer);
    curl_easy_getinfo(request->transfer.easy, CURLINFO_PRIMARY_PORT, &port);
    g_autoptr(Url) url = url_parse(NULL, request_url(request));
    return service_states_versions(request->service) && request_is_at_first_server(request) &&
           port == url->port && host_is_private(peer);
}

Link route_redirect(const Request *request, GError **error)
{
    const char *location = request_header(request, "Location");
    g_autoptr(Url) from = url_parse(NULL, request_url(request));
    g_autoptr(Url) to = from && location ? url_parse(request_url(request), location) : NULL;
    if (!to) {
        fail(error, ERROR_INVALID, "HTTP %ld redirects to no http or https URL", request->status);
        return (Link){};
    }
    if (g_str_has_prefix(from->origin, "https:") && !g_str_has_prefix(to->origin, "https:")) {
        fail(error, ERROR_DENIED, "redirected from https to %s, which is not encrypted",
             to->origin);
        return (Link){};
    }
    char *url = url_format(to);
    bool stays_trusted = !request->guarded_port &&
                         (g_str_equal(from->host, to->host) || is_private_service(request));
    return (Link){url, !stays_trusted && !trust_allows(request->service->client->trust, url)};
}
