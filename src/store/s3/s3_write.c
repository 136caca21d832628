/* s3_write.c - writes, inspects and deletes the objects of a bucket. */
#include "base/environment.h"
#include "base/error.h"
#include "base/units.h"
#include "store/s3/s3.h"
#include "store/s3/s3_call.h"

#include <inttypes.h>

#define SENT_PART (8 * MIB)
#define COPIED_PART (64 * MIB)
#define MAX_PARTS 10000
#define PARTS_AT_ONCE 8

/* S3 copies a range only out of an object larger than this. */
#define LEAST_COPY_SOURCE (5 * MIB)

/* Copying a range takes five requests in sequence, so a smaller range is quicker to upload. */
#define LEAST_COPIED_RANGE (256 * KIB)

#define NOT_IMPLEMENTED 501

void head_clear(Head *head)
{
    g_clear_pointer(&head->etag, g_free);
    g_clear_pointer(&head->type, g_free);
    g_clear_pointer(&head->mark, g_free);
}

bool head_matches(const Head *head, const Put *put)
{
    return head->exists && head->size == put->size &&
           g_strcmp0(head->type, either(put->type, PLAIN_TYPE)) == 0 &&
           g_strcmp0(head->mark, put->mark) == 0;
}

/* True if the call worked or found no object. */
static bool wait_or_miss(S3Call *call, bool *found, GError **error)
{
    g_autoptr(GError) failure = NULL;
    *found = s3_call_wait(call, &failure);
    if (*found || error_is(failure, ERROR_NOT_FOUND))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool s3_head(Service *s3, const char *uri, Head *head, GError **error)
{
    g_autoptr(S3Call) call = s3_call_start(s3, NULL, uri, NULL, NULL, NULL);
    bool found;
    if (!wait_or_miss(call, &found, error))
        return false;
    const char *size = s3_call_header(call, "Content-Length");
    *head = (Head){
        .exists = found,
        .size = size ? g_ascii_strtoull(size, NULL, 10) : 0,
        .etag = g_strdup(s3_call_header(call, "ETag")),
        .type = g_strdup(s3_call_header(call, "Content-Type")),
        .mark = g_strdup(s3_call_header(call, MARK_HEADER)),
    };
    return true;
}

bool s3_delete(Service *s3, const char *uri, GError **error)
{
    g_autoptr(S3Call) call = s3_call_start(s3, "DELETE", uri, NULL, NULL, NULL);
    bool found;
    return wait_or_miss(call, &found, error);
}

typedef struct {
    Service *s3;
    const Put *put;
    char *source; /* the x-amz-copy-source; NULL if the bytes are uploaded */
    char *query;  /* names the upload in parts */
} Upload;

static void upload_clear(Upload *upload)
{
    g_free(upload->source);
    g_free(upload->query);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Upload, upload_clear)

static bool has_arrived(const Upload *upload)
{
    g_auto(Head) head = {};
    return s3_head(upload->s3, upload->put->uri, &head, NULL) && head_matches(&head, upload->put);
}

static GStrvBuilder *description(const Put *put)
{
    GStrvBuilder *headers = g_strv_builder_new();
    g_strv_builder_add_many(headers, "Content-Type", either(put->type, PLAIN_TYPE),
                            put->mark ? MARK_HEADER : NULL, put->mark, NULL);
    return headers;
}

static void add_source(const Upload *upload, GStrvBuilder *headers)
{
    g_strv_builder_add_many(headers, "x-amz-copy-source", upload->source,
                            "x-amz-copy-source-if-match", upload->put->source->etag, NULL);
}

static S3Call *start_with(const Upload *upload, const char *method, const char *query,
                          GStrvBuilder *headers, GBytes *payload)
{
    g_auto(GStrv) list = g_strv_builder_end(headers);
    return s3_call_start(upload->s3, method, upload->put->uri, query, (const char *const *)list,
                         payload);
}

static GBytes *payload_of(const Upload *upload, uint64_t offset, uint64_t length, GError **error)
{
    const Put *put = upload->put;
    if (upload->source || length == 0)
        return g_bytes_new("", 0);
    g_autofree void *bytes = g_malloc(length);
    return put->read(put->data, offset, length, bytes, error)
               ? g_bytes_new_take(g_steal_pointer(&bytes), length)
               : NULL;
}

static S3Call *start_last(const Upload *upload, GBytes *payload, const char *replaces)
{
    g_autoptr(GStrvBuilder) headers =
        upload->query ? g_strv_builder_new() : description(upload->put);
    if (upload->source && !upload->query) {
        add_source(upload, headers);
        g_strv_builder_add_many(headers, "x-amz-metadata-directive", "REPLACE", NULL);
    }
    if (replaces)
        g_strv_builder_add_many(
            headers, g_str_equal(replaces, REPLACES_NOTHING) ? "If-None-Match" : "If-Match",
            replaces, NULL);
    return start_with(upload, upload->query ? "POST" : "PUT", upload->query, headers,
                      g_bytes_ref(payload));
}

/* Sends the request that creates the object: its only PUT, or the end of a multipart upload. */
static bool complete_upload(const Upload *upload, GBytes *payload, const char *replaces,
                            GError **error)
{
    g_autoptr(S3Call) call = start_last(upload, payload, replaces);
    g_autoptr(GError) failure = NULL;
    if (s3_call_wait(call, &failure))
        return true;
    /* OSS gives this code with the status 400. */
    g_autofree char *code = s3_call_field(call, "Code");
    if (replaces &&
        (s3_call_status(call) == NOT_IMPLEMENTED || g_strcmp0(code, "NotImplemented") == 0))
        return complete_upload(upload, payload, NULL, error);

    /* If a response was lost, the retry is refused because the first try has succeeded. */
    bool has_conflict = replaces && error_is(failure, ERROR_CHANGED);
    if ((has_conflict || error_is(failure, ERROR_NOT_FOUND)) && has_arrived(upload))
        return true;
    if (has_conflict)
        return fail(error, ERROR_CHANGED, "%s: someone else has written it meanwhile",
                    upload->put->uri);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static S3Call *start_part(const Upload *upload, unsigned index, uint64_t part_size, GError **error)
{
    uint64_t offset = index * part_size;
    uint64_t length = MIN(part_size, upload->put->size - offset);
    GBytes *payload = payload_of(upload, offset, length, error);
    if (!payload)
        return NULL;

    g_autoptr(GStrvBuilder) headers = g_strv_builder_new();
    if (upload->source) {
        uint64_t first = upload->put->source_offset + offset;
        g_autofree char *range =
            g_strdup_printf("bytes=%" PRIu64 "-%" PRIu64, first, first + length - 1);
        add_source(upload, headers);
        g_strv_builder_add_many(headers, "x-amz-copy-source-range", range, NULL);
    }
    g_autofree char *query = g_strdup_printf("partNumber=%u&%s", index + 1, upload->query);
    return start_with(upload, "PUT", query, headers, payload);
}

/* Returns a part's ETag, escaped for XML. A copied part has it in the body, not in a header. */
static char *tag_of_part(const S3Call *call)
{
    g_autofree char *copied = s3_call_field(call, "ETag");
    const char *tag = copied ? copied : s3_call_header(call, "ETag");
    return g_markup_escape_text(tag ? tag : "", -1);
}

static bool send_parts(const Upload *upload, uint64_t part_size, GError **error)
{
    unsigned count = (upload->put->size + part_size - 1) / part_size;
    g_autoptr(GString) list = g_string_new("<CompleteMultipartUpload>");
    g_autoqueue(S3Call) calls = g_queue_new();
    for (unsigned started = 0, ended = 0; ended < count;) {
        if (started < count && calls->length < PARTS_AT_ONCE) {
            S3Call *call = start_part(upload, started++, part_size, error);
            if (!call)
                return false;
            g_queue_push_tail(calls, call);
            continue;
        }
        g_autoptr(S3Call) call = g_queue_pop_head(calls);
        if (!s3_call_wait(call, error))
            return false;
        g_autofree char *etag = tag_of_part(call);
        g_string_append_printf(list, "<Part><PartNumber>%u</PartNumber><ETag>%s</ETag></Part>",
                               ++ended, etag);
    }
    g_string_append(list, "</CompleteMultipartUpload>");
    g_autoptr(GBytes) payload = g_bytes_new(list->str, list->len);
    return complete_upload(upload, payload, upload->put->replaces, error);
}

static bool upload_in_parts(Upload *upload, uint64_t part_size, GError **error)
{
    const char *uri = upload->put->uri;
    g_autoptr(GStrvBuilder) headers = description(upload->put);
    g_autoptr(S3Call) start = start_with(upload, "POST", "uploads=", headers, g_bytes_new("", 0));
    if (!s3_call_wait(start, error))
        return false;
    g_autofree char *id = s3_call_field(start, "UploadId");
    if (!id)
        return fail(error, ERROR_INVALID, "%s: the server gave the upload no id", uri);

    g_autofree char *escaped = g_uri_escape_string(id, NULL, false);
    upload->query = g_strconcat("uploadId=", escaped, NULL);
    if (send_parts(upload, MAX(part_size, upload->put->size / MAX_PARTS + 1), error))
        return true;
    s3_call_free(s3_call_start(upload->s3, "DELETE", uri, upload->query, NULL, NULL));
    return false;
}

static bool transfer(Upload *upload, GError **error)
{
    const Put *put = upload->put;
    uint64_t part_size = upload->source ? COPIED_PART : SENT_PART;
    if (put->size > part_size || (upload->source && put->size < put->source->size))
        return upload_in_parts(upload, part_size, error);
    g_autoptr(GBytes) payload = payload_of(upload, 0, put->size, error);
    return payload && complete_upload(upload, payload, put->replaces, error);
}

/* A confined source is never copied by the server, because only a read applies the trust rules. */
bool put_is_copy(const Put *put)
{
    const Object *source = put->source;
    return source && source->etag && !source->confined && uri_same_account(source->uri, put->uri) &&
           put->size > 0 &&
           (put->size == source->size ||
            (source->size > LEAST_COPY_SOURCE && put->size >= LEAST_COPIED_RANGE));
}

/* Stores that resemble S3 may ignore the range, or the condition on the source. So the copy counts
 * only if it has the right size, and the source is the pinned version still. */
static bool copy_on_server(Service *s3, const Put *put)
{
    const char *uri = put->source->uri;
    g_autofree char *bucket = uri_bucket(uri);
    g_autofree char *key = g_uri_escape_string(uri + uri_root_length(uri), "/", false);
    g_auto(Upload) upload = {s3, put, g_strconcat("/", bucket, key, NULL)};
    if (!transfer(&upload, NULL))
        return false;

    g_auto(Head) source = {};
    if (has_arrived(&upload) && s3_head(s3, uri, &source, NULL) &&
        g_strcmp0(source.etag, put->source->etag) == 0)
        return true;
    s3_delete(s3, put->uri, NULL);
    return false;
}

bool s3_put(Service *s3, const Put *put, GError **error)
{
    g_auto(Upload) upload = {s3, put};
    return (put_is_copy(put) && copy_on_server(s3, put)) || transfer(&upload, error);
}
