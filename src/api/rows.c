/* rows.c - rows in and out: SQL, and tables from Arrow streams. */
#include "api/handle.h"
#include "api/result.h"
#include "sql/engine.h"

G_STATIC_ASSERT((int)ROWFS_INTEGER == VALUE_INTEGER && (int)ROWFS_REAL == VALUE_REAL &&
                (int)ROWFS_TEXT == VALUE_TEXT && (int)ROWFS_BYTES == VALUE_BYTES);

static bool gather_rows(void *data, Rows *rows, GError **error)
{
    Result **result = data;
    g_clear_pointer(result, result_free);
    *result = result_new(rows_columns(rows), rows_column_count(rows));
    for (size_t i = 0; i < rows_column_count(rows); i++)
        result_set_width(*result, i, rows_vector_width(rows, i));
    const Value *row;
    while (rows_next(rows, &row, error)) {
        if (!row)
            return true;
        result_add_row(*result, row);
    }
    return false;
}

static bool run_sql(RowfsCatalog *handle, const char *sql, Parameters parameters, Result **result,
                    GError **error)
{
    g_autoptr(Call) call = call_begin(error);
    if (!call)
        return false;
    g_autoptr(Engine) engine = engine_new(&(EngineOptions){
        .path = handle->path,
        .at = handle->at,
        .lent_reader = member_reader(handle->member),
        .parameters = parameters,
        .display = SHOW_HANDLE,
        .show = gather_rows,
        .data = (void *)result,
    });
    if (engine_run(engine, sql, error))
        return engine_finish(engine, error);
    if (g_file_test(handle->path, G_FILE_TEST_EXISTS))
        error_blame_caller(error);
    return false;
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
    g_autoptr(Result) result = result_new(NULL, 0);
    if (!failure && run_sql(catalog, sql, (Parameters){given, count}, &result, &failure) && out)
        result_export(g_steal_pointer(&result), out);
    return report(failure, error);
}

/* The stream runs the program's code, which may itself call the library or fork. So this is no
 * Call, and it has a reader of its own, which fetches no blobs and thus leaves the cache alone. */
static bool write_rows(RowfsCatalog *handle, Insertion insertion, struct ArrowArrayStream *stream,
                       GError **error)
{
    Call *call = call_begin(error);
    if (!call)
        return false;
    call_end(call);

    /* A loader that forks its workers does so for the first batch, which this takes. */
    g_autoptr(Reader) reader = reader_new(member_options(handle->member));
    g_autoptr(ArrowRows) rows = arrow_rows_new(stream, &(ArrowSource){reader_store(reader)}, error);
    if (!rows)
        return false;

    process_begin_unguarded();
    Engine *engine =
        engine_new(&(EngineOptions){.path = handle->path, .at = handle->at, .lent_reader = reader});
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
