#include "store/aws/issuer.h"

#include "base/async.h"
#include "base/environment.h"
#include "store/aws/sigv4.h"
#include "store/http/response.h"

#include <string.h>

typedef struct {
    Request request;
    Question *question;
    Signer *signer; /* may be NULL */
    const char *region;
    int64_t clock_error;
    Done done;
} Asking;

static char *locate(Service *, const Request *request, GError **)
{
    return g_strdup(((const Asking *)request)->question->url);
}

static void prepare(Request *request)
{
    const Question *question = ((Asking *)request)->question;
    if (question->value)
        request_add_header(request, question->header, question->value);
    if (question->form)
        request_add_header(request, "Content-Type", "application/x-www-form-urlencoded");
}

static void authorize(Service *, Request *request)
{
    const Asking *asking = (Asking *)request;
    if (!asking->signer)
        return;
    Signing signing = {request->method, request_url(request), asking->region, "sts",
                       g_get_real_time() + asking->clock_error};
    g_autofree char *hash = sigv4_hash(request->payload);
    request->headers = signer_sign(asking->signer, &signing, hash, request->headers);
}

static bool adapt(Service *, Request *request)
{
    Asking *asking = (Asking *)request;
    return asking->signer && response_clock(request, &asking->clock_error);
}

static void finish(Request *request, const GError *error)
{
    Asking *asking = (Asking *)request;
    long sent = 0;
    if (request->transfer.easy)
        curl_easy_getinfo(request->transfer.easy, CURLINFO_REQUEST_SIZE, &sent);
    asking->question->was_reached = sent > 0;
    done_call(asking->done, error);
}

GString *issuer_ask(const AwsSearch *search, Question *question, GError **error)
{
    static const RequestHandler handler = {prepare, request_accept_all, .finish = finish};
    const Client *shared = search->client;
    const AwsKeys *keys = question->keys;
    g_autoptr(Signer) signer = keys ? signer_new(keys->id, keys->secret, keys->token) : NULL;
    g_autofree char *ca_bundle = profile_ca_bundle(search->profile);
    const char *form = question->form;
    g_autoptr(GBytes) payload = form ? g_bytes_new_static(form, strlen(form)) : NULL;
    Client client = {
        .net = shared->net,
        .trust = shared->trust,
        .ca_bundle = ca_bundle ? ca_bundle : shared->ca_bundle,
        .http_proxy = question->is_nearby ? "" : shared->http_proxy,
        .patience = question->patience,
    };
    Service service = {&client, .locate = locate, .authorize = authorize, .adapt = adapt};
    Latch latch = LATCH_INIT;
    Asking asking = {
        .request = {.service = &service,
                    .handler = &handler,
                    .object = &(Object){.uri = question->name},
                    .method = question->method,
                    .payload = payload},
        .question = question,
        .signer = signer,
        .region = profile_region(search->profile),
        .done = latch_add(&latch),
    };
    return request_wait(&asking.request, &latch, error);
}
