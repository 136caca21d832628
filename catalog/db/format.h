/* format.h - which format a catalog has, and whether its schema is the one of that format.
 * Threads: as the Catalog. */
#pragma once

#include "catalog/db/catalog.h"

#define FORMAT_APPLICATION_ID 0x526f7746 /* "RowF" */
#define FORMAT_CURRENT 2

/* Marks the file as a catalog of the current format, and creates the tables and indexes of
 * schema.sql that it lacks. */
bool format_complete(Catalog *catalog, GError **error);

/* Sets the connection's `format`. Refuses what is no catalog, a newer format, and a schema that
 * rowfs did not write. */
bool format_verify(Catalog *catalog, GError **error);
