/* rows.c - rows in and out: SQL, and tables from Arrow streams. */
#include "api/handle.h"
#include "api/result.h"
#include "catalog/tree/tree_spec.h"
#include "sql/engine.h"

#include <string.h>

static_assert((int)ROWFS_INTEGER == VALUE_INTEGER && (int)ROWFS_REAL == VALUE_REAL &&
              (int)ROWFS_TEXT == VALUE_TEXT && (int)ROWFS_BYTES == VALUE_BYTES);

struct Querier {
    Engine *engine;
    Result *result; /* of the script's last query */
};

void querier_free(Querier *querier)
{
    engine_free(querier->engine);
    g_clear_pointer(&querier->result, result_free);
    g_free(querier);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Querier, querier_free)

static bool gather_rows(void *data, Rows *rows, GError **error)
{
    Querier *querier = data;
    g_clear_pointer(&querier->result, result_free);
    querier->result = result_new(rows_columns(rows), rows_column_count(rows));
    for (size_t i = 0; i < rows_column_count(rows); i++)
        result_set_width(querier->result, i, rows_vector_width(rows, i));
    const Value *row;
    while (rows_next(rows, &row, error)) {
        if (!row)
            return result_check(querier->result, error);
        result_add_row(querier->result, row);
    }
    return false;
}

/* To open and verify the catalog takes far longer than a small query. */
static Querier *take_querier(RowfsCatalog *handle, GError **error)
{
    g_autoptr(Lock) held = lock(&handle->mutex);
    if (!handle_check_file(handle, error))
        return NULL;
    if (handle->querier)
        return g_steal_pointer(&handle->querier);
    Querier *querier = g_new0(Querier, 1);
    querier->engine = engine_new(&(EngineOptions){
        .path = handle->path,
        .at = handle->at,
        .shared_reader = member_reader(handle->member),
        .display = SHOW_LISTS,
        .show = gather_rows,
        .data = querier,
    });
    return querier;
}

static void keep_querier(RowfsCatalog *handle, Querier **querier)
{
    g_autoptr(Lock) held = lock(&handle->mutex);
    if (!handle->querier)
        handle->querier = g_steal_pointer(querier);
}

static Result *run_sql(RowfsCatalog *handle, const char *sql, Parameters parameters, GError **error)
{
    g_autoptr(Call) call = call_begin(error);
    g_autoptr(Querier) querier = call ? take_querier(handle, error) : NULL;
    if (!querier)
        return NULL;
    engine_set_parameters(querier->engine, parameters);
    if (!engine_run(querier->engine, sql, error) || !engine_finish(querier->engine, error)) {
        if (g_file_test(handle->path, G_FILE_TEST_EXISTS))
            error_blame_caller(error);
        return NULL;
    }
    Result *result = querier->result ? g_steal_pointer(&querier->result) : result_new(NULL, 0);
    /* What a pragma sets must not reach later calls. */
    if (!strcasestr(sql, "pragma"))
        keep_querier(handle, &querier);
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
    g_autoptr(Look) look = look_begin(handle, &ignored);
    Table *table = look ? table_get(look->session->catalog, name, &ignored) : NULL;
    g_autoptr(TreeSpec) spec =
        table ? tree_spec_open(look->session->catalog, name, false, &ignored) : NULL;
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
    g_autoptr(Reader) reader = reader_new(member_options(handle->member));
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
