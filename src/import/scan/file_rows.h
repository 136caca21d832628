/* file_rows.h - rows of a table of named files, as directories, tars and zips make.
 * Threads: those of the scan. */
#pragma once

#include "import/scan/scan.h"

/* Declares `path`, `size`, `mtime` and `data`. */
void named_add_columns(Scan *scan);

/* A regular file becomes a row; for a directory or symbolic link, `data` is NULL. A link from a
 * remote object is changed if it could lead out of the tree. */
bool named_put(Scan *scan, const Node *node, const Descriptor *data, GError **error);

/* The same for a regular file whose extension the caller knows. */
bool named_put_file(Scan *scan, const Node *node, const BlobValue *blob, GError **error);

/* `path` without the "./" or "/" that archives put in front. */
const char *named_relative(const char *path);
