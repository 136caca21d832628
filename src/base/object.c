#include "base/object.h"

#include <string.h>
#include <xxhash.h>

static ObjectKey key_of(const Object *object)
{
    /* Beside an ETag the mtime is left out: listings and HEAD give it to different precisions. */
    const char *etag = object->etag ? object->etag : "";
    uint64_t identity[] = {
        XXH3_64bits(etag, strlen(etag)),
        object->size,
        object->etag ? 0 : (uint64_t)object->mtime,
    };
    XXH128_hash_t hash = XXH3_128bits_withSeed(object->uri, strlen(object->uri),
                                               XXH3_64bits(identity, sizeof identity));
    return (ObjectKey){hash.high64, hash.low64};
}

Object *object_new(const Object *fields)
{
    size_t uri_size = strlen(fields->uri) + 1;
    size_t etag_size = fields->etag ? strlen(fields->etag) + 1 : 0;
    Object *object = g_atomic_rc_box_alloc(sizeof *object + uri_size + etag_size);
    char *text = (char *)(object + 1);

    *object = *fields;
    object->uri = memcpy(text, fields->uri, uri_size);
    object->etag = fields->etag ? memcpy(text + uri_size, fields->etag, etag_size) : NULL;
    object->key = key_of(object);
    return object;
}

Object *object_ref(Object *object)
{
    return g_atomic_rc_box_acquire(object);
}

void object_unref(Object *object)
{
    g_atomic_rc_box_release(object);
}

GPtrArray *object_array_new(void)
{
    return g_ptr_array_new_with_free_func((GDestroyNotify)object_unref);
}

gboolean object_equal(const void *a, const void *b)
{
    return memcmp(&((const Object *)a)->key, &((const Object *)b)->key, sizeof(ObjectKey)) == 0;
}

guint object_hash(const void *object)
{
    return (guint)((const Object *)object)->key.low;
}
