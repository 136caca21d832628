/* tally.h - last_insert_rowid(), changes() and total_changes(), of the user's statements. SQLite's
 * own would count the catalog's records, and start again with each commit's connection. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

typedef struct {
    int64_t last_row; /* -1 before the first insert, since 0 is a row */
    int64_t changes, total_changes;
} Tally;

#define TALLY_INIT {.last_row = -1}

/* `tally` must last for as long as statements call the functions. */
void tally_register(sqlite3 *db, Tally *tally);
