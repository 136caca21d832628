#include "import/parquet/blob_values.h"

#include "base/number.h"
#include "import/parquet/bounds.h"
#include "import/parquet/huggingface.h"
#include "import/parquet/render.h"
#include "import/scan/ext.h"

/* How many rows' outside files are looked up side by side. */
#define SCOUT_ROWS 4096

struct Blobs {
    Scan *scan;
    Branch *branch;
    GArray *found;         /* of BlobValue: this row's */
    const uint8_t *text;   /* this row's value, if it is text that stays in its row */
    GStringChunk *strings; /* this row's keys and file names */
    GString *key;
    Render render;

    /* A file without bytes lies outside, where its path says. To ask about many of those at once,
     * a second branch runs ahead of the rows. */
    const Field *bytes; /* NULL unless the values are files */
    Branch *scout;
    GHashTable *outside; /* each path that it found, to its Object */
    uint64_t rows_ahead, rows_unscouted;
};

/* Takes what a branch's lists and maps hold. */
typedef bool (*Take)(Blobs *blobs, Branch *branch, GError **error);

static void forget_object(void *object)
{
    if (object)
        object_unref(object);
}

Blobs *blobs_new(Scan *scan, const Field *field)
{
    Blobs *blobs = g_new0(Blobs, 1);
    const Field *members[3] = {NULL};
    bool is_file = huggingface_is_file(field, &members[0], &members[1]);
    blobs->scan = scan;
    blobs->branch = branch_new(field, is_file ? members : NULL);
    blobs->scout = branch_new(field, is_file ? members : NULL);
    blobs->bytes = members[0];
    blobs->outside = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, forget_object);
    blobs->found = g_array_new(false, false, sizeof(BlobValue));
    g_array_set_clear_func(blobs->found, blob_value_clear);
    blobs->strings = g_string_chunk_new(512);
    blobs->key = g_string_new(NULL);
    render_init(&blobs->render, false);
    return blobs;
}

void blobs_free(Blobs *blobs)
{
    branch_free(blobs->branch);
    branch_free(blobs->scout);
    g_hash_table_unref(blobs->outside);
    g_array_unref(blobs->found);
    g_string_chunk_free(blobs->strings);
    g_string_free(blobs->key, true);
    render_clear(&blobs->render);
    g_free(blobs);
}

const Branch *blobs_branch(const Blobs *blobs)
{
    return blobs->branch;
}

void blobs_start(Blobs *blobs, const RowGroup *group)
{
    bool lacks_bytes = blobs->bytes && group->chunks[blobs->bytes->index].has_nulls;
    branch_start(blobs->branch, group);
    branch_start(blobs->scout, group);
    blobs->rows_ahead = 0;
    blobs->rows_unscouted = lacks_bytes ? group->row_count : 0;
}

static void append_key(Blobs *blobs, Branch *list, size_t index)
{
    GString *key = blobs->key;
    if (list->field->repetition > 1)
        g_string_append_c(key, '.');
    if (list->field->kind == FIELD_LIST) {
        append_integer(key, (int64_t)index);
        return;
    }
    render_key(&blobs->render, &list->children[0], key);
}

static bool walk(Blobs *blobs, Branch *branch, Take take, GError **error)
{
    if (branch->field->kind == FIELD_LEAF || branch->field->kind == FIELD_STRUCT)
        return take(blobs, branch, error);

    size_t outer_key = blobs->key->len;
    for (size_t i = 0; branch_has_element(branch, i); i++) {
        append_key(blobs, branch, i);
        if (!walk(blobs, branch_element(branch), take, error))
            return false;
        g_string_truncate(blobs->key, outer_key);
    }
    return true;
}

/* A leaf of the null type has no values, whatever its pages hold. */
static Slot take_leaf(Branch *leaf)
{
    Slot slot = cursor_take(&leaf->cursor);
    return leaf->field->type.logical == LOGICAL_NULL ? (Slot){} : slot;
}

