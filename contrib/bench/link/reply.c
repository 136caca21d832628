/* Path-style S3. Any bucket name stands for the one bucket. */
#include "link.h"

#include <inttypes.h>
#include <string.h>

/* The value of a header, or NULL. `start` is a line break, its name and a colon. */
static char *header(const char *request, const char *start)
{
    const char *value = strcasestr(request, start);
    if (!value)
        return NULL;
    value += strlen(start);
    return g_strstrip(g_strndup(value, strcspn(value, "\r")));
}

static Reply xml_reply(const char *status, GString *xml)
{
    char *head = g_strdup_printf("HTTP/1.1 %s\r\nContent-Type: application/xml\r\n"
                                 "Content-Length: %zu\r\n\r\n",
                                 status, xml->len);
    return (Reply){.head = head, .text = xml, .length = xml->len};
}

static Reply refusal(const char *status, const char *code)
{
    GString *xml = g_string_new(NULL);
    g_string_printf(xml, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, status);
    return xml_reply(status, xml);
}

/* Takes bytes=FIRST-LAST, bytes=FIRST- and bytes=-COUNT. False if no byte is in the range. */
static bool parse_range(const char *range, uint64_t size, uint64_t *offset, uint64_t *length)
{
    const char *dash = strchr(range, '-');
    if (!g_str_has_prefix(range, "bytes=") || !dash)
        return false;
    const char *first = range + strlen("bytes=");
    uint64_t number = dash[1] ? g_ascii_strtoull(dash + 1, NULL, 10) : size;
    uint64_t start = first == dash ? size - MIN(number, size) : g_ascii_strtoull(first, NULL, 10);
    uint64_t end = first == dash || number >= size ? size : number + 1;
    *offset = start;
    *length = end - start;
    return start < end;
}

static Reply item_reply(const Item *item, const char *request)
{
    g_autofree char *wanted = header(request, "\nIf-Match:");
    /* S3 also takes a tag without its quotes, which is how Hadoop sends it. */
    g_autofree char *quoted = wanted ? g_strdup_printf("\"%s\"", wanted) : NULL;
    if (wanted && !g_str_equal(wanted, item->etag) && !g_str_equal(quoted, item->etag))
        return refusal("412 Precondition Failed", "PreconditionFailed");

    Reply reply = {.item = item, .length = item->size};
    g_autofree char *range = header(request, "\nRange:");
    if (range && !parse_range(range, item->size, &reply.offset, &reply.length))
        return refusal("416 Range Not Satisfiable", "InvalidRange");

    GString *head = g_string_new(range ? "HTTP/1.1 206 Partial Content" : "HTTP/1.1 200 OK");
    if (range)
        g_string_append_printf(head, "\r\nContent-Range: bytes %" PRIu64 "-%" PRIu64 "/%" PRIu64,
                               reply.offset, reply.offset + reply.length - 1, item->size);
    g_autofree char *modified = g_date_time_format(item->modified, "%a, %d %b %Y %T GMT");
    g_string_append_printf(head,
                           "\r\nContent-Length: %" PRIu64 "\r\nETag: %s\r\nLast-Modified: %s\r\n"
                           "Accept-Ranges: bytes\r\nContent-Type: application/octet-stream\r\n\r\n",
                           reply.length, item->etag, modified);
    reply.head = g_string_free(head, false);
    return reply;
}

/* Empty for the bucket itself. NULL if the target is malformed. */
static char *key_of(const char *target)
{
    g_autofree char *path = g_uri_unescape_segment(target, strchr(target, '?'), NULL);
    if (!path || *path != '/')
        return NULL;
    const char *slash = strchr(path + 1, '/');
    return g_strdup(slash ? slash + 1 : "");
}

static Reply get(Bucket *bucket, const char *key, const char *target, const char *request)
{
    if (*key) {
        const Item *item = bucket_find(bucket, key);
        return item ? item_reply(item, request) : refusal("404 Not Found", "NoSuchKey");
    }

    const char *mark = strchr(target, '?');
    const char *text = mark ? mark + 1 : "";
    g_autoptr(GHashTable) query = g_uri_parse_params(text, -1, "&", G_URI_PARAMS_WWW_FORM, NULL);
    return query ? xml_reply("200 OK", bucket_list(bucket, query))
                 : refusal("400 Bad Request", "InvalidArgument");
}

/* Starting and completing an upload in parts need no more of a reply than this. */
static Reply multipart_reply(const char *target)
{
    const char *xml = strstr(target, "uploadId=")
                          ? "<CompleteMultipartUploadResult><ETag>\"0\"</ETag>"
                            "</CompleteMultipartUploadResult>"
                          : "<InitiateMultipartUploadResult><UploadId>0</UploadId>"
                            "</InitiateMultipartUploadResult>";
    return xml_reply("200 OK", g_string_new(xml));
}

static Reply upload(const char *target, const char *request, bool is_post)
{
    g_autofree char *length = header(request, "\nContent-Length:");
    g_autofree char *expectation = header(request, "\nExpect:");
    const char *stored = "HTTP/1.1 200 OK\r\nETag: \"0\"\r\nContent-Length: 0\r\n\r\n";
    Reply reply = is_post ? multipart_reply(target) : (Reply){.head = g_strdup(stored)};
    reply.upload = g_compute_checksum_for_string(G_CHECKSUM_SHA1, target, -1);
    reply.upload_length = length ? g_ascii_strtoull(length, NULL, 10) : 0;
    reply.awaits_continue = expectation != NULL;
    return reply;
}

Reply reply_to(Bucket *bucket, const char *request)
{
    bool head_only = g_str_has_prefix(request, "HEAD ");
    bool is_post = g_str_has_prefix(request, "POST ");
    bool is_upload = is_post || g_str_has_prefix(request, "PUT ");
    if (!head_only && !is_upload && !g_str_has_prefix(request, "GET "))
        return refusal("405 Method Not Allowed", "MethodNotAllowed");

    const char *start = strchr(request, ' ') + 1;
    g_autofree char *target = g_strndup(start, strcspn(start, " \r"));
    g_autofree char *key = key_of(target);
    if (!key)
        return refusal("400 Bad Request", "InvalidURI");
    Reply reply = is_upload ? upload(target, request, is_post) : get(bucket, key, target, request);
    if (is_upload && !is_post)
        bucket_add_upload(bucket, key, reply.upload_length, strstr(target, "partNumber=") != NULL);
    if (head_only)
        reply.length = 0;
    return reply;
}

void reply_clear(Reply *reply)
{
    g_free(reply->head);
    g_free(reply->upload);
    if (reply->text)
        g_string_free(reply->text, true);
}
