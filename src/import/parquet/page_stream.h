/* page_stream.h - reads forward through a part of an object, as it is stored or through a codec.
 * The first failure sticks, and later reads give zeros, so a parser checks once for many reads.
 * Threads: one at a time. */
#pragma once

#include "base/error.h"
#include "read/codec/decoder.h"
#include "read/object/input.h"

typedef struct PageStream PageStream;

/* Borrows `input`. */
PageStream *page_stream_new(Input *input);

void page_stream_free(PageStream *stream);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PageStream, page_stream_free)

/* Goes to a range of stored bytes that lies within the object. */
void page_stream_open(PageStream *stream, uint64_t offset, uint64_t length);

/* Starts a CRC-32 of the range that was just opened, so that even what is skipped gets read.
 * page_stream_check_crc() reads the rest of it, and fails the stream unless the sum is `stated`. */
void page_stream_start_crc(PageStream *stream);
void page_stream_check_crc(PageStream *stream, uint32_t stated);

/* Takes the rest of the range as one unit that decodes to `decoded` bytes. */
void page_stream_decode(PageStream *stream, Codec codec, uint64_t decoded);

/* The offset in the object. It has no meaning while the stream decodes. */
uint64_t page_stream_offset(const PageStream *stream);

/* How many bytes can still be read, which is 0 after a failure. */
uint64_t page_stream_left(const PageStream *stream);

/* Fails unless `count` more bytes are there. */
bool page_stream_require(PageStream *stream, uint64_t count);

void page_stream_read(PageStream *stream, size_t count, void *out);
void page_stream_skip(PageStream *stream, uint64_t count);
uint8_t page_stream_byte(PageStream *stream);
uint32_t page_stream_u32(PageStream *stream);
uint64_t page_stream_varint(PageStream *stream);
int64_t page_stream_zigzag(PageStream *stream);

/* Where the bytes read or skipped since the mark lie. The caller clears the result. */
void page_stream_mark(PageStream *stream);
Descriptor page_stream_describe(PageStream *stream);

/* Records that the bytes are malformed. Returns false. */
bool page_stream_fail(PageStream *stream, const char *cause);

/* Whether nothing has failed. `error` may be NULL. */
bool page_stream_check(const PageStream *stream, GError **error);
