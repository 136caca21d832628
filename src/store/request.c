#include "store/request.h"

#include "base/error.h"
#include "base/units.h"
#include "store/response.h"
#include "store/route.h"

#include <string.h>

#define MAX_REDIRECTS 10
#define MAX_ADAPTATIONS 5
/* The first may get what was loaded before the refusal. */
#define MAX_RENEWALS 2
/* An answer that cannot be used may come from one bad node or proxy among many. */
#define MAX_ODD_ANSWERS 6
#define MAX_DOCUMENT (64 * MIB)
/* Up to this much of an unwanted body is read, which is cheaper than a new connection. */
#define MAX_SURPLUS (64 * KIB)

const char *request_url(const Request *request)
{
    return request->link.url ? request->link.url : request->home;
}

bool request_is_home(const Request *request)
{
    return uri_same_root(request_url(request), request->home);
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

bool request_accept_all(Request *request, GError **error G_GNUC_UNUSED)
{
    request->wanted = WHOLE_BODY;
    return true;
}

bool request_renew(Request *request, Blame blame)
{
    bool may_load = request->renewals++ < MAX_RENEWALS;
    return lease_refused(request->lease, request->lease_round, may_load ? blame : BLAME_NONE,
                         blame == BLAME_SURELY ? &request->error : NULL);
}

static bool is_redirect(long status)
{
    return status == 301 || status == 302 || status == 303 || status == 307 || status == 308;
}

static bool redirects_abroad(const Request *request)
{
    g_autofree char *url = is_redirect(request->status) ? route_redirect(request, NULL).url : NULL;
    return url && !uri_same_root(url, request->home);
}

static void read_status(Request *request)
{
    curl_easy_getinfo(request->transfer.easy, CURLINFO_RESPONSE_CODE, &request->status);
    patience_answered(&request->patience);
    if (request->status / 100 == 2 || (request->stays_home && redirects_abroad(request)))
        request->accepted = request->handler->accept(request, &request->error);
    request->is_odd = !request->head && (error_is(request->error, ERROR_INVALID) ||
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
        request->adaptations = request->renewals = request->odd_answers = 0;
        patience_progressed(&request->patience);
    }
    if (taken > 0 && request->handler->receive)
        request->handler->receive(request, (const uint8_t *)bytes + skipped, taken);
    else if (taken > 0)
        collect(request, bytes + skipped, taken);
    return count - skipped - taken;
}

static size_t on_body(char *bytes, size_t size G_GNUC_UNUSED, size_t count, void *data)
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
    request->transfer.expires = patience_heard(&request->patience, count);
    return request->error || request->surplus > MAX_SURPLUS ? CURL_WRITEFUNC_ERROR : count;
}

static int on_progress(void *data, curl_off_t to_get G_GNUC_UNUSED, curl_off_t got G_GNUC_UNUSED,
                       curl_off_t to_send G_GNUC_UNUSED, curl_off_t sent)
{
    Request *request = data;
    if ((uint64_t)sent > request->sent)
        request->transfer.expires = patience_heard(&request->patience, 0);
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
    g_clear_pointer(&request->home, g_free);
    g_clear_pointer(&request->grant, grant_unref);
    if (request->body)
        g_string_truncate(request->body, 0);
    request->status = 0;
    request->accepted = request->is_odd = request->transfer.is_held = false;
    request->skip = request->wanted = request->surplus = request->sent = 0;
}

/* False with no error: the request is held until its lease has loaded. */
static bool take_grant(Request *request)
{
    Service *service = request->service;
    if (!service->lease)
        return true;
    request->lease = service->lease(service, request->object, &request->error);
    if (request->lease)
        request->grant = lease_take(request->lease, &request->lease_round, &request->error);
    if (request->grant || request->error)
        return request->grant != NULL;
    if (g_get_monotonic_time() >= request->patience.until)
        return fail(&request->error, ERROR_UNAVAILABLE, "timed out waiting for credentials");
    request->transfer.is_held = true;
    return false;
}

static bool begin_try(Transfer *transfer)
{
    Request *request = (Request *)transfer;
    Service *service = request->service;
    reset_try(request);
    if (!patience_begin(&request->patience, &transfer->expires))
        return fail(&request->error, ERROR_UNAVAILABLE, "timed out");
    if (!take_grant(request))
        return false;
    request->home = service->locate(service, request, &request->error);
    if (!request->home || !route_guard(request))
        return false;

    if (request->handler->prepare)
        request->handler->prepare(request);
    set_method(request);
    if (request_is_home(request))
        service->authorize(service, request);
    if (!has_header(request, "Accept-Encoding:"))
        request_add_header(request, "Accept-Encoding", "identity");
    if (request->error)
        return false;

    CURL *easy = transfer->easy;
    curl_easy_setopt(easy, CURLOPT_URL, request_url(request));
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, request->headers);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, request);
    service->client->requests++;
    return true;
}

static void submit(Request *request, int64_t not_before)
{
    g_clear_error(&request->error);
    request->transfer.not_before = not_before;
    net_submit(request->service->client->net, &request->transfer);
}

/* A redirect may hold for a moment only, so a retry starts at the service's own URL. */
static void retry(Request *request, int64_t not_before)
{
    if (!request->via_link)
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
    if (!patience_back_off(&request->patience, asked, &next))
        return false;
    if (asked >= 5 * SECOND && g_get_monotonic_time() >= client->told_of_wait_until) {
        client->told_of_wait_until = next;
        g_message("%s: the server limits the rate of requests; waiting %d s", request->object->uri,
                  (int)(asked / SECOND));
    }
    request->adaptations = request->renewals = 0;
    retry(request, next);
    return true;
}

/* Returns true if the request goes on. Otherwise `error` is its outcome. */
static bool go_on(Request *request, CURLcode result)
{
    Service *service = request->service;
    long status = 0;
    curl_easy_getinfo(request->transfer.easy, CURLINFO_RESPONSE_CODE, &status);
    if (!request->error && !request->status && (result == CURLE_OK || status >= 400))
        read_status(request);
    if (request->error)
        return request->is_odd && ++request->odd_answers < MAX_ODD_ANSWERS && back_off(request, 0);
    if (request->accepted &&
        (request->wanted == 0 || (request->wanted == WHOLE_BODY && result == CURLE_OK)))
        return false;

    int64_t asked = 0;
    if (request->accepted || !request->status) {
        response_explain_break(request, result, &request->error);
    } else if (service->adapt && request_is_home(request) &&
               request->adaptations < MAX_ADAPTATIONS && service->adapt(service, request)) {
        request->adaptations++;
        retry(request, 0);
        return true;
    } else if (is_redirect(request->status) && request_header(request, "Location") &&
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
        submit(request, request->patience.until);
        return;
    } else if (go_on(request, result)) {
        return;
    }
    g_autoptr(GError) error = g_steal_pointer(&request->error);
    request->handler->finish(request, error);
}

void request_start(Request *request, const Link *link)
{
    request->transfer.begin = begin_try;
    request->transfer.end = end_try;
    g_free(request->link.url);
    request->link = link ? (Link){g_strdup(link->url), link->public_only} : (Link){0};
    request->redirects = request->adaptations = request->renewals = 0;
    patience_start(&request->patience, request->service->client, request->method != NULL);
    submit(request, 0);
}

void request_clear(Request *request)
{
    curl_slist_free_all(request->headers);
    g_clear_pointer(&request->grant, grant_unref);
    g_free(request->home);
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
