#include "write/objects.h"

#include "catalog/records.h"

#define SLOTS 4096

/* ?2 to ?8 are OBJECT_FIELDS. Beside an ETag the mtime is no part of the version. */
static const char find_object[] =
    "SELECT id FROM rowfs_objects WHERE uri = ?2 AND etag IS ?3 AND size = ?4 AND "
    "(mtime = ?5 OR etag IS NOT NULL) AND confined = ?6 AND revision IS ?7 AND managed = ?8 "
    "ORDER BY id DESC";
static const char insert_object[] =
    "INSERT INTO rowfs_objects (" OBJECT_FIELDS ") VALUES (?2, ?3, ?4, ?5, ?6, ?7, ?8)";

typedef struct {
    Object *object;
    int64_t id;
    int64_t last_input; /* known to refer to it */
} Known;

struct ObjectWriter {
    Catalog *catalog;
    int64_t input, input_object;
    Known known[SLOTS];
};

ObjectWriter *object_writer_new(Catalog *catalog)
{
    ObjectWriter *objects = g_new0(ObjectWriter, 1);
    objects->catalog = catalog;
    return objects;
}

void object_writer_forget(ObjectWriter *objects)
{
    for (size_t i = 0; i < SLOTS; i++)
        g_clear_pointer(&objects->known[i].object, object_unref);
}

void object_writer_free(ObjectWriter *objects)
{
    object_writer_forget(objects);
    g_free(objects);
}

static Known *find_or_insert(ObjectWriter *objects, Object *object, GError **error)
{
    Known *known = &objects->known[object_hash(object) % SLOTS];
    if (known->object && object_equal(known->object, object) &&
        known->object->confined == object->confined && known->object->managed == object->managed)
        return known;

    Catalog *catalog = objects->catalog;
    const Arg *fields =
        ARGS(arg_text(uri_to_stored(catalog, object->uri)), arg_text(object->etag),
             arg_int(object->size), arg_int(object->mtime), arg_int(object->confined),
             arg_text(object->revision), arg_int(object->managed));
    int64_t id;
    if (!query_one(catalog, find_object, fields, &id, error) ||
        (!id && !query_insert(catalog, insert_object, fields, &id, error)))
        return NULL;
    g_clear_pointer(&known->object, object_unref);
    *known = (Known){object_ref(object), id, 0};
    return known;
}

bool object_writer_put(ObjectWriter *objects, Object *object, int64_t *id, GError **error)
{
    const Known *known = find_or_insert(objects, object, error);
    if (known)
        *id = known->id;
    return known != NULL;
}

void object_writer_set_input(ObjectWriter *objects, int64_t input, int64_t object)
{
    objects->input = input;
    objects->input_object = object;
}

bool object_writer_refer(ObjectWriter *objects, Object *object, int64_t *id, GError **error)
{
    Known *known = find_or_insert(objects, object, error);
    if (!known)
        return false;
    *id = known->id;
    if (known->last_input == objects->input)
        return true;
    known->last_input = objects->input;
    return !objects->input || known->id == objects->input_object || object->managed ||
           query_run(objects->catalog, "INSERT OR IGNORE INTO rowfs_references VALUES (?2, ?3)",
                     ARGS(arg_int(objects->input), arg_int(known->id)), error);
}
