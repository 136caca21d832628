/* ordered_reader.h - hands over the bytes of many blobs in order, while the reads of those that
 * follow are already under way. Its memory is bounded, whatever their number and size. Threads: one
 * at a time; the receiver is called on that thread, from the calls below. */
#pragma once

#include "read/blob/blob_reader.h"

typedef struct OrderedReader OrderedReader;

/* The next part of an item. Even an item of no bytes has one. */
typedef struct {
    void *item;
    const uint8_t *bytes;
    size_t count;
    bool is_last;
    const GError *error; /* why the bytes could not be read, or NULL */
} OrderedPart;

/* Must fail for a part that has an error. */
typedef bool (*OrderedReceive)(void *data, const OrderedPart *part, GError **error);

/* Borrows `blobs` and its `reader`. `free_item` may be NULL. */
OrderedReader *ordered_reader_new(Reader *reader, BlobReader *blobs, OrderedReceive receive,
                                  void *data, GDestroyNotify free_item);

/* Queues a range that lies within a blob, and takes `item`. With a length of 0 `blob` may be
 * zeroed, to keep an item's place in the order. After a failure it can only be freed. */
bool ordered_reader_add(OrderedReader *ordered, void *item, const Blob *blob, uint64_t offset,
                        uint64_t length, GError **error);

/* Returns when all that was queued has been received. */
bool ordered_reader_finish(OrderedReader *ordered, GError **error);

/* If reads are still under way, it stops the reader for good rather than wait out their retries. */
void ordered_reader_free(OrderedReader *ordered);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OrderedReader, ordered_reader_free)
