/* object.c - makes objects, and derives their keys. */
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
    uint64_t seed =
        XXH3_64bits_withSeed(identity, sizeof identity, object->etag ? 0 : object->ctime);
    XXH128_hash_t hash = XXH3_128bits_withSeed(object->uri, strlen(object->uri), seed);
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

ObjectKey object_key_at(const Object *object, const char *endpoint)
{
    uint64_t hash = endpoint[0] ? XXH3_64bits(endpoint, strlen(endpoint)) : 0;
    return (ObjectKey){object->key.high ^ hash, object->key.low};
}

bool object_matches(const Object *a, const Object *b)
{
    if (object_equal(a, b))
        return true;
    return !a->etag && !b->etag && a->size == b->size && a->mtime == b->mtime &&
           (!a->ctime || !b->ctime || (a->fingerprint && a->fingerprint == b->fingerprint)) &&
           strcmp(a->uri, b->uri) == 0;
}

guint object_hash(const void *object)
{
    return (guint)((const Object *)object)->key.low;
}
