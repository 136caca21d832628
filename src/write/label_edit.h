/* label_edit.h - keeps a class label and the column of its name in agreement when SQL sets either.
 * Threads: one at a time. */
#pragma once

#include "write/columns.h"
#include "write/edit.h"

/* Adds to `row` the assignments that follow from those that it has. Fails, and says what to write,
 * if they contradict each other or the other cell cannot be known. */
bool label_edit_complete(const ColumnSet *columns, const char *key, Assignment *row,
                         GError **error);

/* Whether this is the name of that label's class. */
bool label_edit_agree(TableColumn *label, const Value *number, const Value *name);

/* The number of the one class that has this name; else -1. */
int64_t label_edit_find_class(const TableColumn *label, const Value *name);

/* The index of a label's name column. False if it has none. */
bool label_edit_find_name_column(const ColumnSet *columns, const TableColumn *label, guint *index);
