#include "store/request.h"

#include "base/error.h"
#include "base/units.h"
#include "store/response.h"
#include "store/route.h"

#include <string.h>

#define DEADLINE_IN_PATIENCES 20
#define FIRST_BACKOFF (50 * MILLISECOND)
#define MAX_BACKOFF (4 * SECOND)
#define FIRST_CONTACT_TRIES 3
#define MAX_REDIRECTS 10
#define MAX_ADAPTATIONS 3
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
    request->service->client->was_answered = true;
    if (request->status / 100 == 2 || (request->stays_home && redirects_abroad(request)))
        request->accepted = request->handler->accept(request, &request->error);
}

/* Half of the patience, so that a request that hangs is tried twice. */
static void expect_news(Request *request, int64_t now)
{
    request->transfer.expires =
        MIN(now + request->service->client->patience / 2, request->deadline);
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
static size_t deliver(Request *request, const char *bytes, size_t count, int64_t now)
{
    size_t skipped = MIN(count, request->skip);
    size_t taken = MIN(count - skipped, request->wanted);
    request->skip -= skipped;
    if (taken > 0 && request->wanted != WHOLE_BODY) {
        request->wanted -= taken;
        request->failures = 0;
        request->patient_until = now + request->service->client->patience;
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
    int64_t now = g_get_monotonic_time();
    request->service->client->bytes += count;
    expect_news(request, now);
    if (!request->status)
        read_status(request);

    if (request->accepted) {
        request->surplus += deliver(request, bytes, count, now);
    } else if (!request->error) {
        collect(request, bytes, count);
        request->surplus += count;
    }
    return request->error || request->surplus > MAX_SURPLUS ? CURL_WRITEFUNC_ERROR : count;
}

static int on_progress(void *data, curl_off_t to_get G_GNUC_UNUSED, curl_off_t got G_GNUC_UNUSED,
                       curl_off_t to_send G_GNUC_UNUSED, curl_off_t sent)
{
    Request *request = data;
    if ((uint64_t)sent > request->sent)
        expect_news(request, g_get_monotonic_time());
    request->sent = (uint64_t)sent;
    return 0;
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
    if (request->body)
        g_string_truncate(request->body, 0);
    request->status = 0;
    request->accepted = false;
    request->skip = request->wanted = request->surplus = request->sent = 0;
}

static bool begin_try(Transfer *transfer)
{
    Request *request = (Request *)transfer;
    Service *service = request->service;
    int64_t now = g_get_monotonic_time();
    reset_try(request);
    if (now >= request->deadline)
        return fail(&request->error, ERROR_UNAVAILABLE, "timed out");
    request->home = service->locate(service, request, &request->error);
    if (!request->home || !route_guard(request))
        return false;

    request_add_header(request, "Accept-Encoding", "identity");
    if (request->handler->prepare)
        request->handler->prepare(request);
    if (request_is_home(request))
        service->authorize(service, request);
    if (request->error)
        return false;

    CURL *easy = transfer->easy;
    curl_easy_setopt(easy, CURLOPT_URL, request_url(request));
    set_method(request);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, request->headers);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, request);
    if (!request->patient_until)
        request->patient_until = now + service->client->patience;
    expect_news(request, now);
    service->client->requests++;
    return true;
}

static void submit(Request *request, int64_t not_before)
{
    g_clear_error(&request->error);
    request->transfer.not_before = not_before;
    net_submit(request->service->client->net, &request->transfer);
}

/* A redirect may hold for a moment only, so a retry starts where the first try did. */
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
    int64_t now = g_get_monotonic_time();
    int64_t longest = MIN(FIRST_BACKOFF << MIN(request->failures, 16), MAX_BACKOFF);
    int64_t next = now + asked + g_random_int_range((int)longest / 2, (int)longest);
    request->failures++;
    request->patient_until += asked;

    /* The first failure is always forgiven: the process may have been suspended. An outage is worth
     * waiting out, but a server that has never answered is more likely a typing mistake. */
    if (next >= request->deadline || (next >= request->patient_until && request->failures > 1) ||
        (!client->was_answered && request->failures >= FIRST_CONTACT_TRIES))
        return false;
    if (asked >= 5 * SECOND && now >= client->told_of_wait_until) {
        client->told_of_wait_until = next;
        g_message("%s: the server limits the rate of requests; waiting %d s", request->object->uri,
                  (int)(asked / SECOND));
    }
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
        return false;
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
    } else {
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
    request->via_link = link != NULL;
    request->redirects = request->failures = 0;
    request->patient_until = 0;
    if (!request->deadline)
        request->deadline =
            g_get_monotonic_time() + DEADLINE_IN_PATIENCES * request->service->client->patience;
    submit(request, 0);
}

void request_clear(Request *request)
{
    curl_slist_free_all(request->headers);
    g_free(request->home);
    g_free(request->link.url);
    if (request->body)
        g_string_free(request->body, true);
}
