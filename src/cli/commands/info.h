/* info.h - the two reports of `rowfs info`. Neither fetches anything. */
#pragma once

#include "catalog/tree/tree.h"
#include "cli/printer.h"

/* A row for each table, column and folder, and each host and directory that it refers to. */
bool print_catalog_info(Catalog *catalog, OutputFormat format, GError **error);

/* One record: the row that a file comes from, and where its bytes lie. */
bool print_file_info(Catalog *catalog, const Entry *file, OutputFormat format, GError **error);
