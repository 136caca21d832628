/* find.c - the library calls that look up blobs by row id or path, and that plan their reads. */
#include "api/found_blobs.h"

#include "base/shared.h"
#include "catalog/tree/names.h"

#include <inttypes.h>

/* The blob column that a caller named. For a list or map, `key` selects one blob of each row. */
typedef struct {
    const Table *table;
    const Column *column;
    const char *key;
} Target;

static void report_no_blobs(const Table *table, const char *name, GError **error)
{
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < table->columns->len; i++)
        if (g_array_index(table->columns, Column, i).has_files)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "",
                                   g_array_index(table->columns, Column, i).name);
    fail(error, ERROR_USAGE, "%s: '%s' is not a blob column; it has %s", table->name, name,
         names->len ? names->str : "none");
}

static bool find_target(ReadTxn *txn, const char *table_name, const char *name, Target *target,
                        GError **error)
{
    const Table *table = read_txn_table(txn, table_name, error);
    *target = (Target){table};
    for (guint i = 0; table && i < table->columns->len; i++) {
        const Column *column = &g_array_index(table->columns, Column, i);
        size_t length = strlen(column->name);
        bool is_list = column->type == COLUMN_BLOB_LIST;
        if (!column->has_files || g_ascii_strncasecmp(name, column->name, length) != 0)
            continue;
        if (name[length] == '\0') {
            *target = (Target){table, column};
            return !is_list ||
                   fail(error, ERROR_USAGE, "%s.%s: has several blobs a row; name one, as in %s.0",
                        table->name, column->name, column->name);
        }
        if (is_list && name[length] == '.' && (!target->key || name + length >= target->key))
            *target = (Target){table, column, name + length + 1};
    }
    if (table && !target->column)
        report_no_blobs(table, name, error);
    return target->column != NULL;
}

static RowfsBlobs *blobs_new(ReadTxn *txn, size_t count)
{
    RowfsBlobs *blobs = g_malloc0(sizeof *blobs + count * sizeof(Blob));
    blobs->handle = shared_ref(txn);
    blobs->hold = catalog_pool_hold(txn->session->pool);
    blobs->count = count;
    return blobs;
}

char *blobs_name(const RowfsBlobs *blobs, size_t index)
{
    return blobs->rows ? g_strdup_printf("%s row %" PRId64, blobs->column, blobs->rows[index])
                       : g_strdup_printf("file %zu", index);
}

void rowfs_blobs_free(RowfsBlobs *blobs)
{
    if (!blobs)
        return;
    for (size_t i = 0; i < blobs->count; i++)
        blob_clear(&blobs->blobs[i]);
    hold_unref(blobs->hold);
    rowfs_close(blobs->handle);
    g_free(blobs->column);
    g_free(blobs->rows);
    g_free(blobs);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RowfsBlobs, rowfs_blobs_free)

static RowfsBlobs *find_rows(ReadTxn *txn, const Target *target, const int64_t *rows, size_t count,
                             GError **error)
{
    g_autoptr(RowfsBlobs) blobs = blobs_new(txn, count);
    blobs->column = g_strconcat(target->table->name, ".", target->column->name, NULL);
    blobs->rows = g_memdup2(rows, count * sizeof *rows);
    return blob_find(txn->session->catalog, target->table, target->column, target->key, rows, count,
                     blobs->blobs, error)
               ? g_steal_pointer(&blobs)
               : NULL;
}

RowfsBlobs *rowfs_find(RowfsCatalog *catalog, const char *table, const char *column,
                       const int64_t *rows, size_t count, RowfsError *error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(ReadTxn) txn = read_txn_begin(catalog, &failure);
    Target target;
    RowfsBlobs *blobs = txn && find_target(txn, table, column, &target, &failure)
                            ? find_rows(txn, &target, rows, count, &failure)
                            : NULL;
    report(failure, error);
    return blobs;
}

static RowfsBlobs *find_files(ReadTxn *txn, const char *const *paths, size_t count, GError **error)
{
    g_autoptr(GArray) files = session_find_files(txn->session, paths, count, error);
    if (!files)
        return NULL;
    g_autoptr(RowfsBlobs) blobs = blobs_new(txn, count);
    for (size_t i = 0; i < count; i++)
        if (!blob_get(txn->session->catalog, g_array_index(files, Entry, i).blob, &blobs->blobs[i],
                      error))
            return NULL;
    return g_steal_pointer(&blobs);
}

RowfsBlobs *rowfs_find_files(RowfsCatalog *catalog, const char *const *paths, size_t count,
                             RowfsError *error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(ReadTxn) txn = read_txn_begin(catalog, &failure);
    RowfsBlobs *blobs = txn ? find_files(txn, paths, count, &failure) : NULL;
    report(failure, error);
    return blobs;
}

/* A plan lists paths, so each row is turned into the path of its blob below .rowfs/rows. */
static bool plan_rows(ReadTxn *txn, const char *name, const Target *target, const int64_t *rows,
                      size_t count, GError **error)
{
    g_autofree char *path = g_strconcat(TREE_HIDDEN_NAME "/rows/", target->table->name, NULL);
    BlobReader *blobs = session_blobs(txn->session, GUESSING_DEFAULT, error);
    Entry directory;
    if (!blobs || !tree_resolve(txn->session->catalog, TREE_ROOT, path, &directory, error))
        return false;

    g_autoptr(GString) label = g_string_new(NULL);
    name_append_label(label, target->column->name, target->key);
    g_autoptr(GString) lines = g_string_new(NULL);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(lines, "%" PRId64 "%s\n", rows[i], label->str);
    Plans *plans = blob_reader_plans(blobs);
    return plans_begin(plans, name, directory.id, error) &&
           plans_append(plans, name, lines->str, lines->len, error);
}

int rowfs_plan(RowfsCatalog *catalog, const char *name, const char *table, const char *column,
               const int64_t *rows, size_t count, RowfsError *error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(ReadTxn) txn = read_txn_begin(catalog, &failure);
    Target target;
    if (txn && find_target(txn, table, column, &target, &failure))
        plan_rows(txn, name ? name : "default", &target, rows, count, &failure);
    return report(failure, error);
}
