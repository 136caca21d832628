/* part_reader.c - reads the rows of a part back, and trusts none of its bytes. */
#include "base/error.h"
#include "import/part/part.h"
#include "import/part/part_layout.h"

#include <sys/stat.h>

/* Once it is damaged it gives zeros and NULLs, so only the last step need look. */
typedef struct {
    const uint8_t *at, *end;
    bool damaged;
} Cursor;

struct PartReader {
    Spool *spool;
    Object *pack;
    Object **slots;
    uint8_t *summaries;
    Cursor next_summary;

    PartObject current;
    uint64_t offset, end; /* of its records that are left */

    PartRecord record;
    GArray *values;       /* of Value */
    GArray *blobs;        /* of BlobValue, for all the values in turn */
    GPtrArray *held;      /* of GBytes in those */
    GPtrArray *displaced; /* of Object: out of their slots, but perhaps still in this row */
};

static bool fail_damaged(GError **error)
{
    return fail(error, ERROR_INVALID, "the part that holds its rows is malformed");
}

static bool expect(Cursor *cursor, bool condition)
{
    if (!condition)
        *cursor = (Cursor){cursor->end, cursor->end, .damaged = true};
    return condition;
}

static uint64_t take_number(Cursor *cursor)
{
    uint64_t number = 0;
    for (unsigned shift = 0; expect(cursor, cursor->at < cursor->end && shift < 64); shift += 7) {
        uint8_t byte = *cursor->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    return 0;
}

static uint64_t take_at_most(Cursor *cursor, uint64_t most)
{
    uint64_t number = take_number(cursor);
    return expect(cursor, number <= most) ? number : 0;
}

/* How many things follow, each of which takes a byte or more. */
static size_t take_count(Cursor *cursor)
{
    return take_at_most(cursor, MIN(cursor->end - cursor->at, INT_MAX));
}

static const void *take_bytes(Cursor *cursor, size_t *size)
{
    uint64_t size_plus_one = take_number(cursor);
    if (size_plus_one == 0 ||
        !expect(cursor, size_plus_one - 1 <= (size_t)(cursor->end - cursor->at)))
        return NULL;
    *size = size_plus_one - 1;
    cursor->at += *size;
    return cursor->at - *size;
}

static const char *take_string(Cursor *cursor)
{
    size_t size;
    const char *string = take_bytes(cursor, &size);
    return string && expect(cursor, size > 0 && string[size - 1] == '\0') ? string : NULL;
}

static const char *take_required_string(Cursor *cursor)
{
    const char *string = take_string(cursor);
    return expect(cursor, string) ? string : "";
}

static void take_strings(Cursor *cursor, GPtrArray *strings)
{
    g_ptr_array_set_size(strings, (int)take_count(cursor));
    for (size_t i = 0; i < strings->len; i++)
        strings->pdata[i] = (char *)take_required_string(cursor);
}

static GBytes *take_gbytes(PartReader *part, Cursor *cursor)
{
    size_t size;
    const void *data = take_bytes(cursor, &size);
    if (!data)
        return NULL;
    GBytes *bytes = g_bytes_new(data, size);
    g_ptr_array_add(part->held, bytes);
    return bytes;
}

static const uint8_t *view(Spool *spool, uint64_t offset, uint64_t count, GError **error)
{
    uint64_t size = spool_size(spool);
    bool within = (offset <= size && count <= size - offset) || fail_damaged(error);
    return within ? spool_view(spool, offset, count, error) : NULL;
}

static bool read_u64(Spool *spool, uint64_t offset, uint64_t *number, GError **error)
{
    const uint8_t *bytes = view(spool, offset, sizeof *number, error);
    if (bytes)
        memcpy(number, bytes, sizeof *number);
    return bytes != NULL;
}

PartReader *part_reader_new(Spool *spool, Object *pack, GError **error)
{
    uint64_t end = spool_size(spool) - sizeof end;
    uint64_t start;
    const uint8_t *bytes =
        read_u64(spool, end, &start, error) ? view(spool, start, end - start, error) : NULL;
    if (!bytes)
        return NULL;

    uint8_t *summaries = g_memdup2(bytes, end - start);
    PartReader *part = g_new(PartReader, 1);
    *part = (PartReader){
        .spool = spool,
        .pack = pack,
        .summaries = summaries,
        .next_summary = {summaries, summaries + (end - start)},
        .current.columns = g_array_new(false, false, sizeof(Column)),
        .current.notes = g_ptr_array_new(),
        .current.absent = g_ptr_array_new(),
        .values = g_array_new(false, true, sizeof(Value)),
        .blobs = g_array_new(false, false, sizeof(BlobValue)),
        .held = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
        .displaced = object_array_new(),
    };
    return part;
}

void part_reader_free(PartReader *part)
{
    object_slots_free(part->slots);
    g_free(part->summaries);
    g_clear_pointer(&part->current.object, object_unref);
    g_array_unref(part->current.columns);
    g_ptr_array_unref(part->current.notes);
    g_ptr_array_unref(part->current.absent);
    g_array_unref(part->values);
    g_array_unref(part->blobs);
    g_ptr_array_unref(part->held);
    g_ptr_array_unref(part->displaced);
    g_free(part);
}

const PartObject *part_next_object(PartReader *part, Object *object, GError **error)
{
    Cursor *cursor = &part->next_summary;
    PartObject *current = &part->current;
    part->end = take_number(cursor);
    Object fields = *object;
    fields.fingerprint = take_number(cursor);
    g_clear_pointer(&current->object, object_unref);
    current->object = fields.fingerprint ? object_new(&fields) : object_ref(object);
    current->key = take_string(cursor);

    g_array_set_size(current->columns, take_count(cursor));
    for (size_t i = 0; i < current->columns->len; i++) {
        Column *column = &g_array_index(current->columns, Column, i);
        *column = (Column){.name = (char *)take_required_string(cursor)};
        column->type = take_at_most(cursor, COLUMN_UNKNOWN);
        column->width = take_number(cursor);
        column->has_files = take_number(cursor);
        column->class_names = (char *)take_string(cursor);
    }
    take_strings(cursor, current->notes);
    take_strings(cursor, current->absent);
    return !cursor->damaged || fail_damaged(error) ? current : NULL;
}

static Object *take_new_object(PartReader *part, Cursor *cursor)
{
    Object fields = {.uri = take_required_string(cursor)};
    fields.etag = take_string(cursor);
    fields.revision = take_string(cursor);
    fields.size = take_number(cursor);
    fields.mtime = (int64_t)take_number(cursor);
    fields.ctime = (int64_t)take_number(cursor);
    fields.fingerprint = take_number(cursor);
    fields.confined = take_number(cursor);
    fields.managed = take_number(cursor);
    Object *object = object_new(&fields);

    if (!part->slots)
        part->slots = g_new0(Object *, OBJECT_SLOTS);
    Object **slot = &part->slots[object_slot(object)];
    if (*slot)
        g_ptr_array_add(part->displaced, *slot);
    *slot = object;
    return object;
}

static Object *take_object(PartReader *part, Cursor *cursor)
{
    uint64_t tag = take_number(cursor);
    switch (tag) {
    case OBJECT_NONE:
        return NULL;
    case OBJECT_OWN:
        return part->current.object;
    case OBJECT_PACK:
        return part->pack;
    case OBJECT_NEW:
        return take_new_object(part, cursor);
    default:
        tag -= OBJECT_SLOT;
        Object *known = part->slots && tag < OBJECT_SLOTS ? part->slots[tag] : NULL;
        expect(cursor, known);
        return known;
    }
}

static void take_blob(PartReader *part, Cursor *cursor)
{
    BlobValue blob = {.ext = take_string(cursor)};
    blob.key = take_string(cursor);
    blob.descriptor.length = take_number(cursor);
    blob.descriptor.head = take_gbytes(part, cursor);
    blob.descriptor.object = take_object(part, cursor);
    blob.descriptor.offset = take_number(cursor);
    blob.descriptor.stored = take_number(cursor);
    blob.descriptor.codec = take_number(cursor);
    blob.descriptor.decoded = take_number(cursor);
    blob.descriptor.skip = take_number(cursor);
    blob.descriptor.detail = take_gbytes(part, cursor);
    g_array_append_val(part->blobs, blob);
}

static void take_value(PartReader *part, Cursor *cursor, Value *value)
{
    value->type = take_at_most(cursor, VALUE_BYTES);
    if (value->type == VALUE_INTEGER) {
        value->integer = (int64_t)take_number(cursor);
    } else if (value->type == VALUE_REAL) {
        size_t size;
        const void *bytes = take_bytes(cursor, &size);
        if (expect(cursor, bytes && size == sizeof value->real))
            memcpy(&value->real, bytes, sizeof value->real);
    } else if (value->type != VALUE_NULL) {
        value->bytes = take_bytes(cursor, &value->size);
    }
    value->blob_count = take_count(cursor);
    for (size_t i = 0; i < value->blob_count; i++)
        take_blob(part, cursor);
}

static void take_values(PartReader *part, Cursor *cursor)
{
    g_ptr_array_set_size(part->held, 0);
    g_ptr_array_set_size(part->displaced, 0);
    g_array_set_size(part->blobs, 0);
    g_array_set_size(part->values, 0);
    g_array_set_size(part->values, part->current.columns->len);

    Value *values = &g_array_index(part->values, Value, 0);
    size_t count = take_at_most(cursor, part->values->len);
    for (size_t i = 0; i < count; i++)
        take_value(part, cursor, &values[i]);

    /* Only now has the array of blobs stopped moving. */
    for (size_t i = 0, first = 0; i < count; first += values[i++].blob_count)
        if (values[i].blob_count > 0)
            values[i].blobs = &g_array_index(part->blobs, BlobValue, first);
    part->record.row.values = part->record.values = values;
    part->record.blobs = part->blobs;
    part->record.row.count = part->values->len;
}

static void take_record(PartReader *part, Cursor *cursor)
{
    PartRecord *record = &part->record;
    uint64_t flags = take_number(cursor);
    record->type = flags & FLAG_ROW ? RECORD_ROW : RECORD_NODE;
    record->row = (Row){.has_id = flags & FLAG_ID};
    if (flags & FLAG_NODE) {
        record->node.path = take_required_string(cursor);
        record->node.mode = take_number(cursor);
        record->node.mtime = (int64_t)take_number(cursor);
        record->node.link = take_string(cursor);
        record->row.file = &record->node;
    }
    if (flags & FLAG_ID)
        record->row.id = (int64_t)take_number(cursor);
    if (flags & FLAG_IDENTITY)
        record->row.identity = take_number(cursor);
    if (flags & FLAG_ROW)
        take_values(part, cursor);
    else
        expect(cursor,
               flags & FLAG_NODE && (S_ISDIR(record->node.mode) || S_ISLNK(record->node.mode)));
}

PartRecord *part_next_record(PartReader *part, GError **error)
{
    if (part->offset == part->end) {
        part->record.type = RECORD_END;
        return &part->record;
    }
    uint64_t size;
    if (!read_u64(part->spool, part->offset, &size, error))
        return NULL;
    const uint8_t *bytes = view(part->spool, part->offset + sizeof size, size, error);
    if (!bytes)
        return NULL;
    part->offset += sizeof size + size;
    Cursor cursor = {bytes, bytes + size};
    take_record(part, &cursor);
    return !cursor.damaged || fail_damaged(error) ? &part->record : NULL;
}
