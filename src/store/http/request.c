#include "store/http/request.h"

#include "base/error.h"
#include "base/units.h"
#include "store/http/exchange.h"
#include "store/http/response.h"
#include "store/http/route.h"

#include <string.h>

#define MAX_REDIRECTS 10
#define MAX_ADAPTATIONS 5
/* Two are allowed, because the first may get credentials that were loaded before the refusal. */
#define MAX_RENEWALS 2
/* An answer that cannot be used may come from one bad node or proxy among many. */
#define MAX_MALFORMED_ANSWERS 6

const char *request_url(const Request *request)
{
    return request->link.url ? request->link.url : request->service_url;
}

bool request_is_at_first_server(const Request *request)
{
    return uri_same_root(request_url(request), request->service_url);
}

void request_add_header(Request *request, const char *name, const char *value)
{
    if (strpbrk(value, "\r\n") && !request->error)
        fail(&request->error, ERROR_INVALID, "the value for %s has a line break", name);
    g_autofree char *line = g_strconcat(name, ": ", value, NULL);
    request->headers = curl_slist_append(request->headers, line);
}

const char *request_header(const Request *request, const char *name)
{
    struct curl_header *header;
    CURLHcode found = curl_easy_header(request->transfer.easy, name, 0, CURLH_HEADER, -1, &header);
    return found == CURLHE_OK ? header->value : NULL;
}

bool request_accept_all(Request *request, GError **)
{
    request->wanted = WHOLE_BODY;
    return true;
}

bool request_renew(Request *request, Reload reload)
{
    bool may_load = request->renewals++ < MAX_RENEWALS;
    return credential_cache_refused(request->credential_cache, request->credentials_round,
                                    may_load ? reload : RELOAD_NEVER,
                                    reload == RELOAD_NOW ? &request->error : NULL);
}

static void submit(Request *request, int64_t not_before)
{
    g_clear_error(&request->error);
    request->transfer.not_before = not_before;
    net_submit(request->service->client->net, &request->transfer);
}

/* A redirect may be short-lived, so a retry starts at the service's own URL. The exception is a
 * service that states versions, whose redirects are found by a probe. */
static void retry(Request *request, int64_t not_before)
{
    if (!service_states_versions(request->service))
        g_clear_pointer(&request->link.url, g_free);
    request->redirects = 0;
    request->service->client->retries++;
    submit(request, not_before);
}

static bool follow_redirect(Request *request)
{
    if (++request->redirects > MAX_REDIRECTS)
        return fail(&request->error, ERROR_FAILED, "more than %d redirects", MAX_REDIRECTS);
    Link link = route_redirect(request, &request->error);
    if (!link.url)
        return false;
    g_free(request->link.url);
    request->link = link;
    submit(request, 0);
    return true;
}

static bool back_off(Request *request, int64_t asked)
{
    Client *client = request->service->client;
    int64_t next;
    if (!retry_policy_back_off(&request->policy, asked, &next))
        return false;
    if (asked >= 5 * SECOND && g_get_monotonic_time() >= client->warned_of_wait_until) {
        client->warned_of_wait_until = next;
        g_message("%s: the server limits the rate of requests; waiting %d s", request->object->uri,
                  (int)(asked / SECOND));
    }
    request->adaptations = request->renewals = 0;
    retry(request, next);
    return true;
}

/* Returns true if the request was submitted again. Otherwise request->error is its outcome. */
static bool try_again(Request *request, CURLcode result)
{
    Service *service = request->service;
    exchange_end(request, result);
    if (request->error)
        return request->is_malformed && ++request->malformed_answers < MAX_MALFORMED_ANSWERS &&
               back_off(request, 0);
    if (request->accepted &&
        (request->wanted == 0 || (request->wanted == WHOLE_BODY && result == CURLE_OK)))
        return false;

    int64_t asked = 0;
    if (request->accepted || !request->status) {
        response_explain_break(request, result, &request->error);
    } else if (service->adapt && request_is_at_first_server(request) &&
               request->adaptations < MAX_ADAPTATIONS && service->adapt(service, request)) {
        request->adaptations++;
        retry(request, 0);
        return true;
    } else if (exchange_is_redirect(request) && request_header(request, "Location") &&
               !request->method) {
        return follow_redirect(request);
    } else if (!request->error) {
        response_explain_refusal(request, &request->error);
        asked = response_asked_wait(request);
    }
    return error_is(request->error, ERROR_UNAVAILABLE) && back_off(request, asked);
}

static void end_try(Transfer *transfer, CURLcode result)
{
    Request *request = (Request *)transfer;
    if (net_is_stopped(request->service->client->net)) {
        g_clear_error(&request->error);
        request->status = 0;
        fail(&request->error, ERROR_UNAVAILABLE, "the request was cancelled");
    } else if (transfer->is_held) {
        submit(request, request->policy.until);
        return;
    } else if (try_again(request, result)) {
        return;
    }
    g_autoptr(GError) error = g_steal_pointer(&request->error);
    request->handler->finish(request, error);
}

void request_start(Request *request, const Link *link)
{
    request->transfer.begin = exchange_begin;
    request->transfer.end = end_try;
    g_free(request->link.url);
    request->link = link ? (Link){g_strdup(link->url), link->public_only} : (Link){};
    request->redirects = request->adaptations = request->renewals = 0;
    retry_policy_start(&request->policy, request->service->client, request->method != NULL);
    submit(request, 0);
}

void request_clear(Request *request)
{
    curl_slist_free_all(request->headers);
    g_clear_pointer(&request->credentials, credentials_unref);
    g_free(request->service_url);
    g_free(request->link.url);
    if (request->body)
        g_string_free(request->body, true);
}

GString *request_wait(Request *request, Latch *latch, GError **error)
{
    request_start(request, NULL);
    GString *body = NULL;
    if (latch_wait(latch, error))
        body = request->body ? g_steal_pointer(&request->body) : g_string_new(NULL);
    else
        g_prefix_error(error, "%s: ", request->object->uri);
    request_clear(request);
    return body;
}
