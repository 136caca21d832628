#include "base/object.h"

#include "base/shared.h"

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

static size_t text_size(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

/* Copies text, which may be NULL, to `*place`, and moves that on. */
static const char *copy_text(char **place, const char *text)
{
    char *copy = text ? memcpy(*place, text, text_size(text)) : NULL;
    *place += text_size(text);
    return copy;
}

Object *object_new(const Object *fields)
{
    Object *object = shared_new(sizeof *object + text_size(fields->uri) + text_size(fields->etag) +
                                text_size(fields->revision));
    char *place = (char *)(object + 1);
    *object = *fields;
    object->uri = copy_text(&place, fields->uri);
    object->etag = copy_text(&place, fields->etag);
    object->revision = copy_text(&place, fields->revision);
    object->key = key_of(fields);
    return object;
}

Object *object_ref(Object *object)
{
    return shared_ref(object);
}

void object_unref(Object *object)
{
    shared_unref(object, NULL);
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
