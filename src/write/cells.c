/* Turns a Row into the arguments of the statements that test, compare and insert it. */
#include "write/cells.h"

#include "catalog/db/bulk_insert.h"
#include "catalog/sql/operand.h"
#include "write/condition.h"
#include "write/value_handles.h"

#include <inttypes.h>
#include <math.h>

/* The arguments that come before the values. */
enum {
    ARG_ID,
    ARG_FIRST_INPUT,
    ARG_IDENTITY,
    ARG_VALUES,
};

/* A column of the input that has files. */
typedef struct {
    size_t index; /* in a Row */
    guint place;  /* in the table */
    bool is_list;
    GString *text; /* a temporary handle, or a list's JSON */
} FileColumn;

struct Cells {
    ColumnSet *columns;
    GArray *places; /* of guint, by index in a Row */
    GArray *files;  /* of FileColumn, the main column first */
    GArray *types;  /* of ColumnType, as the input declares them, by index in a Row */
    Condition *condition;
    const Row *row;
    StoredBlob first_blob;

    /* These hold for one revision of the columns. */
    unsigned revision;
    GArray *args;      /* the values by place, then the blobs' ids, then the end */
    GArray *blob_args; /* of guint, by place: where a column's blob is among `args` */
    BulkInsert *batch;
    char *names; /* of the stored columns that `args` stand for */
    sqlite3_stmt *select, *select_live;
};

static void file_column_clear(void *file)
{
    g_string_free(((FileColumn *)file)->text, true);
}

Cells *cells_new(ColumnSet *columns)
{
    Cells *cells = g_new0(Cells, 1);
    cells->columns = columns;
    cells->places = g_array_new(false, true, sizeof(guint));
    cells->files = g_array_new(false, true, sizeof(FileColumn));
    g_array_set_clear_func(cells->files, file_column_clear);
    cells->types = g_array_new(false, true, sizeof(ColumnType));
    cells->condition = condition_new(columns, 2 + ARG_VALUES);
    cells->args = g_array_new(true, true, sizeof(Arg));
    cells->blob_args = g_array_new(false, true, sizeof(guint));
    return cells;
}

static void drop_statements(Cells *cells)
{
    g_clear_pointer(&cells->batch, bulk_insert_free);
    g_clear_pointer(&cells->names, g_free);
    g_clear_pointer(&cells->select, sqlite3_finalize);
    g_clear_pointer(&cells->select_live, sqlite3_finalize);
}

void cells_free(Cells *cells)
{
    drop_statements(cells);
    g_array_unref(cells->places);
    g_array_unref(cells->files);
    g_array_unref(cells->types);
    g_array_unref(cells->args);
    g_array_unref(cells->blob_args);
    condition_free(cells->condition);
    g_free(cells);
}

static Arg *arg_at(const Cells *cells, guint index)
{
    return &g_array_index(cells->args, Arg, index);
}

static bool prepare(Cells *cells, GError **error)
{
    const ColumnSet *columns = cells->columns;
    if (!cells_flush(cells, error))
        return false;
    drop_statements(cells);
    cells->revision = columns->revision;

    g_autoptr(GString) names = g_string_new("id, first_input, identity");
    guint count = ARG_VALUES + columns->all->len;
    g_array_set_size(cells->blob_args, columns->all->len);
    for (guint i = 0; i < columns->all->len; i++)
        append_sql(names, ", v%lld", column_set_at(columns, i)->column.id);
    for (guint i = 0; i < columns->all->len; i++) {
        if (column_set_at(columns, i)->column.has_files) {
            append_sql(names, ", b%lld", column_set_at(columns, i)->column.id);
            g_array_index(cells->blob_args, guint, i) = count++;
        }
    }
    g_array_set_size(cells->args, count);

    g_autofree char *table = g_strdup_printf("rowfs_rows_%" PRId64, columns->table);
    g_autofree char *all = g_strconcat("added, ", names->str, NULL);
    cells->names = g_strdup(names->str);
    cells->batch = bulk_insert_new(columns->catalog, table, all);
    cells->select =
        query_compile(columns->catalog, error, "SELECT %s FROM rowfs_rows_%lld WHERE version = ?2",
                      names->str, columns->table);
    return cells->select != NULL;
}

