/* csv_records.h - splits a CSV or TSV manifest into records of cells, from its header on.
 * Threads: those of the scan. */
#pragma once

#include "import/scan/scan.h"

typedef struct {
    uint64_t header_line;
    char separator;
    bool is_padded; /* the header has spaces around its separators, so cells lose theirs */
    bool no_quotes; /* a quote is a character like any other */
} Dialect;

/* Finds the header, which is the first line that has the URI column, and with it the separator.
 * `usual` is tried first. */
bool dialect_find(Scan *scan, char usual, Dialect *dialect, GError **error);

typedef struct {
    char *text; /* ends in NUL; the visitor may change it */
    size_t size;
} Cell;

typedef struct {
    uint64_t line; /* on which it starts */
    Cell *cells;
    size_t count;
} Record;

typedef bool (*RecordVisit)(void *data, const Record *record, GError **error);

/* Visits the header, then every record but blank lines. `bad_quote` tells whether it failed on one.
 */
bool records_visit(Scan *scan, const Dialect *dialect, RecordVisit visit, void *data,
                   bool *bad_quote, GError **error);
