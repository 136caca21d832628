#include "store/aws/issuer.h"

#include "base/async.h"
#include "store/aws/sigv4.h"
#include "store/http/response.h"

#include <string.h>

typedef struct {
    Request request;
    KeyRequest *key_request;
    Signer *signer; /* may be NULL */
    const char *region;
    int64_t clock_error;
    Done done;
} IssuerCall;

static char *locate(Service *, const Request *request, GError **)
{
    return g_strdup(((const IssuerCall *)request)->key_request->url);
}

static void prepare(Request *request)
{
    const KeyRequest *key_request = ((IssuerCall *)request)->key_request;
    if (key_request->value)
        request_add_header(request, key_request->header, key_request->value);
    if (key_request->form)
        request_add_header(request, "Content-Type", "application/x-www-form-urlencoded");
}

static void authorize(Service *, Request *request)
{
    const IssuerCall *call = (IssuerCall *)request;
    if (!call->signer)
        return;
    Signing signing = {request->method, request_url(request), call->region, "sts",
                       g_get_real_time() + call->clock_error};
    g_autofree char *hash = sigv4_hash(request->payload);
    request->headers = signer_sign(call->signer, &signing, hash, request->headers);
}

static bool adapt(Service *, Request *request)
{
    IssuerCall *call = (IssuerCall *)request;
    return call->signer && response_clock(request, &call->clock_error);
}

static void finish(Request *request, const GError *error)
{
    IssuerCall *call = (IssuerCall *)request;
    long sent = 0;
    if (request->transfer.easy)
        curl_easy_getinfo(request->transfer.easy, CURLINFO_REQUEST_SIZE, &sent);
    call->key_request->was_reached = sent > 0;
    done_call(call->done, error);
}

GString *issuer_ask(const AwsSearch *search, KeyRequest *key_request, GError **error)
{
    static const RequestHandler handler = {prepare, request_accept_all, .finish = finish};
    const Client *shared = search->client;
    const AwsKeys *keys = key_request->keys;
    g_autoptr(Signer) signer = keys ? signer_new(keys->id, keys->secret, keys->token) : NULL;
    g_autofree char *ca_bundle = profile_ca_bundle(search->profile);
    const char *form = key_request->form;
    g_autoptr(GBytes) payload = form ? g_bytes_new_static(form, strlen(form)) : NULL;
    Client client = {
        .net = shared->net,
        .trust = shared->trust,
        .ca_bundle = ca_bundle ? ca_bundle : shared->ca_bundle,
        .http_proxy = key_request->is_link_local ? "" : shared->http_proxy,
        .timeout = key_request->timeout,
    };
    Service service = {&client, .locate = locate, .authorize = authorize, .adapt = adapt};
    Latch latch = LATCH_INIT;
    IssuerCall call = {
        .request = {.service = &service,
                    .handler = &handler,
                    .object = &(Object){.uri = key_request->name},
                    .method = key_request->method,
                    .payload = payload},
        .key_request = key_request,
        .signer = signer,
        .region = profile_region(search->profile),
        .done = latch_add(&latch),
    };
    return request_wait(&call.request, &latch, error);
}
