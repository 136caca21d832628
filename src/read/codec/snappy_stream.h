/* snappy_stream.h - a whole Snappy stream decoded through a window, for decoder.c.
 * Threads: one at a time. */
#pragma once

#include "read/codec/codec_source.h"

typedef struct SnappyStream SnappyStream;

/* Borrows `source`. */
SnappyStream *snappy_stream_new(CodecSource *source);

void snappy_stream_free(SnappyStream *stream);

/* The next `count` bytes, which lie within the stated size. With a NULL `out` they are skipped,
 * and long literals among them are not even read. */
bool snappy_stream_read(SnappyStream *stream, uint64_t count, uint8_t *out, GError **error);

void snappy_stream_mark(SnappyStream *stream);

/* snappy_slice_describe() for the bytes since the mark, of which there are some. */
bool snappy_stream_describe(const SnappyStream *stream, Descriptor *descriptor);