bool cells_declare(Cells *cells, const Column *declared, size_t count, GError **error)
{
    ColumnSet *columns = cells->columns;
    guint *places = (guint *)g_array_set_size(cells->places, (guint)count)->data;
    if (!column_set_match(columns, declared, count, places, error))
        return false;

    g_array_set_size(cells->files, 0);
    g_array_set_size(cells->types, 0);
    for (size_t i = 0; i < count; i++) {
        g_array_append_val(cells->types, declared[i].type);
        if (!column_has_files(&declared[i]))
            continue;
        FileColumn file = {i, places[i], declared[i].type == COLUMN_BLOB_LIST, g_string_new(NULL)};
        bool is_main = column_set_at(columns, places[i]) == columns->main;
        g_array_insert_val(cells->files, is_main ? 0 : cells->files->len, file);
    }
    return (cells->select && cells->revision == columns->revision) || prepare(cells, error);
}

Arg arg_of_value(const Value *value)
{
    static const int types[] = {
        [VALUE_NULL] = SQLITE_NULL, [VALUE_INTEGER] = SQLITE_INTEGER, [VALUE_REAL] = SQLITE_FLOAT,
        [VALUE_TEXT] = SQLITE_TEXT, [VALUE_BYTES] = SQLITE_BLOB,
    };
    /* SQLite stores NaN as null. */
    if (value->type == VALUE_REAL && isnan(value->real))
        return arg_null();
    return (Arg){types[value->type], value->integer, value->real, value->bytes, value->size};
}

void cells_load(Cells *cells, const Row *row)
{
    g_assert(row->count <= cells->places->len);
    cells->row = row;
    cells->first_blob = (StoredBlob){};
    for (guint i = 0; i < cells->args->len; i++)
        arg_at(cells, i)->type = SQLITE_NULL;
    for (size_t i = 0; i < row->count; i++)
        *arg_at(cells, ARG_VALUES + g_array_index(cells->places, guint, i)) =
            arg_of_value(&row->values[i]);
}

bool cells_fit_types(Cells *cells, GError **error)
{
    for (size_t i = 0; i < cells->row->count; i++) {
        guint place = g_array_index(cells->places, guint, i);
        if (!column_set_fit_type(cells->columns, place, g_array_index(cells->types, ColumnType, i),
                                 cells_value(cells, place), cells->row->values[i].blob_count > 0,
                                 error))
            return false;
    }
    return true;
}

static bool find_live(Cells *cells, int64_t id, Query *query, GError **error)
{
    const ColumnSet *columns = cells->columns;
    if (!cells->select_live)
        cells->select_live = query_compile(
            columns->catalog, error,
            "SELECT %s, version FROM rowfs_rows_%lld WHERE id = ?2 AND removed IS NULL",
            cells->names, columns->table);
    if (!cells->select_live)
        return false;
    *query = query_start_prepared(columns->catalog, cells->select_live, ARGS(arg_int(id)));
    if (query_next(query))
        return true;
    query_clear(query);
    return query_ok(query, error);
}

bool cells_load_stored(Cells *cells, int64_t id, Query *stored, StoredMarks *marks, GError **error)
{
    /* A row that is not found may have a new version that still waits in the batch. */
    *marks = (StoredMarks){};
    if (!find_live(cells, id, stored, error) ||
        (stored->status == SQLITE_DONE &&
         (!cells_flush(cells, error) || !find_live(cells, id, stored, error))))
        return false;
    if (stored->status == SQLITE_DONE)
        return true;

    *marks = (StoredMarks){query_int(stored, (int)cells->args->len),
                           query_int(stored, ARG_FIRST_INPUT), query_int(stored, ARG_IDENTITY)};
    for (guint i = ARG_VALUES; i < cells->args->len; i++)
        *arg_at(cells, i) = query_arg(stored, (int)i);
    return true;
}

bool cells_replace(Cells *cells, const Query *stored, guint place, const Value *value)
{
    Arg *arg = arg_at(cells, ARG_VALUES + place);
    *arg = arg_of_value(value);
    return !query_equals(stored, (int)(ARG_VALUES + place), arg);
}

const Arg *cells_value(const Cells *cells, guint place)
{
    return arg_at(cells, ARG_VALUES + place);
}

StoredBlob cells_first_blob(const Cells *cells)
{
    return cells->first_blob;
}

