/* unify.h - makes one column with one meaning of what a table's shards each declare in their own
 * way, in whichever order they come. docs/parquet.md has the rules. Threads: one at a time. */
#pragma once

#include "write/writer.h"

typedef struct Unifier Unifier;

/* Borrows `table`. */
Unifier *unifier_new(TableWriter *table);
void unifier_free(Unifier *unifier);

/* Changes `input` to the columns that the converted rows will have, and gives the table those that
 * it lacks. They are good until the next call. */
bool unifier_declare(Unifier *unifier, InputSpec *input, GError **error);

/* Points `row` to one that suits the table's columns, and is good until the next call. Where no
 * conversion can suit a column, it changes that column's type and its stored values. */
bool unifier_convert(Unifier *unifier, const Row **row, GError **error);
