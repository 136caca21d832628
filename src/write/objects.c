#include "write/objects.h"

#include "catalog/db/bulk_insert.h"
#include "catalog/db/records.h"

#define SLOTS 4096
#define FIELD_COUNT 9 /* of OBJECT_FIELDS */

/* ?2 to ?10 are OBJECT_FIELDS. This finds a record as object_matches() compares them. */
static const char find_object[] =
    "SELECT id FROM rowfs_objects WHERE uri = ?2 AND etag IS ?3 AND size = ?4 AND "
    "(mtime = ?5 OR etag IS NOT NULL) AND confined = ?6 AND revision IS ?7 AND managed = ?8 "
    "AND (ctime IS NULL OR ?9 IS NULL OR ctime = ?9 OR fingerprint = ?10) ORDER BY id DESC";
static const char insert_object[] =
    "INSERT INTO rowfs_objects (" OBJECT_FIELDS ") VALUES (?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10)";

typedef struct {
    Object *object;
    int64_t id;
    int64_t last_input; /* known to refer to it */
} Known;

struct ObjectWriter {
    Catalog *catalog;
    int64_t input, input_object;

    /* Inputs and their objects wait to be inserted, under ids that are counted on from the last. */
    BulkInsert *new_objects, *new_inputs;
    int64_t source; /* of those that wait; 0 if none do */
    int64_t last_object, last_input;
    int64_t sole_source; /* whose inputs are all the objects there are; 0 if there are others */

    Known known[SLOTS];
};

ObjectWriter *object_writer_new(Catalog *catalog)
{
    ObjectWriter *objects = g_new0(ObjectWriter, 1);
    objects->catalog = catalog;
    objects->new_objects = bulk_insert_new(catalog, "rowfs_objects", "id, " OBJECT_FIELDS);
    objects->new_inputs =
        bulk_insert_new(catalog, "rowfs_inputs", "added, id, source, object, first_input");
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
    bulk_insert_free(objects->new_objects);
    bulk_insert_free(objects->new_inputs);
    g_free(objects);
}

bool object_writer_flush(ObjectWriter *objects, GError **error)
{
    objects->source = 0;
    return bulk_insert_flush(objects->new_objects, error) &&
           bulk_insert_flush(objects->new_inputs, error);
}

static bool insert_later(ObjectWriter *objects, const Arg *fields, int64_t *id, GError **error)
{
    *id = ++objects->last_object;
    Arg record[1 + FIELD_COUNT] = {arg_int(*id)};
    memcpy(record + 1, fields, FIELD_COUNT * sizeof(Arg));
    return bulk_insert_add(objects->new_objects, record, error);
}

/* A file that was copied keeps its record, which takes the new ctime. Reads then need not compare
 * its fingerprint, and the next refresh need not read it. */
static bool store_ctime(Catalog *catalog, int64_t id, const Object *object, GError **error)
{
    return query_run(
        catalog,
        "UPDATE rowfs_objects SET ctime = ?3, fingerprint = coalesce(fingerprint, ?4) "
        "WHERE id = ?2 AND (ctime IS NOT ?3 OR fingerprint IS NULL AND ?4 NOT NULL)",
        ARGS(arg_int(id), arg_int(object->ctime), arg_id((int64_t)object->fingerprint)), error);
}

/* A source has each object once, so an input's own is none of those that wait, nor any that
 * its source has brought. */
static Known *find_or_insert(ObjectWriter *objects, Object *object, bool is_input, GError **error)
{
    Known *known = &objects->known[object_hash(object) % SLOTS];
    if (known->object && object_equal(known->object, object) &&
        known->object->confined == object->confined && known->object->managed == object->managed)
        return known;

    Catalog *catalog = objects->catalog;
    const Arg *fields =
        ARGS(arg_text(uri_to_stored(catalog, object->uri)), arg_text(object->etag),
             arg_int(object->size), arg_int(object->mtime), arg_int(object->confined),
             arg_text(object->revision), arg_int(object->managed), arg_id(object->ctime),
             arg_id((int64_t)object->fingerprint));
    int64_t id = 0;
    if (!is_input)
        objects->sole_source = 0;
    if ((!is_input && !object_writer_flush(objects, error)) ||
        (!objects->sole_source && !query_one(catalog, find_object, fields, &id, error)))
        return NULL;
    if (id && object->ctime && !store_ctime(catalog, id, object, error))
        return NULL;
    if (!id && !(is_input ? insert_later(objects, fields, &id, error)
                          : query_insert(catalog, insert_object, fields, &id, error)))
        return NULL;
    g_clear_pointer(&known->object, object_unref);
    *known = (Known){object_ref(object), id, 0};
    return known;
}

bool object_writer_put(ObjectWriter *objects, Object *object, int64_t *id, GError **error)
{
    const Known *known = find_or_insert(objects, object, false, error);
    if (known)
        *id = known->id;
    return known != NULL;
}

/* The highest that a table has ever had. */
static bool read_last_id(Catalog *catalog, const char *table, int64_t *id, GError **error)
{
    if (!query_one(catalog, "SELECT seq FROM main.sqlite_sequence WHERE name = ?2",
                   ARGS(arg_text(table)), id, error))
        return false;
    return is_counter(*id) || fail_damaged(catalog, error, "counter", *id);
}

static bool begin_source(ObjectWriter *objects, int64_t source, GError **error)
{
    if (!object_writer_flush(objects, error) ||
        !read_last_id(objects->catalog, "rowfs_objects", &objects->last_object, error) ||
        !read_last_id(objects->catalog, "rowfs_inputs", &objects->last_input, error))
        return false;
    objects->source = source;
    if (source != objects->sole_source)
        objects->sole_source = objects->last_object == 0 ? source : 0;
    return true;
}

bool object_writer_begin_input(ObjectWriter *objects, int64_t source, Object *object,
                               int64_t first_input, int64_t *id, GError **error)
{
    if ((!objects->source || source != objects->source) && !begin_source(objects, source, error))
        return false;
    const Known *known = find_or_insert(objects, object, true, error);
    if (!known)
        return false;
    *id = objects->input = ++objects->last_input;
    objects->input_object = known->id;
    return bulk_insert_add(
        objects->new_inputs,
        ARGS(arg_int(*id), arg_int(source), arg_int(known->id), arg_id(first_input)), error);
}

void object_writer_end_input(ObjectWriter *objects)
{
    objects->input = objects->input_object = 0;
}

bool object_writer_refer(ObjectWriter *objects, Object *object, int64_t *id, GError **error)
{
    Known *known = find_or_insert(objects, object, false, error);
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
