/* tape.h - reads forward through a part of an object, as it is stored or through a codec.
 * The first failure sticks, and later reads give zeros, so a parser checks once for many reads.
 * Threads: one at a time. */
#pragma once

#include "base/error.h"
#include "read/codec/codec.h"
#include "read/input.h"

typedef struct Tape Tape;

/* Borrows `input`. */
Tape *tape_new(Input *input);

void tape_free(Tape *tape);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tape, tape_free)

/* Goes to a range of stored bytes that lies within the object. */
void tape_open(Tape *tape, uint64_t offset, uint64_t length);

/* Starts a CRC-32 of the range that was just opened, so that even what is skipped gets read.
 * tape_check_crc() reads the rest of it, and fails the tape unless the sum is `stated`. */
void tape_start_crc(Tape *tape);
void tape_check_crc(Tape *tape, uint32_t stated);

/* Takes the rest of the range as one unit that decodes to `decoded` bytes. */
void tape_decode(Tape *tape, Codec codec, uint64_t decoded);

/* The place in the object. Not for a tape that decodes. */
uint64_t tape_offset(const Tape *tape);

/* 0 after a failure. */
uint64_t tape_left(const Tape *tape);

/* Fails unless `count` more bytes are there. */
bool tape_require(Tape *tape, uint64_t count);

void tape_read(Tape *tape, size_t count, void *out);
void tape_skip(Tape *tape, uint64_t count);
uint8_t tape_byte(Tape *tape);
uint32_t tape_u32(Tape *tape);
uint64_t tape_varint(Tape *tape);
int64_t tape_zigzag(Tape *tape);

/* Where the bytes read or skipped since the mark lie. The caller clears the result. */
void tape_mark(Tape *tape);
Descriptor tape_describe(Tape *tape);

/* Records that the bytes are malformed. Returns false. */
bool tape_fail(Tape *tape, const char *cause);

/* Whether nothing has failed. `error` may be NULL. */
bool tape_check(const Tape *tape, GError **error);
