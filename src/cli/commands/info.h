/* info.h - the two reports of `rowfs info`. Neither fetches anything. */
#pragma once

#include "catalog/tree/tree.h"
#include "cli/printer.h"

/* Prints a row for each table, column and folder, and for each host and directory that has data. */
bool print_catalog_info(Catalog *catalog, OutputFormat format, GError **error);

/* Prints one record: the row that a file comes from, and where its bytes are stored. */
bool print_file_info(Catalog *catalog, const Entry *file, OutputFormat format, GError **error);
