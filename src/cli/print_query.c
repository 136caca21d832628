#include "cli/print_query.h"

#include "cli/open_catalog.h"

static bool print_rows(void *data, Rows *rows, GError **error)
{
    /* The first row is read before the heading is printed, so that an early error prints none. */
    const QueryPrinter *query = data;
    const Value *row = NULL;
    if (!rows_next(rows, &row, error))
        return false;
    if (rows_column_count(rows) == 0)
        return true;

    Printer *printer = printer_new(query->format, rows_columns(rows), rows_column_count(rows));
    bool stepped = true;
    while (stepped && row && printer_add_row(printer, row))
        stepped = rows_next(rows, &row, error);
    return printer_finish(printer, stepped ? error : NULL) && stepped;
}

QueryPrinter *query_printer_new(const char *argument, EngineOptions options, OutputFormat format,
                                GError **error)
{
    char *path = locate_for_reading(argument, options.reader, NULL, error);
    if (!path)
        return NULL;
    QueryPrinter *query = g_new(QueryPrinter, 1);
    options.path = path;
    options.show = print_rows;
    options.data = query;
    *query = (QueryPrinter){path, format, engine_new(&options)};
    return query;
}

void query_printer_free(QueryPrinter *query)
{
    engine_free(query->engine);
    g_free(query->path);
    g_free(query);
}
