#include "read/codec/zip_member.h"

#include "base/error.h"
#include "base/units.h"
#include "read/codec/attempt.h"
#include "read/codec/partial_crcs.h"
#include "read/codec/varint.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

/* With the longest name and extra field. */
#define MAX_HEADER (ZIP_LOCAL_HEADER_SIZE + 2 * (uint64_t)UINT16_MAX)

/* Up to this size a member is fetched whole: a second request would cost more. */
#define SMALL_MEMBER (256 * KIB)

#define CRC_SIZE sizeof(uint32_t)

/* A flag of the local header: the CRC-32 follows the data, perhaps behind a signature. */
#define FLAG_DATA_DESCRIPTOR (1 << 3)

Descriptor zip_member_describe(Object *object, const ZipMember *member)
{
    Descriptor descriptor = {
        .length = member->decoded,
        .object = object_ref(object),
        .offset = member->offset,
    };
    if (member->decoded == 0)
        return descriptor;

    descriptor.codec = CODEC_ZIP_MEMBER;
    descriptor.stored = MIN(member->end - member->offset, MAX_HEADER + member->stored);
    uint8_t detail[CRC_SIZE + 1 + VARINT_MAX_BYTES];
    uint32_t crc = GUINT32_TO_LE(member->crc);
    memcpy(detail, &crc, CRC_SIZE);
    detail[CRC_SIZE] = (uint8_t)member->codec;
    uint8_t *end = varint_put(detail + CRC_SIZE + 1, member->stored);
    descriptor.detail = g_bytes_new(detail, end - detail);
    return descriptor;
}

/* All of the data's descriptor but its offset. False if the detail is malformed. */
static bool describe_data(const Descriptor *member, Descriptor *data)
{
    *data = descriptor_of_range(member->object, 0, member->length);
    size_t size = 0;
    const uint8_t *detail = member->detail ? g_bytes_get_data(member->detail, &size) : NULL;
    if (size > 0) {
        if (size <= CRC_SIZE)
            return false;
        data->codec = detail[CRC_SIZE];
        data->decoded = member->length;
        data->detail = member->detail;
        const uint8_t *next = detail + CRC_SIZE + 1;
        if (data->codec > CODEC_ZSTD || !varint_get(&next, detail + size, &data->stored))
            return false;
    }
    if (data->codec == CODEC_NONE && data->stored != data->length)
        return false;
    return data->length > 0 && data->stored > 0 && member->stored >= ZIP_LOCAL_HEADER_SIZE &&
           data->stored <= member->stored - ZIP_LOCAL_HEADER_SIZE;
}

static Span locate(const Descriptor *member, uint64_t offset, uint64_t length)
{
    Descriptor data;
    if (!describe_data(member, &data))
        return (Span){member->offset, 0};
    if (member->stored <= SMALL_MEMBER)
        return (Span){member->offset, member->stored};

    /* The header's size is unknown here, so the span is wider by all that is not data. For a
     * compressed member it is a guess, which takes the data to shrink evenly. */
    uint64_t start = (unsigned __int128)offset * data.stored / data.length;
    uint64_t end = (unsigned __int128)(offset + length) * data.stored / data.length;
    return (Span){member->offset + start, end - start + (member->stored - data.stored)};
}

/* Given the fixed part of the local header, makes `data`, which borrows from `member`. */
static bool find_data(const Descriptor *member, const uint8_t *header, Descriptor *data,
                      GError **error)
{
    if (!describe_data(member, data))
        return fail(error, ERROR_INVALID, "the catalog has a bad zip member");
    uint64_t size = ZIP_LOCAL_HEADER_SIZE + zip_u16(header + 26) + zip_u16(header + 28);
    if (memcmp(header, "PK\3\4", 4) != 0 || size > member->stored - data->stored)
        return fail(error, ERROR_INVALID, "damaged zip: a bad local header at byte %" PRIu64,
                    member->offset);
    data->offset = member->offset + size;
    return true;
}

static uint32_t stated_crc(const Descriptor *data, const uint8_t *header)
{
    return zip_u32(data->detail ? g_bytes_get_data(data->detail, NULL) : header + 14);
}

static bool check_crc(Attempt *attempt, const Descriptor *member, const uint8_t *header,
                      const Descriptor *data, uint32_t crc, GError **error)
{
    if (crc == stated_crc(data, header))
        return true;
    if (!data->detail && zip_u16(header + 6) & FLAG_DATA_DESCRIPTOR) {
        const uint8_t *after =
            attempt_bytes(attempt, data->offset + data->stored, 2 * CRC_SIZE, error);
        if (!after)
            return false;
        if (crc == zip_u32(after) ||
            (memcmp(after, "PK\7\10", 4) == 0 && crc == zip_u32(after + 4)))
            return true;
    }
    return fail(error, ERROR_INVALID,
                "damaged zip: the member at byte %" PRIu64 " has a wrong CRC-32", member->offset);
}

/* The whole of a small member is fetched anyway, so any read of it can check it. */
static bool read_small(Attempt *attempt, const Descriptor *member, uint64_t offset, size_t length,
                       uint8_t *out, GError **error)
{
    Descriptor data;
    const uint8_t *header = attempt_bytes(attempt, member->offset, member->stored, error);
    if (!header || !find_data(member, header, &data, error))
        return false;
    const uint8_t *bytes = header + (data.offset - member->offset);
    if (!check_crc(attempt, member, header, &data, (uint32_t)crc32_z(0, bytes, data.length), error))
        return false;
    memcpy(out, bytes + offset, length);
    return true;
}

static bool decode(Attempt *attempt, const Descriptor *member, uint64_t offset, size_t length,
                   uint8_t *out, GError **error)
{
    Descriptor data;
    if (member->stored <= SMALL_MEMBER && describe_data(member, &data) && data.detail &&
        data.codec == CODEC_NONE)
        return read_small(attempt, member, offset, length, out, error);
    const uint8_t *header = attempt_bytes(attempt, member->offset, ZIP_LOCAL_HEADER_SIZE, error);
    if (!header || !find_data(member, header, &data, error) || !attempt_read_inner(attempt, &data))
        return false;

    /* A compressed member is checked as it is decoded. Of a damaged stored one, the read that
     * completes it fails, and so does every later one: no reader ever gets all of it. */
    PartialCrcs *crcs = attempt_codecs(attempt)->crcs;
    uint32_t crc;
    if (data.codec != CODEC_NONE || !partial_crcs_add(crcs, &data, offset, out, length, &crc))
        return true;
    if (!check_crc(attempt, member, header, &data, crc, error))
        return false;
    partial_crcs_forget(crcs, &data);
    return true;
}

/* The cache keeps only the decoded form of a large compressed member. */
static bool is_decoded(Codecs *codecs, const Descriptor *member, Span range, CacheTest test)
{
    uint8_t header[ZIP_LOCAL_HEADER_SIZE];
    CacheRange start = {member->object, member->offset, sizeof header};
    Descriptor data;
    return member->length > CACHE_SMALL_DERIVED && describe_data(member, &data) &&
           data.codec != CODEC_NONE && cache_get(codecs->objects.cache, &start, header) &&
           find_data(member, header, &data, NULL) &&
           codec_unit.is_decoded(codecs, &data, range, test);
}

const CodecOps codec_zip_member = {locate, attempt_start, decode, is_decoded};
