/* classes.h - class labels, whose numbers have names. A label column `label` keeps the names of its
 * classes in the catalog, and the column `label_name` shows them. Threads: one at a time. */
#pragma once

#include "write/columns.h"
#include "write/row.h"

/* What a name column shows for a value of its label: text, or null for a number that has no name.
 * For the JSON of a list or map of labels it is the same JSON with names, in the label's buffer. */
Value classes_name(TableColumn *label, const Value *value);

/* Appends `given` to an array of Column, with a name column after each label that lacks one. A
 * label is a column that has class names, here or in the table. The added ones have `is_class_name`
 * set, and their names lie in `names`. */
void classes_add_name_columns(const ColumnSet *columns, const Column *given, size_t count,
                              GArray *all, GStringChunk *names);

/* Stores the class names that `all` bring, where `places` are from column_set_match(), and names
 * the rows that the table has already. `source` is what brings them, for messages. It fails if rows
 * that stay in the table have other names for the same numbers. */
bool classes_store(ColumnSet *columns, const GArray *all, const guint *places, const char *source,
                   GError **error);

/* For rows that are inserted: fails if their class names contradict those of the stored column. */
bool classes_check(const Column *stored, const Column *given, GError **error);
