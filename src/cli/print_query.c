#include "cli/print_query.h"

#include "cli/open_catalog.h"

static bool print_rows(void *data, Rows *rows, GError **error)
{
    /* A statement that fails at once gets no heading. */
    const Querier *querier = data;
    const Value *row = NULL;
    if (!rows_next(rows, &row, error))
        return false;
    if (rows_column_count(rows) == 0)
        return true;

    Printer *printer = printer_new(querier->format, rows_columns(rows), rows_column_count(rows));
    bool stepped = true;
    while (stepped && row && printer_add_row(printer, row))
        stepped = rows_next(rows, &row, error);
    return printer_finish(printer, stepped ? error : NULL) && stepped;
}

Querier *querier_new(const char *argument, EngineOptions options, OutputFormat format,
                     GError **error)
{
    char *path = locate_for_reading(argument, options.reader, NULL, error);
    if (!path)
        return NULL;
    Querier *querier = g_new(Querier, 1);
    options.path = path;
    options.show = print_rows;
    options.data = querier;
    *querier = (Querier){path, format, engine_new(&options)};
    return querier;
}

void querier_free(Querier *querier)
{
    engine_free(querier->engine);
    g_free(querier->path);
    g_free(querier);
}
