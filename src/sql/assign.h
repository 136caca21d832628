/* assign.h - turns the SQL values of one row into what its columns store: it applies their types,
 * and copies bytes into packs. Threads: one at a time. */
#pragma once

#include "sql/access.h"
#include "write/edit.h"

typedef struct Assigner Assigner;

/* Borrows both. */
Assigner *assigner_new(Access *access, const Table *table);
void assigner_free(Assigner *assigner);

/* The row being made, with one Assignment a column. It lasts until assigner_reset(). */
const Assignment *assigner_row(const Assigner *assigner);

/* Takes the ordinary values, so that the key is known before any bytes are copied. `values` has one
 * for each column, or NULL if it is not given. */
bool assigner_take_plain(Assigner *assigner, sqlite3_value **values, GError **error);

bool assigner_take_blobs(Assigner *assigner, sqlite3_value **values, GError **error);

/* The first column that is given as null and may not be; or NULL. */
const Column *assigner_find_missing(const Assigner *assigner, sqlite3_value **values);

void assigner_reset(Assigner *assigner);
