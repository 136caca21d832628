/* table_input.h - where a table's rows came from: the sources that the user named, and the objects
 * that were read for each. Refreshing compares these with what is there now. */
#pragma once

#include "catalog/db/catalog.h"

typedef struct {
    int64_t id;
    Object *object;
    GPtrArray *references; /* of Object: other people's objects that its rows point into */
} TableInput;

typedef struct {
    int64_t id;
    char *uri;
    char *options; /* as given to table_writer_add_source() */
} TableSource;

/* An array of TableSource that clears its elements. */
GArray *table_sources(Catalog *catalog, int64_t table, GError **error);

/* The input is only lent, but references may be taken to what it holds. */
typedef void (*InputVisit)(void *data, const TableInput *input);

/* Visits a source's live inputs, oldest first. */
bool source_visit_inputs(Catalog *catalog, int64_t source, InputVisit visit, void *data,
                         GError **error);
