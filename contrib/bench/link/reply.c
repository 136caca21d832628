/* Path-style S3. Any bucket name stands for the one bucket, which a PUT does not change. */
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

static Reply get(const Bucket *bucket, const char *target, const char *request)
{
    size_t path_length = strcspn(target, "?");
    g_autofree char *path = g_uri_unescape_segment(target, target + path_length, NULL);
    if (!path || *path != '/')
        return refusal("400 Bad Request", "InvalidURI");

    const char *slash = strchr(path + 1, '/');
    if (slash && slash[1]) {
        const Item *item = bucket_find(bucket, slash + 1);
        return item ? item_reply(item, request) : refusal("404 Not Found", "NoSuchKey");
    }

    const char *text = target[path_length] ? target + path_length + 1 : "";
    g_autoptr(GHashTable) query = g_uri_parse_params(text, -1, "&", G_URI_PARAMS_WWW_FORM, NULL);
    return query ? xml_reply("200 OK", bucket_list(bucket, query))
                 : refusal("400 Bad Request", "InvalidArgument");
}

static Reply put(const char *target, const char *request)
{
    g_autofree char *length = header(request, "\nContent-Length:");
    g_autofree char *expectation = header(request, "\nExpect:");
    return (Reply){
        .head = g_strdup("HTTP/1.1 200 OK\r\nETag: \"0\"\r\nContent-Length: 0\r\n\r\n"),
        .upload = g_compute_checksum_for_string(G_CHECKSUM_SHA1, target, -1),
        .upload_length = length ? g_ascii_strtoull(length, NULL, 10) : 0,
        .awaits_continue = expectation != NULL,
    };
}

Reply reply_to(const Bucket *bucket, const char *request)
{
    bool head_only = g_str_has_prefix(request, "HEAD ");
    bool is_put = g_str_has_prefix(request, "PUT ");
    if (!head_only && !is_put && !g_str_has_prefix(request, "GET "))
        return refusal("405 Method Not Allowed", "MethodNotAllowed");

    const char *start = strchr(request, ' ') + 1;
    g_autofree char *target = g_strndup(start, strcspn(start, " \r"));
    Reply reply = is_put ? put(target, request) : get(bucket, target, request);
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
