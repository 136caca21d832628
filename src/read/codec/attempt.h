/* attempt.h - lets a codec's `decode` be plain, synchronous code that never waits.
 *
 * It asks for the bytes that it needs. If they are not at hand, the request fails with `error`
 * unset. The codec then returns false as for any failure, and is run again from the start, on
 * another thread, once they have come. So until it has them all, it must do nothing that cannot
 * be done twice. The object's URI is added to its errors. */
#pragma once

#include "read/codec/codec.h"

/* The `start` of a codec that has a `decode`. */
bool attempt_start(Codecs *codecs, const Read *read, Done done);

Codecs *attempt_codecs(const Attempt *attempt);

/* A non-empty range of the descriptor's object, valid until the read is done. */
const uint8_t *attempt_bytes(Attempt *attempt, uint64_t offset, size_t length, GError **error);

/* Fills the read's output, with no copy, from the same range of `inner`: a descriptor without a
 * head, for the value that this codec wraps. A read does this only once. */
bool attempt_read_inner(Attempt *attempt, const Descriptor *inner);

/* The same from the descriptor's own stored range, with no decoding and no check. */
bool attempt_read_plain(Attempt *attempt);