static bool has_blobs(const Cells *cells, const FileColumn *file)
{
    return file->index < cells->row->count && cells->row->values[file->index].blob_count > 0;
}

/* Its blobs have no handles yet, so they get temporary ones, or null again unless `is_shown`. */
static void show_blobs(Cells *cells, bool is_shown)
{
    for (guint i = 0; i < cells->files->len; i++) {
        const FileColumn *file = &g_array_index(cells->files, FileColumn, i);
        if (!has_blobs(cells, file) || cells->row->values[file->index].type != VALUE_NULL)
            continue;
        const Value *value = &cells->row->values[file->index];
        g_autofree char *handles =
            is_shown ? value_to_handles(cells->columns->catalog, value, file->is_list) : NULL;
        *arg_at(cells, ARG_VALUES + file->place) =
            arg_text(handles ? g_string_assign(file->text, handles)->str : NULL);
    }
}

static bool run_filter(Cells *cells, sqlite3_stmt *filter, bool *met, GError **error)
{
    Catalog *catalog = cells->columns->catalog;
    show_blobs(cells, true);
    g_auto(Query) query = query_start_prepared(catalog, filter, arg_at(cells, 0));
    *met = query_next(&query);
    show_blobs(cells, false);
    operand_forget_handles(catalog);
    return query_ok(&query, error);
}

bool cells_meet(Cells *cells, const char *where, int64_t id, const char *source, bool *met,
                GError **error)
{
    *arg_at(cells, ARG_ID) = arg_int(id);
    *arg_at(cells, ARG_FIRST_INPUT) = arg_text(source);
    sqlite3_stmt *filter = condition_prepare(cells->condition, where, error);
    if (filter && run_filter(cells, filter, met, error))
        return true;
    g_prefix_error(error, "--where '%s': ", where);
    return false;
}

bool cells_check_conditions(const Cells *cells, GError **error)
{
    return condition_check_columns(cells->condition, error);
}

static bool put_files(Cells *cells, BlobWriter *blobs, const FileColumn *file, const Value *value,
                      GError **error)
{
    TableColumn *column = column_set_at(cells->columns, file->place);
    if (value->blob_count == 0 && (file->is_list || value->type == VALUE_NULL))
        return true;
    if (file->is_list) {
        bool stored = blob_writer_put_list(blobs, column, value, file->text, error);
        *arg_at(cells, ARG_VALUES + file->place) = arg_text(file->text->str);
        return stored;
    }
    StoredBlob blob;
    if (!blob_writer_put(blobs, column, value, &blob, error))
        return false;
    *arg_at(cells, g_array_index(cells->blob_args, guint, file->place)) = arg_int(blob.id);
    if (!cells->first_blob.id)
        cells->first_blob = blob;
    return true;
}

bool cells_put_blobs(Cells *cells, BlobWriter *blobs, GError **error)
{
    for (guint i = 0; i < cells->files->len; i++) {
        const FileColumn *file = &g_array_index(cells->files, FileColumn, i);
        if (file->index < cells->row->count &&
            !put_files(cells, blobs, file, &cells->row->values[file->index], error))
            return false;
    }
    return true;
}

bool cells_equal(Cells *cells, int64_t version, bool *equal, GError **error)
{
    g_auto(Query) query =
        query_start_prepared(cells->columns->catalog, cells->select, ARGS(arg_int(version)));
    *equal = query_next(&query);
    for (guint i = ARG_VALUES; *equal && i < cells->args->len; i++)
        *equal = query_equals(&query, (int)i, arg_at(cells, i));
    return query_ok(&query, error);
}

bool cells_insert(Cells *cells, int64_t id, int64_t first_input, int64_t identity, bool *repeated,
                  GError **error)
{
    *arg_at(cells, ARG_ID) = arg_int(id);
    *arg_at(cells, ARG_FIRST_INPUT) = arg_int(first_input);
    *arg_at(cells, ARG_IDENTITY) = arg_int(identity);
    if (!repeated)
        return bulk_insert_add(cells->batch, arg_at(cells, 0), error);
    g_auto(Query) query = bulk_insert_now(cells->batch, arg_at(cells, 0));
    *repeated = query.status == SQLITE_CONSTRAINT;
    return *repeated || query_ok(&query, error);
}

bool cells_flush(Cells *cells, GError **error)
{
    return !cells->batch || bulk_insert_flush(cells->batch, error);
}
