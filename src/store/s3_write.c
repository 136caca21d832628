#include "store/s3_write.h"

#include "base/async.h"
#include "base/error.h"
#include "base/io.h"
#include "base/units.h"
#include "store/sigv4.h"

#include <fcntl.h>

#define PART_SIZE (8 * MIB)
#define MAX_PARTS 10000
#define PARTS_AT_ONCE 8

typedef struct {
    Request request;
    Object object;
    Latch latch;
    Done done;
    char *query, *hash;
    char *etag; /* of the answer */
} Call;

static void finish(Request *request, const GError *error)
{
    Call *call = (Call *)request;
    call->etag = error ? NULL : g_strdup(request_header(request, "ETag"));
    done_call(call->done, error);
}

/* Takes `query` and `payload`, which may be NULL. */
static Call *call_start(Service *s3, const char *method, const char *uri, char *query,
                        GBytes *payload)
{
    static const RequestHandler handler = {.accept = request_accept_all, .finish = finish};
    Call *call = g_new(Call, 1);
    *call = (Call){.object.uri = uri,
                   .latch = LATCH_INIT,
                   .query = query,
                   .hash = payload ? sigv4_hash(payload) : NULL};
    call->request = (Request){.service = s3,
                              .handler = &handler,
                              .object = &call->object,
                              .method = method,
                              .query = query,
                              .payload = payload,
                              .payload_hash = call->hash};
    call->done = latch_add(&call->latch);
    request_start(&call->request, NULL);
    return call;
}

static void call_free(Call *call)
{
    latch_wait(&call->latch, NULL);
    g_clear_pointer(&call->request.payload, g_bytes_unref);
    request_clear(&call->request);
    g_free(call->query);
    g_free(call->hash);
    g_free(call->etag);
    g_free(call);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Call, call_free)

static bool call_wait(Call *call, GError **error)
{
    if (latch_wait(&call->latch, error))
        return true;
    g_prefix_error(error, "%s: ", call->object.uri);
    return false;
}

/* The text of an element of the answer, or NULL. */
static char *answer_field(const Call *call, const char *name)
{
    g_autofree char *pattern = g_strdup_printf("<%s>([^<&]+)</%s>", name, name);
    const char *body = call->request.body ? call->request.body->str : "";
    g_auto(GStrv) parts = g_regex_split_simple(pattern, body, G_REGEX_RAW, 0);
    return g_strv_length(parts) > 1 ? g_strdup(parts[1]) : NULL;
}

typedef struct {
    Service *s3;
    const char *path, *uri;
    int fd;
    uint64_t size;
    char *query; /* names the upload in parts */
} Upload;

static GBytes *read_part(const Upload *upload, uint64_t offset, uint64_t length, GError **error)
{
    length = MIN(length, upload->size - offset);
    g_autofree void *bytes = g_malloc(length);
    if (read_at(upload->fd, offset, length, bytes))
        return g_bytes_new_take(g_steal_pointer(&bytes), length);
    fail_errno(error, "%s", upload->path);
    return NULL;
}

/* Appends each to the list that completes the upload. */
static bool send_parts(const Upload *upload, GString *list, GError **error)
{
    uint64_t part_size = MAX(PART_SIZE, upload->size / MAX_PARTS + 1);
    unsigned count = (upload->size + part_size - 1) / part_size;
    g_autoqueue(Call) calls = g_queue_new();
    for (unsigned started = 0, ended = 0; ended < count;) {
        if (started < count && calls->length < PARTS_AT_ONCE) {
            GBytes *part = read_part(upload, started * part_size, part_size, error);
            if (!part)
                return false;
            char *query = g_strdup_printf("partNumber=%u&%s", ++started, upload->query);
            g_queue_push_tail(calls, call_start(upload->s3, "PUT", upload->uri, query, part));
            continue;
        }
        g_autoptr(Call) call = g_queue_pop_head(calls);
        if (!call_wait(call, error))
            return false;
        g_autofree char *etag = g_markup_escape_text(call->etag ? call->etag : "", -1);
        g_string_append_printf(list, "<Part><PartNumber>%u</PartNumber><ETag>%s</ETag></Part>",
                               ++ended, etag);
    }
    return true;
}

static bool send_and_complete(const Upload *upload, GError **error)
{
    g_autoptr(GString) list = g_string_new("<CompleteMultipartUpload>");
    if (!send_parts(upload, list, error))
        return false;
    g_string_append(list, "</CompleteMultipartUpload>");
    g_autoptr(Call) call = call_start(upload->s3, "POST", upload->uri, g_strdup(upload->query),
                                      g_bytes_new(list->str, list->len));
    if (!call_wait(call, error))
        return false;

    /* S3 says 200 before it knows. */
    g_autofree char *code = answer_field(call, "Code");
    return !code || fail(error, ERROR_FAILED, "%s: the upload could not be completed (%.60s)",
                         upload->uri, code);
}

static bool upload_in_parts(Upload *upload, GError **error)
{
    g_autoptr(Call) start =
        call_start(upload->s3, "POST", upload->uri, g_strdup("uploads="), g_bytes_new("", 0));
    if (!call_wait(start, error))
        return false;
    g_autofree char *id = answer_field(start, "UploadId");
    if (!id)
        return fail(error, ERROR_INVALID, "%s: the server gave the upload no id", upload->uri);

    g_autofree char *escaped = g_uri_escape_string(id, NULL, false);
    g_autofree char *query = upload->query = g_strconcat("uploadId=", escaped, NULL);
    if (send_and_complete(upload, error))
        return true;
    call_free(call_start(upload->s3, "DELETE", upload->uri, g_strdup(query), NULL));
    return false;
}

bool s3_upload(Service *s3, const char *path, const char *uri, GError **error)
{
    struct stat status;
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0)
        return fail_errno(error, "%s", path);

    Upload upload = {s3, path, uri, fd, (uint64_t)status.st_size};
    if (upload.size > PART_SIZE)
        return upload_in_parts(&upload, error);
    GBytes *whole = read_part(&upload, 0, upload.size, error);
    g_autoptr(Call) call = whole ? call_start(s3, "PUT", uri, NULL, whole) : NULL;
    return call && call_wait(call, error);
}

bool s3_delete(Service *s3, const char *uri, GError **error)
{
    g_autoptr(Call) call = call_start(s3, "DELETE", uri, NULL, NULL);
    g_autoptr(GError) failure = NULL;
    if (call_wait(call, &failure) || error_is(failure, ERROR_NOT_FOUND))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}
