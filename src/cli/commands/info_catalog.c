/* info_catalog.c - the report of `rowfs info` on a whole catalog. */
#include "base/uri_root.h"
#include "catalog/provenance/object_info.h"
#include "catalog/tree/tree_spec.h"
#include "cli/commands/info.h"

/* One set of columns serves every kind of row, so that the report is one CSV file too. */
enum {
    KIND,
    NAME,
    COUNT,
    BYTES,
    DETAIL,
    FIELD_COUNT
};

static const char *const headings[FIELD_COUNT] = {"kind", "name", "count", "bytes", "detail"};

static char *describe_type(const Column *column)
{
    static const char *const names[] = {
        [COLUMN_ANY] = "any",   [COLUMN_INTEGER] = "integer", [COLUMN_REAL] = "real",
        [COLUMN_TEXT] = "text", [COLUMN_BLOB] = "blob",       [COLUMN_BLOB_LIST] = "list of blobs",
    };
    if (column->type == COLUMN_VECTOR)
        return g_strdup_printf("vector(%u)", column->width);
    if (column->holds != HOLDS_ANY)
        return g_strdup(column->holds == HOLDS_VIEWS ? "blob_view" : "blob_ref");
    return g_strdup(names[column->type]);
}

static void print_column(Printer *printer, const Table *table, const Column *column)
{
    g_autofree char *name = g_strconcat(table->name, ".", column->name, NULL);
    g_autofree char *type = describe_type(column);
    Value row[FIELD_COUNT] = {text_or_null("column"), text_or_null(name),
                              [DETAIL] = text_or_null(type)};
    if (column->has_files) {
        row[COUNT] = value_integer((int64_t)column->blob_count);
        row[BYTES] = value_integer((int64_t)column->blob_bytes);
    }
    printer_add_row(printer, row);
}

static void print_total(Printer *printer, const char *kind, const char *name, uint64_t count,
                        uint64_t bytes)
{
    printer_add_row(printer, (Value[FIELD_COUNT]){text_or_null(kind), text_or_null(name),
                                                  value_integer((int64_t)count),
                                                  value_integer((int64_t)bytes)});
}

static void print_table(Printer *printer, const Table *table)
{
    const Column *columns = (const Column *)table->columns->data;
    uint64_t bytes = 0;
    for (unsigned i = 0; i < table->columns->len; i++)
        bytes += columns[i].blob_bytes;
    print_total(printer, "table", table->name, table->row_count, bytes);
    for (unsigned i = 0; i < table->columns->len; i++)
        print_column(printer, table, &columns[i]);
}

/* The totals for one directory, or for one host or bucket. */
typedef struct {
    uint64_t objects, bytes;
} Location;

static char *location_of(const char *uri)
{
    return uri_is_local(uri) ? g_path_get_dirname(uri) : g_strndup(uri, uri_root_length(uri));
}

static void count_object(void *locations, const char *uri, uint64_t size)
{
    g_autofree char *name = location_of(uri);
    Location *location = g_tree_lookup(locations, name);
    if (!location) {
        location = g_new0(Location, 1);
        g_tree_insert(locations, g_steal_pointer(&name), location);
    }
    location->objects++;
    location->bytes += size;
}

static gboolean print_location(void *name, void *value, void *printer)
{
    const Location *location = value;
    print_total(printer, uri_is_local(name) ? "directory" : "host", name, location->objects,
                location->bytes);
    return false;
}

static int compare_names(const void *a, const void *b, void *)
{
    return strcmp(a, b);
}

bool print_catalog_info(Catalog *catalog, OutputFormat format, GError **error)
{
    g_autoptr(GPtrArray) tables = table_list(catalog, error);
    g_autoptr(GPtrArray) specs = tables ? tree_spec_list(catalog, error) : NULL;
    g_autoptr(GTree) locations = g_tree_new_full(compare_names, NULL, g_free, g_free);
    if (!specs || !catalog_each_object(catalog, count_object, locations, error))
        return false;

    Printer *printer = printer_new(format, headings, FIELD_COUNT);
    for (unsigned i = 0; i < tables->len; i++)
        print_table(printer, tables->pdata[i]);
    for (unsigned i = 0; i < specs->len; i++) {
        const TreeSpec *spec = specs->pdata[i];
        if (spec->query)
            printer_add_row(printer,
                            (Value[FIELD_COUNT]){text_or_null("folder"), text_or_null(spec->name),
                                                 [DETAIL] = text_or_null(spec->query)});
    }
    g_tree_foreach(locations, print_location, printer);
    return printer_finish(printer, error);
}
