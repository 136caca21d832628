/* index.h - which extents are on disk and where, in LMDB. No extent lies within another.
 * Threads: any thread may look. Changes go between index_begin() and index_commit() on one
 * thread; they shut out other processes' changes, and their first failure is reported at the end.
 */
#pragma once

#include "cache/cache.h"
#include "cache/lmdb_env.h"

/* An extent has a checksum for each piece, so that a small read need not check all of it. */
#define PIECE_SIZE ((size_t)8192)

typedef struct Index Index;

typedef struct {
    uint64_t offset;   /* in the object */
    uint64_t segment;  /* the file that holds it */
    uint32_t position; /* in that file */
    uint32_t length;
    uint64_t guesser; /* the process that fetched it unasked, or 0 */
    uint64_t sums[CACHE_MAX_EXTENT / PIECE_SIZE];
} Record;

/* Time is counted in the bytes that have been read through the cache. */
typedef struct {
    uint64_t id; /* rises, from 1 */
    uint64_t size;
    uint64_t used_at;
    uint64_t used_by; /* a WorkingSet's id */
    uint64_t holes;   /* the bytes of `size` that have been freed */
} Segment;

typedef struct {
    uint64_t clock;
    uint64_t segment_bytes;
    uint64_t newest_segment;
    uint64_t chosen_size; /* the size that was last given for this cache, or 0 */
} Totals;

/* As environment_open(). */
Index *index_open(const char *directory, bool is_alone, GError **error);
void index_close(Index *index);

/* The object's first extent that ends after `offset`. */
bool index_find(Index *index, ObjectKey object, uint64_t offset, Record *record);

Totals index_totals(Index *index);
uint64_t index_file_size(Index *index);

/* Rises with each change, by any process. */
uint64_t index_version(Index *index);

/* Whether the last change found that LMDB will make no more until it is opened again. */
bool index_is_broken(const Index *index);

bool index_begin(Index *index, Totals *totals, GError **error);

/* Replaces the extents that lie within the new one, and yields to one that holds it. */
void index_add(Index *index, ObjectKey object, const Record *record);

/* index_find(), within the change. */
bool index_find_latest(Index *index, ObjectKey object, uint64_t offset, Record *record);

/* Takes whole pieces out of an extent, counted in bytes from its start. The rest stays in place. */
void index_cut(Index *index, ObjectKey object, const Record *record, size_t from, size_t to);

bool index_get_segment(Index *index, uint64_t id, Segment *segment);
void index_put_segment(Index *index, const Segment *segment);
bool index_least_recent_segment(Index *index, Segment *segment);

/* Forgets a segment and its extents. */
void index_drop_segment(Index *index, uint64_t id);

bool index_commit(Index *index, const Totals *totals, GError **error);
