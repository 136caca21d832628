#include "store/http/fetch.h"

#include "base/error.h"
#include "base/units.h"
#include "store/http/response.h"

#include <inttypes.h>

/* A server that ignores Range sends each object from its start, so the cost of reading one through
 * grows with the square of its size. */
#define MAX_SKIP (64 * MIB)
#define MAX_RENEWALS 3

typedef struct {
    Request request;
    RedirectCache *redirects;
    Object *object;
    uint64_t offset, end; /* of what the sink has yet to get */
    Sink sink;
    char *link; /* the cached redirect at which the request started, or NULL */
    unsigned renewals;
} Fetch;

static void prepare(Request *request)
{
    const Fetch *fetch = (Fetch *)request;
    char range[64];
    g_snprintf(range, sizeof range, "bytes=%" PRIu64 "-%" PRIu64, fetch->offset, fetch->end - 1);
    request_add_header(request, "Range", range);
    if (fetch->object->etag && !service_states_versions(request->service))
        request_add_header(request, "If-Match", fetch->object->etag);
}

static bool is_pinned_version(const Fetch *fetch)
{
    const Request *request = &fetch->request;
    const Object *object = fetch->object;
    if (service_states_versions(request->service)) {
        Object stated = {};
        request->service->read_version(request, &stated);
        return !request_is_at_first_server(request) || g_strcmp0(stated.etag, object->etag) == 0;
    }
    const char *etag = response_tag(request, "ETag");
    if (object->etag && etag)
        return g_str_equal(etag, object->etag);
    int64_t mtime;
    return response_time(request, "Last-Modified", &mtime) ? mtime == object->mtime : !object->etag;
}

static bool skip_to_offset(Fetch *fetch, GError **error)
{
    Client *client = fetch->request.service->client;
    if (fetch->offset > MAX_SKIP)
        return fail(error, ERROR_UNSUPPORTED,
                    "the server ignores Range, so only the first %d MiB can be read; download the "
                    "file, or use another server",
                    (int)(MAX_SKIP / MIB));
    if (!client->warned_of_ranges)
        g_message("%s: the server ignores Range, so reading is slow", fetch->object->uri);
    client->warned_of_ranges = true;
    fetch->request.skip = fetch->offset;
    return true;
}

static bool accept_range(Request *request, GError **error)
{
    Fetch *fetch = (Fetch *)request;
    BodyRange range;
    if (!response_range(request, &range, error))
        return false;
    /* Some stores decompress an upload that had a Content-Encoding; only a weak ETag shows it. */
    if (range.size == WHOLE_BODY && fetch->object->etag &&
        !service_states_versions(request->service) && response_is_weak(request))
        return fail(error, ERROR_UNSUPPORTED, "the server alters it on the way (a weak ETag)");
    if (!is_pinned_version(fetch) ||
        (range.size != fetch->object->size && range.size != WHOLE_BODY))
        return fail(error, ERROR_CHANGED, "changed since it was indexed");

    request->wanted = fetch->end - fetch->offset;
    if (range.offset == fetch->offset) {
        request->wanted = MIN(request->wanted, range.length);
        return true;
    }
    if (request->status == 200 && range.offset == 0 && range.length == range.size)
        return skip_to_offset(fetch, error);
    return fail(error, ERROR_INVALID,
                "the server sent a range from byte %" PRIu64 " when asked for one from %" PRIu64,
                range.offset, fetch->offset);
}

static void receive(Request *request, const uint8_t *bytes, size_t count)
{
    Fetch *fetch = (Fetch *)request;
    fetch->offset += count;
    fetch->sink.write(fetch->sink.done.data, bytes, count);
}

static void end(Fetch *fetch, const GError *error)
{
    done_call(fetch->sink.done, error);
    request_clear(&fetch->request);
    object_unref(fetch->object);
    g_free(fetch->link);
    g_free(fetch);
}

static void link_found(void *data, const GError *error);

/* Starts a request, at the cached redirect if there is one. A redirect that was obtained with a
 * Range header may serve only that range, so after a refusal a probe finds one that all ranges
 * share. A service that states versions is always probed, as it may count redirects against a
 * quota. */
static void begin(Fetch *fetch, bool may_probe)
{
    bool needs_link = service_states_versions(fetch->request.service);
    bool tries_link = needs_link || fetch->renewals < MAX_RENEWALS;
    Link link = tries_link ? redirect_cache_get(fetch->redirects, fetch->object) : (Link){};
    g_free(fetch->link);
    fetch->link = link.url;
    if (!link.url && (needs_link || (may_probe && tries_link)))
        redirect_cache_find(fetch->redirects, fetch->request.service, fetch->object,
                            (Done){link_found, fetch});
    else
        request_start(&fetch->request, link.url ? &link : NULL);
}

static void link_found(void *data, const GError *error)
{
    Fetch *fetch = data;
    if (error && service_states_versions(fetch->request.service))
        end(fetch, error);
    else
        begin(fetch, false);
}

static void finish(Request *request, const GError *error)
{
    Fetch *fetch = (Fetch *)request;
    if (fetch->link && (error || !request->link.url))
        redirect_cache_drop(fetch->redirects, fetch->object, fetch->link);
    else if (!error && request->link.url && g_strcmp0(request->link.url, fetch->link) != 0)
        redirect_cache_offer(fetch->redirects, fetch->object, &request->link, fetch->link);

    bool link_expired = error && request->link.url && request->status / 100 == 4 &&
                        !error_is(error, ERROR_UNAVAILABLE) && fetch->renewals++ < MAX_RENEWALS;
    bool was_cut_short = !error && fetch->offset < fetch->end; /* some servers cap a range */
    if (link_expired || was_cut_short) {
        begin(fetch, link_expired);
        return;
    }
    g_autoptr(GError) named = NULL;
    if (error)
        fail(&named, error->code, "%s: %s", fetch->object->uri, error->message);
    end(fetch, named);
}

void fetch_start(Service *service, RedirectCache *redirects, Object *object, uint64_t offset,
                 uint64_t length, Sink sink)
{
    static const RequestHandler handler = {prepare, accept_range, receive, finish};
    Fetch *fetch = g_new(Fetch, 1);
    *fetch = (Fetch){
        .request = {.service = service, .handler = &handler, .object = object},
        .redirects = redirects,
        .object = object_ref(object),
        .offset = offset,
        .end = offset + length,
        .sink = sink,
    };
    begin(fetch, false);
}
