/* zip_member.h - CODEC_ZIP_MEMBER: a member of a zip archive, as its central directory knows it.
 *
 * Only the local header says where the data starts, so the stored range begins at that header and
 * reads find their way from there. `detail` is the CRC-32 as unit.c wants it, the codec as one
 * byte, and the data's size as a varint. Catalogs of format 1 have none for a large stored member.
 */
#pragma once

#include "catalog/db/descriptor.h"

#define ZIP_LOCAL_HEADER_SIZE 30

typedef struct {
    uint64_t offset; /* of the local header */
    uint64_t end;    /* where the next member or the directory starts; the data ends before it */
    Codec codec;
    uint64_t stored, decoded;
    uint32_t crc;
} ZipMember;

/* The caller clears it. */
Descriptor zip_member_describe(Object *object, const ZipMember *member);

static inline uint16_t zip_u16(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] | bytes[1] << 8);
}

static inline uint32_t zip_u32(const uint8_t *bytes)
{
    return zip_u16(bytes) | (uint32_t)zip_u16(bytes + 2) << 16;
}

static inline uint64_t zip_u64(const uint8_t *bytes)
{
    return zip_u32(bytes) | (uint64_t)zip_u32(bytes + 4) << 32;
}
