/* spool.h - bytes that are written once and then read: in a named file, or else in memory
 * while they are few and then in a nameless file. Threads: one at a time. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* A file with no name, open for reading and writing; -1 on failure. */
int temporary_file(const char *directory, GError **error);

typedef struct Spool Spool;

/* `directory` takes the file. */
Spool *spool_new(const char *directory);

/* One whose file is `path`, which only its owner may read. */
Spool *spool_create(const char *path, GError **error);

/* Reads back the first `size` bytes of such a file. */
Spool *spool_open(const char *path, uint64_t size, GError **error);

/* Reads back what spool_save() wrote with the same `seed`. NULL if it is missing or damaged. */
Spool *spool_load(const char *path, uint64_t seed);

void spool_free(Spool *spool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Spool, spool_free)

bool spool_append(Spool *spool, const void *bytes, size_t count, GError **error);

/* Ends the writing. The calls below it need that. */
bool spool_finish(Spool *spool, GError **error);

uint64_t spool_size(const Spool *spool);

/* A range within the spool, valid until the next call. Reading in order is cheap. */
const uint8_t *spool_view(Spool *spool, uint64_t offset, size_t count, GError **error);

/* Appends a checksum to the file of spool_create(), and renames it to `path`. */
bool spool_save(Spool *spool, const char *path, uint64_t seed, GError **error);
