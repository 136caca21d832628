#include "read/codec/unit_decoder.h"

#include "base/error.h"
#include "base/units.h"
#include "read/codec/decoder.h"
#include "read/object/input.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

#define CHUNK (256 * KIB)
#define MAX_AHEAD (32 * MIB)

struct UnitDecoder {
    const Descriptor *unit;
    bool whole;

    Input *input;
    uint8_t *chunk;
    uint64_t pulled, expected; /* stored bytes that were read, and that the input was told of */

    Decoder *codec;
    uint64_t made;
    const void *stated_crc; /* may be NULL */
    uint32_t crc;
};

static void expect_more(UnitDecoder *decoder)
{
    const Descriptor *unit = decoder->unit;
    uint64_t ahead = decoder->whole ? unit->stored : CLAMP(decoder->pulled, 2 * CHUNK, MAX_AHEAD);
    uint64_t end = MIN(decoder->pulled + ahead, unit->stored);
    if (unit->stored <= CHUNK || decoder->expected == end ||
        decoder->expected > decoder->pulled + ahead / 2)
        return;
    input_expect(decoder->input, unit->offset + decoder->expected, end - decoder->expected);
    decoder->expected = end;
}

static bool pull(void *data, const uint8_t **bytes, size_t *count, GError **error)
{
    UnitDecoder *decoder = data;
    expect_more(decoder);
    size_t part = MIN(CHUNK, decoder->unit->stored - decoder->pulled);
    if (!input_read(decoder->input, decoder->unit->offset + decoder->pulled, part, decoder->chunk,
                    error))
        return false;
    decoder->pulled += part;
    *bytes = decoder->chunk;
    *count = part;
    return true;
}

void unit_decoder_pause(UnitDecoder *decoder)
{
    input_expect_nothing(decoder->input);
    decoder->expected = decoder->pulled;
}

static void seek(void *data, uint64_t position)
{
    UnitDecoder *decoder = data;
    decoder->pulled = position;
    unit_decoder_pause(decoder);
}

UnitDecoder *unit_decoder_new(ObjectReader objects, const Descriptor *unit, WorkingSet set,
                              bool whole)
{
    UnitDecoder *decoder = g_new(UnitDecoder, 1);
    *decoder = (UnitDecoder){
        .unit = unit,
        .whole = whole,
        .input = input_new(objects, unit->object, set, NULL),
        .chunk = g_malloc(MIN(CHUNK, unit->stored)),
        .codec = decoder_new(unit->codec, unit->stored, unit->decoded, pull, seek, decoder),
        .stated_crc =
            unit->detail ? g_bytes_get_region(unit->detail, sizeof(uint32_t), 0, 1) : NULL,
    };
    return decoder;
}

void unit_decoder_free(UnitDecoder *decoder)
{
    decoder_free(decoder->codec);
    input_free(decoder->input);
    g_free(decoder->chunk);
    g_free(decoder);
}

uint64_t unit_decoder_footprint(const Descriptor *unit)
{
    return decoder_footprint(unit->codec, unit->decoded) + MIN(CHUNK, unit->stored);
}

static bool check_crc(UnitDecoder *decoder, const uint8_t *bytes, size_t count, GError **error)
{
    decoder->crc = (uint32_t)crc32_z(decoder->crc, bytes, count);
    decoder->made += count;
    uint32_t crc = GUINT32_TO_LE(decoder->crc);
    if (decoder->made == decoder->unit->decoded &&
        memcmp(&crc, decoder->stated_crc, sizeof crc) != 0)
        return fail(error, ERROR_INVALID, "damaged %s data: its CRC-32 is wrong",
                    codec_name(decoder->unit->codec));
    return true;
}

bool unit_decoder_read(UnitDecoder *decoder, size_t count, uint8_t *out, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (decoder_read(decoder->codec, count, out, &cause) &&
        (!decoder->stated_crc || check_crc(decoder, out, count, &cause)))
        return true;

    /* The input's errors name the object, and the codec's do not. */
    const Descriptor *unit = decoder->unit;
    if (!strstr(cause->message, unit->object->uri))
        g_prefix_error(&cause, "%s at byte %" PRIu64 ": ", unit->object->uri, unit->offset);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}