static bool scout_file(Blobs *blobs, Branch *file, GError **error)
{
    Slot bytes = take_leaf(&file->children[0]);
    Slot path = take_leaf(&file->children[1]);
    if (bytes.bytes || path.size == 0)
        return true;
    if (memchr(path.bytes, '\0', path.size))
        return fail(error, ERROR_INVALID, "a file's path has a NUL byte");
    g_hash_table_insert(blobs->outside, g_strndup((const char *)path.bytes, path.size), NULL);
    return true;
}

static bool look_up_outside(Blobs *blobs, GError **error)
{
    Store *store = scan_store(blobs->scan);
    const char *referrer = scan_object(blobs->scan)->uri;
    guint count = 0;
    g_autofree void **paths = g_hash_table_get_keys_as_array(blobs->outside, &count);
    if (count == 0)
        return true;

    g_auto(GStrv) uris = g_new0(char *, count + 1);
    for (guint i = 0; i < count; i++) {
        uris[i] = store_resolve(store, referrer, paths[i], error);
        if (!uris[i])
            return false;
    }
    g_autoptr(GPtrArray) objects =
        store_stat(store, referrer, (const char *const *)uris, count, error);
    if (!objects)
        return false;
    for (guint i = 0; i < count; i++)
        g_hash_table_insert(blobs->outside, g_strdup(paths[i]), object_ref(objects->pdata[i]));
    return true;
}

static bool scout_ahead(Blobs *blobs, GError **error)
{
    blobs->rows_ahead = MIN(blobs->rows_unscouted, SCOUT_ROWS);
    blobs->rows_unscouted -= blobs->rows_ahead;
    g_hash_table_remove_all(blobs->outside);
    for (uint64_t i = 0; i < blobs->rows_ahead; i++)
        if (!walk(blobs, blobs->scout, scout_file, error))
            return false;
    return look_up_outside(blobs, error);
}

static bool take_blob(Blobs *blobs, Branch *branch, GError **error)
{
    bool is_file = branch->field->kind == FIELD_STRUCT;
    Slot bytes = take_leaf(is_file ? &branch->children[0] : branch);
    Slot path = is_file ? take_leaf(&branch->children[1]) : (Slot){};
    if (!bytes.bytes && path.size == 0)
        return true;
    if (blobs->found->len == MAX_LIST_BLOBS)
        return fail(error, ERROR_UNSUPPORTED, "more than %d blobs in a row", MAX_LIST_BLOBS);

    const char *name = NULL;
    if (path.size > 0)
        name = g_string_chunk_insert_len(blobs->strings, (const char *)path.bytes, path.size);

    BlobValue blob = {};
    if (bytes.bytes) {
        blob = slot_blob(&bytes, &blobs->text);
    } else {
        Object *object = g_hash_table_lookup(blobs->outside, name);
        if (!object)
            return fail(error, ERROR_INVALID, "a file's bytes and path disagree on its place");
        blob.descriptor = descriptor_of_range(object_ref(object), 0, object->size);
    }

    const char *named_ext = name ? ext_from_name(name) : NULL;
    if (named_ext)
        blob.ext = named_ext;
    if (branch->field->repetition > 0)
        blob.key = g_string_chunk_insert(blobs->strings, blobs->key->str);
    g_array_append_val(blobs->found, blob);
    return true;
}

bool blobs_take(Blobs *blobs, Value *value, GError **error)
{
    if (blobs->rows_ahead == 0 && blobs->rows_unscouted > 0 && !scout_ahead(blobs, error))
        return false;
    if (blobs->rows_ahead > 0)
        blobs->rows_ahead--;

    g_array_set_size(blobs->found, 0);
    g_string_chunk_clear(blobs->strings);
    blobs->text = NULL;
    if (!walk(blobs, blobs->branch, take_blob, error))
        return false;

    *value = value_blobs((const BlobValue *)blobs->found->data, blobs->found->len);
    if (blobs->text && blobs->branch->field->type.logical != LOGICAL_NONE) {
        value->type = VALUE_TEXT;
        value->bytes = blobs->text;
        value->size = value->blobs[0].descriptor.length;
    }
    return true;
}
