/* fragment.h - turns the rows that a connector gives for one unit into those of a scan.
 * Threads: those of the scan. */
#pragma once

#include "import/lake/connector.h"
#include "import/scan/scan.h"

/* References are resolved, and judged, as those of `referrer`. */
bool unit_scan(Scan *scan, Connector *connector, uint64_t number, const char *referrer,
               GError **error);

/* The rest is for placed.c. */

typedef struct Unit Unit;

typedef struct {
    Value *values;       /* NULL after the last row. They may be changed until it is put */
    int64_t parquet_row; /* negative: none */
} UnitRow;

/* The next row that has not been put. */
const UnitRow *unit_row(const Unit *unit);

/* Puts that row, and moves on. */
bool unit_put_row(Unit *unit, GError **error);

/* A column's index among a row's values. */
bool unit_find_column(const Unit *unit, const char *name, size_t *index, GError **error);

/* Scans the Parquet file that `parquet` describes, and meanwhile puts the unit's rows up to the
 * last that has blobs in it. */
bool unit_put_placed_rows(Unit *unit, Scan *scan, const char *referrer, json_t *parquet,
                          GError **error);
