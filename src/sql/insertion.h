/* insertion.h - inserts the rows of an Arrow stream. They go through an INSERT, so that types,
 * keys and constraints mean what they do in SQL. Threads: as the Writer. */
#pragma once

#include "import/arrow/arrow_rows.h"
#include "sql/access.h"

typedef struct {
    const char *table;
    ArrowRows *rows;
    bool creates;    /* the table is made from the rows' columns, and must not exist */
    const char *key; /* of a new table; may be NULL */
} Insertion;

bool insertion_create_table(const Insertion *insertion, Writer *writer, GError **error);

/* `writable` is from writable_open(). */
bool insertion_run(const Insertion *insertion, sqlite3 *writable, Access *access, GError **error);
