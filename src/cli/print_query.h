/* print_query.h - SQL whose rows are printed: what `sql`, `log` and `changes` share. */
#pragma once

#include "cli/cli.h"
#include "sql/engine.h"

typedef struct {
    char *path;
    OutputFormat format;
    Engine *engine;
} Querier;

/* `argument` is as for locate_for_reading(). Of `options`, only `at`, `reader` and `display` count.
 */
Querier *querier_new(const char *argument, EngineOptions options, OutputFormat format,
                     GError **error);

void querier_free(Querier *querier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Querier, querier_free)
