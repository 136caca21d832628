/* open_catalog.h - the catalog that a command line names, by its file, a mount point or a URI. */
#pragma once

#include "read/blob/session.h"

/* The path of the catalog that `argument` stands for, which need not exist. `root`, which may be
 * NULL, gets the directory that paths are relative to. */
char *locate_catalog(const char *argument, uint64_t *root, GError **error);

/* The same for a command that only reads. A URI gives the local copy of the published catalog. */
char *locate_for_reading(const char *argument, const ReaderOptions *options, uint64_t *root,
                         GError **error);

/* Returns the real path of a catalog that must exist, for a writer that must not create it. */
char *locate_existing_catalog(const char *argument, GError **error);

/* `at` may be NULL; see session_attach(). */
Session *session_open(const char *argument, const char *at, const ReaderOptions *options,
                      GError **error);
