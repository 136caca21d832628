/* codec_source.h - the stored bytes of one unit, as the decoders behind decoder.h take them.
 * Threads: one at a time. */
#pragma once

#include "read/codec/decoder.h"

typedef struct {
    Codec codec;
    uint64_t stored, decoded;
    CodecPull pull;
    CodecSeek seek;
    void *data;

    const uint8_t *next; /* what was pulled and is not yet used */
    size_t available;
    uint64_t pulled;
} CodecSource;

/* Pulls if nothing is available. Nothing is afterwards only at the end of the stored bytes. */
bool codec_source_fill(CodecSource *source, GError **error);

static inline void codec_source_advance(CodecSource *source, size_t count)
{
    source->next += count;
    source->available -= count;
}

/* How many stored bytes have been used. */
static inline uint64_t codec_source_position(const CodecSource *source)
{
    return source->pulled - source->available;
}

/* `position` lies within the stored bytes, or at their end. */
void codec_source_seek(CodecSource *source, uint64_t position);

/* Exactly the next `count` bytes. */
bool codec_source_read(CodecSource *source, size_t count, void *out, GError **error);

/* Both fail with ERROR_INVALID and a message that names the codec. */
bool codec_damaged(Codec codec, const char *cause, GError **error);
bool codec_cut_short(Codec codec, GError **error);
