/* part_writer.c - serialises rows, and takes the fingerprints of the files that they lie within. */
#include "base/pool.h"
#include "import/part/part.h"
#include "import/part/part_layout.h"
#include "store/local/fingerprint.h"

struct PartWriter {
    Spool *spool;
    GString *record;
    GString *summaries;
    Object **slots;            /* NULL until a row refers to another object */
    GHashTable *fingerprinted; /* a set of Object: other local files, with their fingerprints */

    /* The current object. */
    const Object *object;
    Pool *hasher; /* takes its fingerprint beside the scan; NULL unless it needs one */
    uint64_t fingerprint;
    char *key;
    GString *columns;
    size_t column_count;
    GPtrArray *notes, *absent;
};

static void put_number(GString *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(out, (char)(number | 0x80));
    g_string_append_c(out, (char)number);
}

static void put_bytes(GString *out, const void *bytes, size_t size)
{
    put_number(out, size + 1);
    if (size > 0)
        g_string_append_len(out, bytes, (gssize)size);
}

static void put_string(GString *out, const char *string)
{
    if (string)
        put_bytes(out, string, strlen(string) + 1);
    else
        put_number(out, 0);
}

static void put_strings(GString *out, const GPtrArray *strings)
{
    put_number(out, strings->len);
    for (size_t i = 0; i < strings->len; i++)
        put_string(out, strings->pdata[i]);
}

