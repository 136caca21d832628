/* object.h - a file or URL that holds bytes, pinned to one version.
 * Objects are immutable and reference counted; any thread may use one. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A hash of an object's URI and version. */
typedef struct {
    uint64_t high, low;
} ObjectKey;

typedef struct {
    const char *uri;      /* an absolute path, or a URI that holds no secret */
    const char *etag;     /* a strong ETag with its quotes. NULL: pinned by size and mtime */
    const char *revision; /* a commit that holds this version, where the store has such; or NULL */
    uint64_t size;
    int64_t mtime;        /* nanoseconds since 1970 */
    int64_t ctime;        /* of a local file, which no program can set back; 0 if unknown */
    uint64_t fingerprint; /* of a local file that values lie within, see fingerprint.h; or 0 */
    bool confined;        /* a remote source named it, so it may lead to public addresses only */
    uint8_t managed;      /* for a pack that the catalog wrote itself, its version; else 0 */
    uint16_t permissions; /* of a local file as it was just found; no part of its version */
    ObjectKey key;        /* set by object_new() */
} Object;

/* Copies `fields` and its strings. */
Object *object_new(const Object *fields);

Object *object_ref(Object *object);
void object_unref(Object *object);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Object, object_unref)

/* An empty array that owns a reference to each Object put in it. */
GPtrArray *object_array_new(void);

static inline bool uri_is_local(const char *uri)
{
    return uri[0] == '/';
}

/* Same URI, same version. These two suit a GHashTable of Objects. */
gboolean object_equal(const void *a, const void *b);
guint object_hash(const void *object);

/* The object's key, made distinct for each endpoint that its URI may stand for. */
ObjectKey object_key_at(const Object *object, const char *endpoint);

/* Whether the two hold the same bytes, as far as their records tell. Beyond object_equal(), a local
 * file matches its copy by their fingerprints, and any ctime matches an unknown one. */
bool object_matches(const Object *a, const Object *b);
