#include "store/http/exchange.h"

#include "base/error.h"
#include "base/units.h"
#include "store/http/route.h"

#include <string.h>

#define MAX_DOCUMENT (64 * MIB)
/* Up to this much of an unwanted body is read, which is cheaper than a new connection. */
#define MAX_SURPLUS (64 * KIB)

bool exchange_is_redirect(const Request *request)
{
    long status = request->status;
    return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
}

static bool redirects_to_other_origin(const Request *request)
{
    g_autofree char *url = exchange_is_redirect(request) ? route_redirect(request, NULL).url : NULL;
    return url && !uri_same_root(url, request->service_url);
}

static void read_status(Request *request)
{
    curl_easy_getinfo(request->transfer.easy, CURLINFO_RESPONSE_CODE, &request->status);
    retry_policy_answered(&request->policy);
    if (request->service->observe && request_is_at_first_server(request))
        request->service->observe(request->service, request);
    if (request->status / 100 == 2 ||
        (request->stops_at_other_origin && redirects_to_other_origin(request)))
        request->accepted = request->handler->accept(request, &request->error);
    request->is_malformed = !request->head && (error_is(request->error, ERROR_INVALID) ||
                                               error_is(request->error, ERROR_UNSUPPORTED));
}

static void collect(Request *request, const char *bytes, size_t count)
{
    if (!request->body)
        request->body = g_string_new(NULL);
    g_string_append_len(request->body, bytes, (gssize)count);
    if (request->body->len > MAX_DOCUMENT)
        fail(&request->error, ERROR_UNSUPPORTED, "the server's answer is over %d MiB",
             (int)(MAX_DOCUMENT / MIB));
}

/* Passes on the wanted part of some bytes, and returns how many come after it. */
static size_t deliver(Request *request, const char *bytes, size_t count)
{
    size_t skipped = MIN(count, request->skip);
    size_t taken = MIN(count - skipped, request->wanted);
    request->skip -= skipped;
    if (taken > 0 && request->wanted != WHOLE_BODY) {
        request->wanted -= taken;
        request->adaptations = request->renewals = request->malformed_answers = 0;
        retry_policy_progressed(&request->policy);
    }
    if (taken > 0 && request->handler->receive)
        request->handler->receive(request, (const uint8_t *)bytes + skipped, taken);
    else if (taken > 0)
        collect(request, bytes + skipped, taken);
    return count - skipped - taken;
}

static size_t on_body(char *bytes, size_t, size_t count, void *data)
{
    Request *request = data;
    request->service->client->bytes += count;
    if (!request->status)
        read_status(request);

    if (request->accepted) {
        request->surplus += deliver(request, bytes, count);
    } else if (!request->error) {
        collect(request, bytes, count);
        request->surplus += count;
    }
    request->transfer.expires = retry_policy_received(&request->policy, count);
    return request->error || request->surplus > MAX_SURPLUS ? CURL_WRITEFUNC_ERROR : count;
}

static int on_progress(void *data, curl_off_t, curl_off_t, curl_off_t, curl_off_t sent)
{
    Request *request = data;
    if ((uint64_t)sent > request->sent)
        request->transfer.expires = retry_policy_sent(&request->policy);
    request->sent = (uint64_t)sent;
    return 0;
}

static bool has_header(const Request *request, const char *start)
{
    const struct curl_slist *header = request->headers;
    while (header && g_ascii_strncasecmp(header->data, start, strlen(start)) != 0)
        header = header->next;
    return header != NULL;
}

static void set_method(Request *request)
{
    CURL *easy = request->transfer.easy;
    curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(easy, CURLOPT_NOBODY, (long)request->head);
    curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, request->method);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, (long)!request->payload);
    if (!request->payload)
        return;
    size_t size;
    const void *bytes = g_bytes_get_data(request->payload, &size);
    if (!has_header(request, "Content-Type:"))
        request_add_header(request, "Content-Type", "application/octet-stream");
    curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, size ? bytes : "");
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, request);
}

static void reset_try(Request *request)
{
    g_clear_pointer(&request->headers, curl_slist_free_all);
    g_clear_pointer(&request->service_url, g_free);
    g_clear_pointer(&request->credentials, credentials_unref);
    if (request->body)
        g_string_truncate(request->body, 0);
    request->status = 0;
    request->accepted = request->is_malformed = request->transfer.is_held = false;
    request->skip = request->wanted = request->surplus = request->sent = 0;
}

/* Returns false with no error if the request must be held until its credentials have loaded. */
static bool take_credentials(Request *request)
{
    Service *service = request->service;
    if (!service->credential_cache)
        return true;
    request->credential_cache =
        service->credential_cache(service, request->object, &request->error);
    if (request->credential_cache)
        request->credentials = credential_cache_take(request->credential_cache,
                                                     &request->credentials_round, &request->error);
    if (request->credentials || request->error)
        return request->credentials != NULL;
    if (g_get_monotonic_time() >= request->policy.until)
        return fail(&request->error, ERROR_UNAVAILABLE, "timed out waiting for credentials");
    request->transfer.is_held = true;
    return false;
}

bool exchange_begin(Transfer *transfer)
{
    Request *request = (Request *)transfer;
    Service *service = request->service;
    reset_try(request);
    if (!retry_policy_begin(&request->policy, &transfer->expires))
        return fail(&request->error, ERROR_UNAVAILABLE, "timed out");
    if (!take_credentials(request))
        return false;
    request->service_url = service->locate(service, request, &request->error);
    if (!request->service_url || !route_guard(request))
        return false;

    if (request->handler->prepare)
        request->handler->prepare(request);
    set_method(request);
    if (request_is_at_first_server(request))
        service->authorize(service, request);
    if (!has_header(request, "Accept-Encoding:"))
        request_add_header(request, "Accept-Encoding", "identity");
    if (request->error)
        return false;

    CURL *easy = transfer->easy;
    curl_easy_setopt(easy, CURLOPT_URL, request_url(request));
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)request->has_timed_out);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, request->headers);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, request);
    service->client->requests++;
    return true;
}

void exchange_end(Request *request, CURLcode result)
{
    long status = 0;
    curl_easy_getinfo(request->transfer.easy, CURLINFO_RESPONSE_CODE, &status);
    if (!request->error && !request->status && (result == CURLE_OK || status >= 400))
        read_status(request);
    /* After a timeout the next try opens a new connection, as all pooled ones may be dead. */
    request->has_timed_out = result == CURLE_OPERATION_TIMEDOUT;
}
