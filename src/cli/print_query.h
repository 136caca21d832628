/* print_query.h - runs SQL and prints its rows, for the commands `sql`, `log` and `changes`. */
#pragma once

#include "cli/cli.h"
#include "sql/engine.h"

typedef struct {
    char *path;
    OutputFormat format;
    Engine *engine;
} QueryPrinter;

/* `argument` is as for locate_for_reading(). This sets the `path`, `show` and `data` of
 * `options`. */
QueryPrinter *query_printer_new(const char *argument, EngineOptions options, OutputFormat format,
                                GError **error);

void query_printer_free(QueryPrinter *query);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(QueryPrinter, query_printer_free)
