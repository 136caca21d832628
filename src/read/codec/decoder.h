/* decoder.h - decompression for CODEC_DEFLATE to CODEC_SNAPPY.
 * Errors are ERROR_INVALID, and name the codec but not the object. */
#pragma once

#include "catalog/db/descriptor.h"

/* Gives the next part of the stored bytes, valid until the next call; a count of 0 at their end. */
typedef bool (*CodecPull)(void *data, const uint8_t **bytes, size_t *count, GError **error);

/* Makes the next pull start at this one of the stored bytes. Only Snappy asks: to pass over long
 * literals unread, and to go back for the source of a copy. */
typedef void (*CodecSeek)(void *data, uint64_t position);

/* One unit being decoded from its start. Its memory does not grow with the unit, unless Snappy
 * copies from further back than the 64 KiB that most encoders keep to. Threads: one at a time. */
typedef struct Decoder Decoder;

Decoder *decoder_new(Codec codec, uint64_t stored, uint64_t decoded, CodecPull pull, CodecSeek seek,
                     void *data);

/* About how much memory a decoder holds. */
uint64_t decoder_footprint(Codec codec, uint64_t decoded);

/* Exactly the next `count` bytes. Reaching the last also checks the stream's end and checksum.
 * After a failure the decoder can only be freed. */
bool decoder_read(Decoder *decoder, size_t count, uint8_t *out, GError **error);

void decoder_free(Decoder *decoder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Decoder, decoder_free)

/* For an indexer that reads through a unit and wants to come back to a value at the least cost:
 * call decoder_mark() at the value's start, read or skip it, then call decoder_describe(). */
void decoder_mark(Decoder *decoder);

/* Passes over bytes without giving them. */
bool decoder_skip(Decoder *decoder, uint64_t count, GError **error);

/* The bytes since the mark, in a unit that starts at `offset` of `object`: a slice with restart
 * points under Snappy where its copies allow, or a plain range if they lie in one literal; else a
 * part of the unit. The caller clears it. */
Descriptor decoder_describe(Decoder *decoder, Object *object, uint64_t offset);
