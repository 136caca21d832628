/* codec.h - the interface of every codec: where a range of a value is stored, and how to decode it.
 *
 * A new codec takes a number in catalog/db/descriptor.h, defines a CodecOps, and has a line in
 * codec_ops(). Offsets count from the end of the descriptor's head. A descriptor's `detail` comes
 * from a catalog, so a codec must check it.
 * Threads: any thread may call. */
#pragma once

#include "base/pool.h"
#include "catalog/db/descriptor.h"
#include "read/object/object_reader.h"

/* A range that lies within a value, and where to put it. */
typedef struct {
    const Descriptor *descriptor;
    WorkingSet set;
    uint64_t offset;
    size_t length;
    uint8_t *out;    /* must last until the read is done; the rest only for the call */
    uint64_t beyond; /* how much more of the value a fetch should bring along */
} Read;

/* A part of an object or of a value. */
typedef struct {
    uint64_t offset, length;
} Span;

/* What the codecs of one reader share. */
typedef struct {
    ObjectReader objects;
    Pool *attempts;
    struct Passes *passes;
    struct PartialCrcs *crcs;
    struct PackChecks *pack_checks;
} Codecs;

Codecs *codecs_new(ObjectReader objects);

/* Call it after all reads are done, while the cache and the store still exist. */
void codecs_free(Codecs *codecs);

typedef struct Attempt Attempt;

/* cache_has() or cache_keep(). */
typedef bool (*CacheTest)(Cache *cache, const CacheRange *range);

typedef struct {
    /* The stored bytes that a read of this range will ask for, so that they can be fetched ahead.
     */
    Span (*locate)(const Descriptor *descriptor, uint64_t offset, uint64_t length);

    /* Gives all the bytes of a range that is not empty, or an error. Returns true if that took no
     * waiting. Most codecs name attempt_start() here, which runs their `decode`. */
    bool (*start)(Codecs *codecs, const Read *read, Done done);
    bool (*decode)(Attempt *attempt, const Descriptor *descriptor, uint64_t offset, size_t length,
                   uint8_t *out, GError **error);

    /* Optional. Whether `test` finds the range in decoded form, so that nothing need be fetched. */
    bool (*is_decoded)(Codecs *codecs, const Descriptor *descriptor, Span range, CacheTest test);
} CodecOps;

/* For a valid descriptor. A plain range of a pack has the codec that checks it. */
const CodecOps *codec_ops(const Descriptor *descriptor);

extern const CodecOps codec_unit, codec_snappy_slice, codec_sparse, codec_zip_member, codec_sqlite;
extern const CodecOps codec_plain, codec_pack_1, codec_pack;
