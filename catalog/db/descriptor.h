/* descriptor.h - where one value lies.
 *
 * A value is `head`, followed by what its codec makes of the stored range. A plain reference has no
 * head and no codec; an inline value is all head, and has no object. */
#pragma once

#include "base/object.h"

/* The numbers are stored in catalogs. */
typedef enum {
    CODEC_NONE = 0,

    /* The stored range is one unit that decodes from its start to `decoded` bytes; the value
     * begins `skip` bytes into those. */
    CODEC_DEFLATE = 1,
    CODEC_GZIP = 2,
    CODEC_BZIP2 = 3,
    CODEC_ZSTD = 4,
    CODEC_BROTLI = 5,
    CODEC_LZ4 = 6,        /* one bare block */
    CODEC_LZ4_HADOOP = 7, /* Hadoop's frames, or else one bare block */
    CODEC_SNAPPY = 8,

    /* `detail` says how to find the value's bytes; the file named has its format. */
    CODEC_SNAPPY_SLICE = 16, /* a part of a Snappy stream: read/codec/snappy.h */
    CODEC_SPARSE = 17,       /* data between holes: read/codec/sparse.h */
    CODEC_ZIP_MEMBER = 18,   /* a local header, then the data: read/codec/zip_member.h */
    CODEC_SQLITE = 19, /* a value in a live database, no fixed range: read/codec/sqlite_address.h */
} Codec;

typedef struct {
    uint64_t length; /* of the whole value */
    GBytes *head;    /* may be NULL */

    Object *object;
    uint64_t offset, stored; /* the range of the object that holds the rest */
    Codec codec;
    uint64_t decoded, skip;
    GBytes *detail;    /* may be NULL. With no codec, a token that only equal copies share */
    uint32_t checksum; /* that the catalog has for an inline value; 0 if it has none */
} Descriptor;

/* A plain reference. It borrows `object`, so it is not to be cleared. */
static inline Descriptor descriptor_of_range(Object *object, uint64_t offset, uint64_t length)
{
    return (Descriptor){.length = length, .object = object, .offset = offset, .stored = length};
}

/* A copy with references of its own, for descriptor_clear() to drop. */
Descriptor descriptor_copy(const Descriptor *descriptor);

void descriptor_clear(Descriptor *descriptor);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Descriptor, descriptor_clear)

/* Whether its range lies within its object, and its sizes agree. */
bool descriptor_is_valid(const Descriptor *descriptor);

/* Never 0. */
uint32_t descriptor_inline_checksum(const Descriptor *descriptor);

/* True only where both are sure to give the same bytes. */
bool descriptor_equal(const Descriptor *a, const Descriptor *b);

/* The SHA-256, in hex, of all that decides its bytes. */
char *descriptor_fingerprint(const Descriptor *descriptor);

/* "zstd" and the like. NULL for a number that is no codec. */
const char *codec_name(Codec codec);

/* A value that is inline, or in an SQLite database, has no fixed range of an object. */
static inline bool descriptor_has_range(const Descriptor *descriptor)
{
    return descriptor->object && descriptor->codec != CODEC_SQLITE;
}