static void put_gbytes(GString *out, GBytes *bytes)
{
    if (bytes)
        put_bytes(out, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
    else
        put_number(out, 0);
}

PartWriter *part_writer_new(Spool *spool)
{
    PartWriter *part = g_new(PartWriter, 1);
    *part = (PartWriter){
        .spool = spool,
        .record = g_string_new(NULL),
        .summaries = g_string_new(NULL),
        .fingerprinted =
            g_hash_table_new_full(object_hash, object_equal, (GDestroyNotify)object_unref, NULL),
        .columns = g_string_new(NULL),
        .notes = g_ptr_array_new_with_free_func(g_free),
        .absent = g_ptr_array_new_with_free_func(g_free),
    };
    return part;
}

void part_writer_free(PartWriter *part)
{
    g_string_free(part->record, true);
    g_string_free(part->summaries, true);
    g_string_free(part->columns, true);
    g_ptr_array_unref(part->notes);
    g_ptr_array_unref(part->absent);
    object_slots_free(part->slots);
    g_hash_table_unref(part->fingerprinted);
    g_free(part->key);
    g_free(part);
}

void part_begin_object(PartWriter *part, const Object *object)
{
    part->object = object;
    part->fingerprint = 0;
    g_clear_pointer(&part->key, g_free);
    g_string_truncate(part->columns, 0);
    part->column_count = 0;
    g_ptr_array_set_size(part->notes, 0);
    g_ptr_array_set_size(part->absent, 0);
}

void part_end_object(PartWriter *part)
{
    g_clear_pointer(&part->hasher, pool_free);
    GString *out = part->summaries;
    put_number(out, spool_size(part->spool));
    put_number(out, part->fingerprint);
    put_string(out, part->key);
    put_number(out, part->column_count);
    g_string_append_len(out, part->columns->str, (gssize)part->columns->len);
    put_strings(out, part->notes);
    put_strings(out, part->absent);
}

size_t part_add_column(PartWriter *part, const Column *column)
{
    put_string(part->columns, column->name);
    put_number(part->columns, column->type);
    put_number(part->columns, column->width);
    put_number(part->columns, column->has_files);
    put_string(part->columns, column->class_names);
    return part->column_count++;
}

void part_set_key(PartWriter *part, const char *column)
{
    g_free(part->key);
    part->key = g_strdup(column);
}

void part_put_note(PartWriter *part, const char *note)
{
    if (!g_ptr_array_find_with_equal_func(part->notes, note, g_str_equal, NULL))
        g_ptr_array_add(part->notes, g_strdup(note));
}

void part_put_absent(PartWriter *part, const char *column)
{
    g_ptr_array_add(part->absent, g_strdup(column));
}

static void put_reference(PartWriter *part, Object *object)
{
    if (!part->slots)
        part->slots = g_new0(Object *, OBJECT_SLOTS);
    size_t slot = object_slot(object);
    Object *held = part->slots[slot];
    if (held && object_equal(held, object) && held->confined == object->confined) {
        put_number(part->record, OBJECT_SLOT + slot);
        return;
    }
    g_clear_pointer(&part->slots[slot], object_unref);
    part->slots[slot] = object_ref(object);

    put_number(part->record, OBJECT_NEW);
    put_string(part->record, object->uri);
    put_string(part->record, object->etag);
    put_string(part->record, object->revision);
    put_number(part->record, object->size);
    put_number(part->record, (uint64_t)object->mtime);
    put_number(part->record, (uint64_t)object->ctime);
    put_number(part->record, object->fingerprint);
    put_number(part->record, object->confined);
    put_number(part->record, object->managed);
}

static void take_own_fingerprint(void *data)
{
    PartWriter *part = data;
    part->fingerprint = fingerprint_take(part->object->uri, part->object->size, true);
}

/* In a local file that is rebuilt with its old size and mtime, a range may come to hold another
 * value. A value that is the whole file cannot, so that needs no fingerprint. */
static Object *fingerprinted_object(PartWriter *part, const Descriptor *descriptor)
{
    Object *object = descriptor->object;
    if (!object || !object->ctime || object->etag || descriptor->stored == object->size)
        return object;
    if (object == part->object) {
        if (!part->hasher)
            pool_push(part->hasher = pool_new("fingerprint", 1), take_own_fingerprint, part);
        return object;
    }
    Object *known = g_hash_table_lookup(part->fingerprinted, object);
    if (!known) {
        Object fields = *object;
        fields.fingerprint = fingerprint_take(object->uri, object->size, false);
        g_hash_table_add(part->fingerprinted, known = object_new(&fields));
    }
    return known;
}

static void put_blob(PartWriter *part, const BlobValue *blob, const Object *pack)
{
    GString *out = part->record;
    const Descriptor *descriptor = &blob->descriptor;
    put_string(out, blob->ext);
    put_string(out, blob->key);
    put_number(out, descriptor->length);
    put_gbytes(out, descriptor->head);

    Object *object = fingerprinted_object(part, descriptor);
    if (!object)
        put_number(out, OBJECT_NONE);
    else if (object == part->object)
        put_number(out, OBJECT_OWN);
    else if (object == pack)
        put_number(out, OBJECT_PACK);
    else
        put_reference(part, object);

    put_number(out, descriptor->offset);
    put_number(out, descriptor->stored);
    put_number(out, descriptor->codec);
    put_number(out, descriptor->decoded);
    put_number(out, descriptor->skip);
    put_gbytes(out, descriptor->detail);
}

static void put_value(PartWriter *part, const Value *value, const Object *pack)
{
    GString *out = part->record;
    put_number(out, value->type);
    if (value->type == VALUE_INTEGER)
        put_number(out, (uint64_t)value->integer);
    else if (value->type == VALUE_REAL)
        put_bytes(out, &value->real, sizeof value->real);
    else if (value->type != VALUE_NULL)
        put_bytes(out, value->bytes, value->size);

    put_number(out, value->blob_count);
    for (size_t i = 0; i < value->blob_count; i++)
        put_blob(part, &value->blobs[i], pack);
}

static void begin_record(PartWriter *part, unsigned flags, const Node *node)
{
    GString *out = g_string_set_size(part->record, sizeof(uint64_t));
    put_number(out, flags | (node ? FLAG_NODE : 0));
    if (node) {
        put_string(out, node->path);
        put_number(out, node->mode);
        put_number(out, (uint64_t)node->mtime);
        put_string(out, node->link);
    }
}

static bool end_record(PartWriter *part, GError **error)
{
    uint64_t size = part->record->len - sizeof size;
    memcpy(part->record->str, &size, sizeof size);
    return spool_append(part->spool, part->record->str, part->record->len, error);
}

bool part_put_row(PartWriter *part, const Row *row, const Object *pack, GError **error)
{
    g_assert(row->count <= part->column_count);
    unsigned flags = FLAG_ROW | (row->has_id ? FLAG_ID : 0) | (row->identity ? FLAG_IDENTITY : 0);
    begin_record(part, flags, row->file);
    if (row->has_id)
        put_number(part->record, (uint64_t)row->id);
    if (row->identity)
        put_number(part->record, row->identity);
    put_number(part->record, row->count);
    for (size_t i = 0; i < row->count; i++)
        put_value(part, &row->values[i], pack);
    return end_record(part, error);
}

bool part_put_node(PartWriter *part, const Node *node, GError **error)
{
    begin_record(part, 0, node);
    return end_record(part, error);
}

bool part_has_references(const PartWriter *part)
{
    return part->slots != NULL;
}

bool part_finish(PartWriter *part, GError **error)
{
    uint64_t offset = spool_size(part->spool);
    g_string_append_len(part->summaries, (const char *)&offset, sizeof offset);
    return spool_append(part->spool, part->summaries->str, part->summaries->len, error) &&
           spool_finish(part->spool, error);
}
