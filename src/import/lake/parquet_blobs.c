/* parquet_blobs.c - gives a unit's rows the blobs that lie in a Parquet file. A table's library can
 * only decode those, while our own reader tells where they are. Both go through the file in order.
 */
#include "base/error.h"
#include "import/lake/fragment.h"
#include "import/parquet/parquet.h"

typedef struct {
    const char *name; /* in the file */
    size_t from;      /* its index in the file's rows; SIZE_MAX if the file lacks it */
    size_t to;        /* and in the unit's */
    GArray *blobs;    /* of BlobValue: a row's own, and the file's */
} Link;

typedef struct {
    Unit *unit;
    GArray *links; /* of Link */
    size_t column_count;
    int64_t row;      /* the file's next */
    GHashTable *keys; /* of a list's own blobs */
} Join;

static void link_clear(void *link)
{
    g_array_unref(((Link *)link)->blobs);
}

static size_t add_column(void *data, const Column *column)
{
    Join *join = data;
    for (size_t i = 0; i < join->links->len; i++) {
        Link *link = &g_array_index(join->links, Link, i);
        if (g_str_equal(link->name, column->name))
            link->from = join->column_count;
    }
    return join->column_count++;
}

static void merge(Join *join, Link *link, const Value *placed, Value *own)
{
    g_array_append_vals(g_array_set_size(link->blobs, 0), own->blobs, own->blob_count);
    g_hash_table_remove_all(join->keys);
    for (size_t i = 0; i < own->blob_count; i++)
        g_hash_table_add(join->keys, (char *)(own->blobs[i].key ? own->blobs[i].key : ""));
    for (const BlobValue *blob = placed->blobs; blob < placed->blobs + placed->blob_count; blob++)
        if (!g_hash_table_contains(join->keys, blob->key ? blob->key : ""))
            g_array_append_val(link->blobs, *blob);
    *own = value_blobs((const BlobValue *)link->blobs->data, link->blobs->len);
}

static bool put_row(void *data, const Row *placed, GError **error)
{
    Join *join = data;
    const UnitRow *next = unit_row(join->unit);
    int64_t row = join->row++;
    while (next->values && (next->parquet_row < 0 || next->parquet_row == row)) {
        for (size_t i = 0; next->parquet_row == row && i < join->links->len; i++) {
            Link *link = &g_array_index(join->links, Link, i);
            if (link->from < placed->count && placed->values[link->from].blob_count > 0)
                merge(join, link, &placed->values[link->from], &next->values[link->to]);
        }
        if (!unit_put_row(join->unit, error))
            return false;
    }
    return true;
}

static bool link_columns(Join *join, json_t *columns, GError **error)
{
    const char *name;
    json_t *in_file;
    json_object_foreach(columns, name, in_file)
    {
        Link link = {json_string_value(in_file), SIZE_MAX};
        if (!unit_find_column(join->unit, name, &link.to, error))
            return false;
        link.blobs = g_array_new(false, false, sizeof(BlobValue));
        g_array_append_val(join->links, link);
    }
    return true;
}

/* Without this, a column that the two sides name differently would seem to be null. */
static bool check_links(const Join *join, const char *uri, GError **error)
{
    for (size_t i = 0; i < join->links->len; i++) {
        const Link *link = &g_array_index(join->links, Link, i);
        if (link->from == SIZE_MAX)
            return fail(error, ERROR_INVALID, "%s: has no column %s", uri, link->name);
    }
    return true;
}

bool unit_put_placed_rows(Unit *unit, Scan *scan, const char *referrer, json_t *parquet,
                          GError **error)
{
    Store *store = scan_store(scan);
    const char *reference = json_string_value(json_object_get(parquet, "uri"));
    g_autofree char *uri = store_resolve(store, referrer, reference, error);
    g_autoptr(GPtrArray) found =
        uri ? store_stat(store, referrer, (const char *const *)&uri, 1, error) : NULL;

    g_autoptr(GArray) links = g_array_new(false, false, sizeof(Link));
    g_array_set_clear_func(links, link_clear);
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    Join join = {.unit = unit, .links = links, .keys = keys};
    ScanTap tap = {add_column, put_row, &join};
    return found && link_columns(&join, json_object_get(parquet, "columns"), error) &&
           scan_another(scan, &format_lake_parquet, found->pdata[0], &tap, error) &&
           check_links(&join, uri, error);
}
