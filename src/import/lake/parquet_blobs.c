/* parquet_blobs.c - gives a fragment's rows the blobs that lie in a Parquet file. A table's library
 * can only decode those, while our own reader tells where they are. Both go through the file in
 * order.
 */
#include "base/error.h"
#include "import/lake/fragment.h"
#include "import/parquet/parquet.h"

typedef struct {
    const char *name; /* in the file */
    size_t from;      /* its index in the file's rows; SIZE_MAX if the file lacks it */
    size_t to;        /* and in the fragment's */
    GArray *blobs;    /* of BlobValue: a row's own, and the file's */
} ColumnPair;

typedef struct {
    Fragment *fragment;
    GArray *pairs; /* of ColumnPair */
    size_t column_count;
    int64_t row;      /* the file's next */
    GHashTable *keys; /* of a list's own blobs */
} Join;

static void pair_clear(void *pair)
{
    g_array_unref(((ColumnPair *)pair)->blobs);
}

static size_t add_column(void *data, const Column *column)
{
    Join *join = data;
    for (size_t i = 0; i < join->pairs->len; i++) {
        ColumnPair *pair = &g_array_index(join->pairs, ColumnPair, i);
        if (g_str_equal(pair->name, column->name))
            pair->from = join->column_count;
    }
    return join->column_count++;
}

static void merge(Join *join, ColumnPair *pair, const Value *in_file, Value *own)
{
    g_array_append_vals(g_array_set_size(pair->blobs, 0), own->blobs, own->blob_count);
    g_hash_table_remove_all(join->keys);
    for (size_t i = 0; i < own->blob_count; i++)
        g_hash_table_add(join->keys, (char *)(own->blobs[i].key ? own->blobs[i].key : ""));
    for (const BlobValue *blob = in_file->blobs; blob < in_file->blobs + in_file->blob_count;
         blob++)
        if (!g_hash_table_contains(join->keys, blob->key ? blob->key : ""))
            g_array_append_val(pair->blobs, *blob);
    *own = value_blobs((const BlobValue *)pair->blobs->data, pair->blobs->len);
}

static bool put_row(void *data, const Row *in_file, GError **error)
{
    Join *join = data;
    const FragmentRow *next = fragment_row(join->fragment);
    int64_t row = join->row++;
    while (next->values && (next->parquet_row < 0 || next->parquet_row == row)) {
        for (size_t i = 0; next->parquet_row == row && i < join->pairs->len; i++) {
            ColumnPair *pair = &g_array_index(join->pairs, ColumnPair, i);
            if (pair->from < in_file->count && in_file->values[pair->from].blob_count > 0)
                merge(join, pair, &in_file->values[pair->from], &next->values[pair->to]);
        }
        if (!fragment_put_row(join->fragment, error))
            return false;
    }
    return true;
}

static bool pair_columns(Join *join, json_t *columns, GError **error)
{
    const char *name;
    json_t *in_file;
    json_object_foreach(columns, name, in_file)
    {
        ColumnPair pair = {json_string_value(in_file), SIZE_MAX};
        if (!fragment_find_column(join->fragment, name, &pair.to, error))
            return false;
        pair.blobs = g_array_new(false, false, sizeof(BlobValue));
        g_array_append_val(join->pairs, pair);
    }
    return true;
}

/* Without this, a column that the two sides name differently would seem to be null. */
static bool check_pairs(const Join *join, const char *uri, GError **error)
{
    for (size_t i = 0; i < join->pairs->len; i++) {
        const ColumnPair *pair = &g_array_index(join->pairs, ColumnPair, i);
        if (pair->from == SIZE_MAX)
            return fail(error, ERROR_INVALID, "%s: has no column %s", uri, pair->name);
    }
    return true;
}

bool fragment_put_parquet_rows(Fragment *fragment, Scan *scan, const char *referrer,
                               json_t *parquet, GError **error)
{
    Store *store = scan_store(scan);
    const char *reference = json_string_value(json_object_get(parquet, "uri"));
    g_autofree char *uri = store_resolve(store, referrer, reference, error);
    g_autoptr(GPtrArray) found =
        uri ? store_stat(store, referrer, (const char *const *)&uri, 1, error) : NULL;

    g_autoptr(GArray) pairs = g_array_new(false, false, sizeof(ColumnPair));
    g_array_set_clear_func(pairs, pair_clear);
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    Join join = {.fragment = fragment, .pairs = pairs, .keys = keys};
    ScanTap tap = {add_column, put_row, &join};
    return found && pair_columns(&join, json_object_get(parquet, "columns"), error) &&
           scan_another(scan, &format_lake_parquet, found->pdata[0], &tap, error) &&
           check_pairs(&join, uri, error);
}
