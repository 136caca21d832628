/* printer.h - rows of named values on standard output, as a table, CSV or JSON Lines.
 * Threads: one at a time. */
#pragma once

#include "write/row.h"

typedef enum {
    OUTPUT_TABLE,
    OUTPUT_CSV,
    OUTPUT_JSON,
    OUTPUT_PROMETHEUS, /* not for a Printer */
} OutputFormat;

typedef struct Printer Printer;

Printer *printer_new(OutputFormat format, const char *const *columns, size_t count);

/* False once standard output has failed, so that a long job may stop; printer_finish() says why. */
bool printer_add_row(Printer *printer, const Value *values);

/* Prints what is held back, and frees the printer. Fails if standard output did. */
bool printer_finish(Printer *printer, GError **error);

/* Prints a single row. As a table, that is a line for each value. */
bool print_record(OutputFormat format, const char *const *columns, const Value *values,
                  size_t count, GError **error);

/* Fails if anything that was written to standard output did not arrive. */
bool flush_output(GError **error);
