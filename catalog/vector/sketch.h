/* sketch.h - vectors rounded to 8 bits, from which a search learns which of them cannot be near.
 *
 * A table's row versions are numbered from 1 with no gaps, and only gc changes their values. They
 * are sketched a block at a time, by the commit that fills it. Null has no sketch, and a block of
 * nothing else is not stored. Threads: as the Catalog; any may share a Probe. */
#pragma once

#include "catalog/db/table.h"
#include "catalog/vector/vector.h"

/* How many versions make a block. 0 for a column that has no sketches. */
int64_t sketch_block_size(const Column *column);

/* The number of blocks up to the last that is stored. */
bool sketch_count_blocks(Catalog *catalog, const Column *column, int64_t *count, GError **error);

/* Stores the blocks that the versions after `known_version` have filled. */
bool sketch_extend(Catalog *catalog, const Table *table, int64_t known_version, GError **error);

/* For gc, before it blanks the versions that were removed by commit `oldest`. */
bool sketch_purge(Catalog *catalog, const Table *table, int64_t oldest, GError **error);

/* Draws each sketch that a search relies on again. ERROR_INVALID if one differs or is missing. */
bool sketch_check(Catalog *catalog, const Table *table, GError **error);

/* A vector that is searched for, made ready to be compared with sketches. */
typedef struct Probe Probe;

/* NULL unless it has the column's width. */
Probe *probe_new(const Column *column, GBytes *vector, Metric metric);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Probe, g_free)

/* The bytes of each sketch in a block. */
size_t sketch_size(const Column *column);

/* Its version's place in the block. */
uint32_t sketch_place(const uint8_t *sketch);

/* What vector_distance() gives at least, or NaN if the sketch cannot tell. */
double sketch_least_distance(const uint8_t *sketch, const Probe *probe);
