/* stream.h - a sequence of blobs that are expected, and the window that runs ahead in it.
 *
 * Any number of readers may work in one stream, each at its own position, as a loader's workers do
 * with their batches: each read lets as many bytes be fetched, from the first unfetched blob after
 * it. Threads: one at a time. */
#pragma once

#include "read/ahead/context.h"

typedef struct Stream Stream;

/* The window starts at `rows` blobs. A `cautious` stream holds back at the end of its first object
 * until a reader has gone on to the next, since some take their shards in another order. */
Stream *stream_new(const ReadContext *context, unsigned rows, bool cautious);

void stream_free(Stream *stream);

/* Takes over the blob, of which this range is expected. */
void stream_append(Stream *stream, Blob *blob, uint64_t offset, uint64_t length);

/* Whether the stream had expected this read. */
bool stream_notice(Stream *stream, const ReadEvent *event);

/* Prefetches what is due. Call it after appending or noticing. */
void stream_run_ahead(Stream *stream);

/* How many blobs lie before the furthest read's end, and how many lie past all that was fetched. */
uint64_t stream_position(const Stream *stream);
uint64_t stream_unfetched(const Stream *stream);
