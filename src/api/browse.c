/* browse.c - the library calls that list a catalog's tables, their columns, and its file tree. */
#include "api/handle.h"
#include "api/result.h"

#include <sys/stat.h>

#define NEW_RESULT(...)                            \
    result_new((const char *const[]){__VA_ARGS__}, \
               G_N_ELEMENTS(((const char *const[]){__VA_ARGS__})))

typedef Result *(*Lister)(ReadTxn *txn, const char *name, GError **error);

static int export(Lister list, RowfsCatalog *catalog, const char *name,
                  struct ArrowArrayStream *out, RowfsError *error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(ReadTxn) txn = read_txn_begin(catalog, &failure);
    Result *result = txn ? list(txn, name, &failure) : NULL;
    if (result)
        result_export(result, out);
    return report(failure, error);
}

static Result *list_tables(ReadTxn *txn, const char *, GError **error)
{
    g_autoptr(GPtrArray) tables = table_list(txn->session->catalog, error);
    Result *result = tables ? NEW_RESULT("name", "rows") : NULL;
    for (guint i = 0; tables && i < tables->len; i++) {
        const Table *table = tables->pdata[i];
        result_add_row(
            result, (Value[]){text_or_null(table->name), value_integer((int64_t)table->row_count)});
    }
    return result;
}

int rowfs_tables(RowfsCatalog *catalog, struct ArrowArrayStream *out, RowfsError *error)
{
    return export(list_tables, catalog, NULL, out, error);
}

static Result *list_columns(ReadTxn *txn, const char *name, GError **error)
{
    const Table *table = read_txn_table(txn, name, error);
    Result *result = table ? NEW_RESULT("name", "has_blobs", "is_list") : NULL;
    for (guint i = 0; table && i < table->columns->len; i++) {
        const Column *column = &g_array_index(table->columns, Column, i);
        result_add_row(result,
                       (Value[]){text_or_null(column->name), value_integer(column->has_files),
                                 value_integer(column->type == COLUMN_BLOB_LIST)});
    }
    return result;
}

int rowfs_columns(RowfsCatalog *catalog, const char *table, struct ArrowArrayStream *out,
                  RowfsError *error)
{
    return export(list_columns, catalog, table, out, error);
}

static Result *entries_new(void)
{
    return NEW_RESULT("name", "mode", "size", "mtime");
}

static bool add_entry(void *result, const char *name, const Entry *entry)
{
    result_add_row(result,
                   (Value[]){text_or_null(name), value_integer(entry->mode),
                             value_integer((int64_t)entry->size), value_integer(entry->mtime)});
    return true;
}

static Result *list_path(ReadTxn *txn, const char *path, GError **error)
{
    Entry entry;
    if (!tree_resolve(txn->session->catalog, TREE_ROOT, path, &entry, error))
        return NULL;
    Result *result = entries_new();
    add_entry(result, path, &entry);
    return result;
}

int rowfs_stat(RowfsCatalog *catalog, const char *path, struct ArrowArrayStream *out,
               RowfsError *error)
{
    return export(list_path, catalog, path, out, error);
}

static Result *list_directory(ReadTxn *txn, const char *path, GError **error)
{
    Catalog *catalog = txn->session->catalog;
    g_autoptr(Result) result = entries_new();
    Entry entry;
    return tree_resolve(catalog, TREE_ROOT, path, &entry, error) &&
                   (S_ISDIR(entry.mode) || fail(error, ERROR_USAGE, "%s: not a directory", path)) &&
                   tree_list(catalog, entry.id, 0, add_entry, result, error)
               ? g_steal_pointer(&result)
               : NULL;
}

int rowfs_list(RowfsCatalog *catalog, const char *directory, struct ArrowArrayStream *out,
               RowfsError *error)
{
    return export(list_directory, catalog, directory, out, error);
}
