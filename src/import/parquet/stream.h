/* stream.h - reads forward through a part of an object, as it is stored or through a codec.
 * The first failure sticks, and later reads give zeros, so a parser checks once for many reads.
 * Threads: one at a time. */
#pragma once

#include "base/error.h"
#include "read/codec.h"
#include "read/input.h"

typedef struct Stream Stream;

/* Borrows both arguments. */
Stream *stream_new(Input *input, Object *object);

void stream_free(Stream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stream, stream_free)

/* Goes to a range of stored bytes that lies within the object. */
void stream_open(Stream *stream, uint64_t offset, uint64_t length);

/* Takes the rest of the range as one unit that decodes to `decoded` bytes. */
void stream_decode(Stream *stream, Codec codec, uint64_t decoded);

/* The place in the object. Not for a stream that decodes. */
uint64_t stream_offset(const Stream *stream);

/* 0 after a failure. */
uint64_t stream_left(const Stream *stream);

/* Fails unless `count` more bytes are there. */
bool stream_require(Stream *stream, uint64_t count);

void stream_read(Stream *stream, size_t count, void *out);
void stream_skip(Stream *stream, uint64_t count);
uint8_t stream_byte(Stream *stream);
uint32_t stream_u32(Stream *stream);
uint64_t stream_varint(Stream *stream);
int64_t stream_zigzag(Stream *stream);

/* Where the bytes read or skipped since the mark lie. The caller clears the result. */
void stream_mark(Stream *stream);
Descriptor stream_describe(Stream *stream);

/* Records that the bytes are malformed. Returns false. */
bool stream_fail(Stream *stream, const char *cause);

/* Whether nothing has failed. `error` may be NULL. */
bool stream_check(const Stream *stream, GError **error);
