/* unit.h - values inside a compressed unit, such as a Parquet page or a deflated zip member.
 * A unit is decoded once for all who wait on it, and what comes out is cached as a derived object.
 * Only a small, local one that is read whole is decoded in the call, and not cached.
 * A unit's `detail`, if it has one, starts with the little-endian CRC-32 of all that it decodes to.
 * Threads: any thread may call. Free only after all reads are done. */
#pragma once

#include "read/reader.h"

typedef struct Units Units;

Units *units_new(Reader *reader);

/* Gives up decoding that nobody waits for. Call it while the cache and the store still work. */
void units_free(Units *units);

/* As reader_start(), for CODEC_DEFLATE to CODEC_SNAPPY. Offsets count from the end of the head. */
bool units_start(Units *units, const Read *read, Done done);

/* Whether such a read would find its bytes already decoded. */
bool units_have(Units *units, const Descriptor *descriptor, uint64_t offset, uint64_t length);
