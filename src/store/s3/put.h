/* put.h - describes an object that is to be written to a bucket, and one that is there. */
#pragma once

#include "base/object.h"

#define PLAIN_TYPE "application/octet-stream"

/* As Put.replaces: there must be no object yet. */
#define REPLACES_NOTHING "*"

/* An object to be written. All its pointers are borrowed. */
typedef struct {
    const char *uri;
    uint64_t size;
    const char *type;     /* NULL: PLAIN_TYPE */
    const char *mark;     /* kept with the object, to know it by; may be NULL */
    const char *replaces; /* the ETag that must be there now; NULL: whatever is */

    /* Gives the bytes, in order and on the caller's thread. */
    bool (*read)(void *data, uint64_t offset, size_t length, void *out, GError **error);
    void *data;

    /* An object that holds the same bytes, from which the server may copy them. May be NULL. */
    const Object *source;
    uint64_t source_offset;
} Put;

/* Whether the server will be asked to copy it, so that its bytes are likely not to be read. */
bool put_is_copy(const Put *put);

/* The answer to a HEAD request for an object. Any of the strings may be NULL. */
typedef struct {
    bool exists;
    uint64_t size;
    char *etag, *type, *mark;
} Head;

void head_clear(Head *head);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Head, head_clear)

/* Whether the object has the size, type and mark that `put` gives one. */
bool head_matches(const Head *head, const Put *put);
