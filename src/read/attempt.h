/* attempt.h - lets a codec be plain, synchronous code that never waits.
 *
 * A codec asks for the stored bytes that it needs. If they are not at hand it gets NULL, returns
 * false as for any failure, and is run again from the start, on another thread, once they have
 * come. So it must have no effect but on its output. */
#pragma once

#include "base/pool.h"
#include "read/reader.h"

typedef struct Attempt Attempt;

/* A non-empty range of the descriptor's object, valid until the read is done. `error` stays unset
 * where the bytes are only late. */
const uint8_t *attempt_bytes(Attempt *attempt, uint64_t offset, size_t length, GError **error);

/* A part of an object. */
typedef struct {
    uint64_t offset, length;
} Span;

/* What each codec that has a `detail` provides. Offsets count from the end of the descriptor's
 * head; the reader adds the object's URI to errors. `detail` comes from a catalog: check it. */
typedef struct {
    /* The stored bytes that a read of this range will ask for, so that they can be fetched ahead.
     */
    Span (*locate)(const Descriptor *descriptor, uint64_t offset, uint64_t length);

    /* One of these two. `read` gives the bytes; `unwrap` gives another descriptor, borrowing from
     * the first, that has them. */
    bool (*read)(Attempt *attempt, const Descriptor *descriptor, uint64_t offset, size_t length,
                 uint8_t *out, GError **error);
    bool (*unwrap)(Attempt *attempt, const Descriptor *descriptor, Descriptor *inner,
                   GError **error);
} Layout;

/* As reader_start(), through a layout. Attempts after the first run on `pool`. */
bool attempt_start(Reader *reader, Pool *pool, const Layout *layout, const Read *read, Done done);

extern const Layout layout_snappy_slice;
extern const Layout layout_sparse;
extern const Layout layout_sqlite;
const Layout *layout_zip_member(const Descriptor *member);
