/* rows.c - rows in and out: SQL, and tables from Arrow streams. */
#include "api/handle.h"
#include "api/result.h"
#include "catalog/tree/tree_spec.h"
#include "sql/engine.h"

#include <string.h>

static_assert((int)ROWFS_INTEGER == VALUE_INTEGER && (int)ROWFS_REAL == VALUE_REAL &&
              (int)ROWFS_TEXT == VALUE_TEXT && (int)ROWFS_BYTES == VALUE_BYTES);

struct SqlRunner {
    Engine *engine;
    Result *result; /* of the script's last query */
};

void sql_runner_free(SqlRunner *runner)
{
    engine_free(runner->engine);
    g_clear_pointer(&runner->result, result_free);
    g_free(runner);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SqlRunner, sql_runner_free)

static bool gather_rows(void *data, Rows *rows, GError **error)
{
    SqlRunner *runner = data;
    g_clear_pointer(&runner->result, result_free);
    runner->result = result_new(rows_columns(rows), rows_column_count(rows));
    for (size_t i = 0; i < rows_column_count(rows); i++)
        result_set_width(runner->result, i, rows_vector_width(rows, i));
    const Value *row;
    while (rows_next(rows, &row, error)) {
        if (!row)
            return result_check(runner->result, error);
        result_add_row(runner->result, row);
    }
    return false;
}

/* To open and verify the catalog takes far longer than a small query. */
static SqlRunner *take_runner(RowfsCatalog *handle, GError **error)
{
    g_autoptr(Lock) held = lock(&handle->mutex);
    if (!handle_check_file(handle, error))
        return NULL;
    if (handle->runner)
        return g_steal_pointer(&handle->runner);
    SqlRunner *runner = g_new0(SqlRunner, 1);
    runner->engine = engine_new(&(EngineOptions){
        .path = handle->path,
        .at = handle->at,
        .shared_reader = registration_reader(handle->registration),
        .display = SHOW_LISTS,
        .show = gather_rows,
        .data = runner,
    });
    return runner;
}

static void keep_runner(RowfsCatalog *handle, SqlRunner **runner)
{
    g_autoptr(Lock) held = lock(&handle->mutex);
    if (!handle->runner)
        handle->runner = g_steal_pointer(runner);
}

static Result *run_sql(RowfsCatalog *handle, const char *sql, Parameters parameters, GError **error)
{
    g_autoptr(Call) call = call_begin(error);
    g_autoptr(SqlRunner) runner = call ? take_runner(handle, error) : NULL;
    if (!runner)
        return NULL;
    engine_set_parameters(runner->engine, parameters);
    if (!engine_run(runner->engine, sql, error) || !engine_finish(runner->engine, error)) {
        if (g_file_test(handle->path, G_FILE_TEST_EXISTS))
            error_blame_caller(error);
        return NULL;
    }
    Result *result = runner->result ? g_steal_pointer(&runner->result) : result_new(NULL, 0);
    /* What a pragma sets must not reach later calls. */
    if (!strcasestr(sql, "pragma"))
        keep_runner(handle, &runner);
    return result;
}

int rowfs_sql(RowfsCatalog *catalog, const char *sql, const RowfsParameter *parameters,
              size_t count, struct ArrowArrayStream *out, RowfsError *error)
{
    g_autoptr(GError) failure = NULL;
    g_autofree Parameter *given = g_new(Parameter, count);
    for (size_t i = 0; i < count; i++) {
        const RowfsParameter *one = &parameters[i];
        if ((unsigned)one->type > ROWFS_BYTES && !failure)
            fail(&failure, ERROR_USAGE, "parameter %zu: %d is no type", i + 1, one->type);
        given[i] = (Parameter){one->name,
                               {(ValueType)one->type, one->integer, one->real,
                                one->size ? one->bytes : "", one->size}};
    }
    g_autoptr(Result) result =
        failure ? NULL : run_sql(catalog, sql, (Parameters){given, count}, &failure);
    if (result && out)
        result_export(g_steal_pointer(&result), out);
    return report(failure, error);
}

static bool can_write(RowfsCatalog *handle, GError **error)
{
    g_autoptr(Call) call = call_begin(error);
    g_autoptr(Lock) held = call ? lock(&handle->mutex) : NULL;
    return held && handle_check_file(handle, error);
}

/* If there is none, the insertion says why. */
static Table *peek_at_table(RowfsCatalog *handle, const char *name, bool *has_ext)
{
    g_autoptr(GError) ignored = NULL;
    g_autoptr(ReadTxn) txn = read_txn_begin(handle, &ignored);
    Table *table = txn ? table_get(txn->session->catalog, name, &ignored) : NULL;
    g_autoptr(TreeSpec) spec =
        table ? tree_spec_open(txn->session->catalog, name, false, &ignored) : NULL;
    *has_ext = spec && spec->ext;
    return table;
}

/* The stream runs the program's code, which may itself call the library or fork. So this is no
 * Call, and it has a reader of its own, which fetches no blobs and thus leaves the cache alone. */
static bool write_rows(RowfsCatalog *handle, Insertion insertion, struct ArrowArrayStream *stream,
                       GError **error)
{
    if (!can_write(handle, error))
        return false;
    bool has_ext = false;
    g_autoptr(Table) table =
        insertion.creates ? NULL : peek_at_table(handle, insertion.table, &has_ext);

    /* A loader that forks its workers does so for the first batch, which this takes. */
    g_autoptr(Reader) reader = reader_new(registration_options(handle->registration));
    g_autoptr(ArrowRows) rows = arrow_rows_new(
        stream, &(RowOptions){{table}, reader_store(reader), .has_ext = has_ext}, error);
    if (!rows)
        return false;

    process_begin_unguarded();
    Engine *engine = engine_new(
        &(EngineOptions){.path = handle->path, .at = handle->at, .shared_reader = reader});
    insertion.rows = rows;
    bool is_written = engine_insert(engine, &insertion, error);
    engine_free(engine);
    process_end_unguarded();
    return is_written;
}

int rowfs_create_table(RowfsCatalog *catalog, const char *table, const char *key,
                       struct ArrowArrayStream *rows, RowfsError *error)
{
    g_autoptr(GError) failure = NULL;
    write_rows(catalog, (Insertion){table, .creates = true, .key = key}, rows, &failure);
    return report(failure, error);
}

int rowfs_append(RowfsCatalog *catalog, const char *table, struct ArrowArrayStream *rows,
                 RowfsError *error)
{
    g_autoptr(GError) failure = NULL;
    write_rows(catalog, (Insertion){table}, rows, &failure);
    return report(failure, error);
}
