/* shelf.h - a directory in the cache for one catalog, such as that of mounted sources.
 *
 * Processes take turns to change a shelf. A catalog that must be rebuilt is never replaced under
 * the mounts that have it open: its successor is the next generation, at another path.
 * Threads: one at a time. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Shelf Shelf;

/* Names the shelf for some resolved URIs, ended by NULL, and for what is done with them. */
char *shelf_key(const char *purpose, const char *const *uris);

/* Waits for its turn. Also prunes shelves unused for 30 days. */
Shelf *shelf_take(const char *cache_directory, const char *key, GError **error);

/* Ends the turn. */
void shelf_free(Shelf *shelf);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Shelf, shelf_free)

/* The path of the current generation's catalog, whose directory exists. */
const char *shelf_catalog(const Shelf *shelf);

/* Whether that catalog and its packs are whole; one that does not exist yet is. */
bool shelf_is_sound(const Shelf *shelf);

/* Moves on to a generation with no catalog yet. */
void shelf_start_afresh(Shelf *shelf);

/* Records the catalog as the good one, and as in use until this process and its forks end. */
void shelf_settle(Shelf *shelf);
