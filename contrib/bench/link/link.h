/* link.h - the parts of bench-link, a loopback server that stands for a distant S3 bucket.
 * Threads: one serves each connection. All may use the Bucket. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A snapshot of the files below a directory, and the keys that were uploaded since, which are
 * listed but cannot be read. It lasts as long as the process. */
typedef struct Bucket Bucket;

typedef struct {
    char *key;
    char *path; /* NULL for an upload */
    char *etag; /* with its quotes */
    uint64_t size;
    GDateTime *modified;
} Item;

Bucket *bucket_load(const char *directory, GError **error);

/* NULL if there is no such key. */
const Item *bucket_find(Bucket *bucket, const char *key);

void bucket_add_upload(Bucket *bucket, const char *key, uint64_t size, bool is_part);

/* The XML that ListObjects, version 1 or 2, answers to these query parameters. */
GString *bucket_list(Bucket *bucket, GHashTable *query);

typedef struct {
    char *head;       /* status line and headers */
    GString *text;    /* a body made here, or NULL */
    const Item *item; /* or a body that is a range of this, or NULL */
    uint64_t offset, length;

    /* For a PUT or POST: the SHA-1 of its path, under which its body is to be kept first. */
    char *upload;
    uint64_t upload_length;
    bool awaits_continue;
} Reply;

/* `request` is a request line and its headers. Its signature is not checked. */
Reply reply_to(Bucket *bucket, const char *request);

void reply_clear(Reply *reply);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reply, reply_clear)
