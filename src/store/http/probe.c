#include "store/http/probe.h"

#include "base/error.h"
#include "store/http/response.h"
#include "store/http/route.h"

/* HEAD comes first. If that fails a GET of one byte follows, because some servers lack HEAD, a
 * signed URL is for GET alone, and only a body gives S3's reason for a refusal. */
typedef struct {
    Request request;
    Object *wanted;
    Probed probed;
    void *data;

    bool is_ranged;
    uint64_t size;
    char *etag, *revision;
    int64_t mtime;
    Link link;
} Probe;

static void prepare(Request *request)
{
    if (((Probe *)request)->is_ranged)
        request_add_header(request, "Range", "bytes=0-0");
}

static bool read_stated_version(Probe *probe, GError **error)
{
    Object stated = {.size = probe->size};
    probe->request.service->read_version(&probe->request, &stated);
    probe->etag = g_strdup(stated.etag);
    probe->revision = g_strdup(probe->wanted->revision ? probe->wanted->revision : stated.revision);
    probe->mtime = probe->wanted->mtime;
    probe->size = stated.size;
    return (probe->etag && probe->size != WHOLE_BODY) ||
           fail(error, ERROR_INVALID, "the server did not give its hash and size");
}

static void read_version(Probe *probe)
{
    const Request *request = &probe->request;
    const char *etag = request_header(request, "ETag");
    probe->etag = etag && etag[0] == '"' ? g_strdup(etag) : NULL;
    /* With nothing to tell its versions apart, an object counts as new in each process. */
    probe->mtime = probe->etag ? 0 : request->service->client->started_at;
    response_time(request, "Last-Modified", &probe->mtime);
}

static void clear_answer(Probe *probe)
{
    g_clear_pointer(&probe->etag, g_free);
    g_clear_pointer(&probe->revision, g_free);
    g_clear_pointer(&probe->link.url, g_free);
    probe->size = WHOLE_BODY;
}

static bool accept_version(Request *request, GError **error)
{
    Probe *probe = (Probe *)request;
    clear_answer(probe);
    if (g_strcmp0(request_header(request, "x-ms-resource-type"), "directory") == 0)
        return fail(error, ERROR_NOT_FOUND, "is a directory");
    if (request->status / 100 == 2) {
        BodyRange range;
        if (!response_range(request, &range, error))
            return false;
        probe->size = range.size;
        probe->link = (Link){g_strdup(request_url(request)), request->guarded_port != 0};
    } else {
        probe->link = route_redirect(request, NULL);
    }
    if (service_states_versions(request->service))
        return read_stated_version(probe, error);

    read_version(probe);
    /* Some servers answer HEAD with the length of the body that they leave out. */
    bool is_doubtful = probe->size == 0 && uri_scheme(probe->wanted->uri) == SCHEME_WEB;
    if (request->head && (probe->size == WHOLE_BODY || is_doubtful))
        return fail(error, ERROR_INVALID, "HEAD gave no size");
    if (probe->size == WHOLE_BODY && request_header(request, "Content-Range"))
        return fail(error, ERROR_UNSUPPORTED, "the server does not tell its size");
    if (probe->size == WHOLE_BODY) {
        probe->size = 0;
        request->wanted = WHOLE_BODY;
    }
    return true;
}

static void count_bytes(Request *request, const uint8_t *, size_t count)
{
    ((Probe *)request)->size += count;
}

static bool ask_another_way(Probe *probe, const GError *error)
{
    Request *request = &probe->request;
    bool is_empty = probe->is_ranged && request->status == 416;
    if (!is_empty && (!request->head || !request->status || error_is(error, ERROR_UNAVAILABLE)))
        return false;
    probe->is_ranged = !is_empty;
    request->head = false;
    request_start(request, NULL);
    return true;
}

static void finish(Request *request, const GError *error)
{
    Probe *probe = (Probe *)request;
    if (error && ask_another_way(probe, error))
        return;

    g_autoptr(GError) named = NULL;
    g_autoptr(Object) object = NULL;
    if (error)
        fail(&named, error->code, "%s: %s", probe->wanted->uri, error->message);
    else
        object = object_new(&(Object){
            .uri = probe->wanted->uri,
            .etag = probe->etag,
            .revision = probe->revision,
            .size = probe->size,
            .mtime = probe->mtime,
            .confined = probe->wanted->confined,
        });
    probe->probed(probe->data, object, &probe->link, named);

    clear_answer(probe);
    request_clear(request);
    object_unref(probe->wanted);
    g_free(probe);
}

void probe_start(Service *service, const Object *wanted, Probed probed, void *data)
{
    static const RequestHandler handler = {prepare, accept_version, count_bytes, finish};
    Probe *probe = g_new(Probe, 1);
    *probe = (Probe){.wanted = object_new(wanted), .probed = probed, .data = data};
    probe->request = (Request){
        .service = service,
        .handler = &handler,
        .object = probe->wanted,
        .head = true,
        .stops_at_other_origin = service_states_versions(service),
    };
    request_start(&probe->request, NULL);
}
