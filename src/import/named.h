/* named.h - rows of a table of named files, as directories, tars and zips make. */
#pragma once

#include "import/scan.h"

/* Declares `path`, `size`, `mtime` and `data`. */
void named_add_columns(Scan *scan);

/* A regular file becomes a row; for a directory or symbolic link, `data` is NULL. */
bool named_put(Scan *scan, const Node *node, const Descriptor *data, GError **error);
