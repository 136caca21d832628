/* destination.h - builds a tree below one local directory, depth first, a file at a time.
 *
 * Every step is taken from an open directory by a single name, and follows no link, so nothing is
 * written outside. Names are those of a catalog's entries, which have no slash and are not "..".
 * Files and links are made under a hidden name and then renamed.
 * Threads: one at a time. After any failure it can only be freed. */
#pragma once

#include "catalog/tree/tree.h"

typedef struct Destination Destination;

/* Creates `path` if it is missing. */
Destination *destination_open(const char *path, GError **error);

/* Removes a file that was not ended. */
void destination_free(Destination *destination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Destination, destination_free)

/* Where `name` would be now, for messages. */
char *destination_path(const Destination *destination, const char *name);

/* A directory gets its mode and mtime as it is left. */
bool destination_enter(Destination *destination, const char *name, GError **error);
bool destination_leave(Destination *destination, const Entry *entry, GError **error);

bool destination_put_link(Destination *destination, const char *name, const char *target,
                          const Entry *entry, GError **error);

/* Adds to the current file, which the first call starts and destination_end_file() ends. */
bool destination_write(Destination *destination, const char *name, const void *bytes, size_t count,
                       GError **error);
bool destination_end_file(Destination *destination, const char *name, const Entry *entry,
                          GError **error);
