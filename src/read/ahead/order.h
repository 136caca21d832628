/* order.h - the orders in which readers go through a column's blobs, and which one they follow.
 * Threads: one at a time. */
#pragma once

#include "read/ahead/context.h"

/* Of two that fit equally well the first is taken, since a walk also tells the files to prime. */
typedef enum {
    ORDER_LISTING, /* a walk of the tree as readdir gives it: cp -r, tar c, find */
    ORDER_STORED,  /* by row */
    ORDER_NAME,    /* a walk sorted by name: sorted(glob()), rsync, ImageFolder */
    ORDERS
} Order;

typedef struct {
    Order order;
    int64_t column;
    uint64_t after; /* a blob's id in stored order, else an entry's */
    bool ended;
} OrderCursor;

/* Appends the column's blobs among the next `limit`. A failure only ends the cursor. */
void cursor_next(OrderCursor *cursor, Catalog *catalog, size_t limit, GArray *blobs);

/* Watches the reads of one column. */
typedef struct Detector Detector;

Detector *detector_new(uint64_t blob_count);
void detector_free(Detector *detector);

/* Takes the first read of a blob that some stream had expected. */
void detector_expected(Detector *detector, const ReadEvent *event);

/* Takes the first read of any other. True if readers follow an order, which goes on at `cursor`. */
bool detector_unexpected(Detector *detector, Catalog *catalog, const ReadEvent *event,
                         OrderCursor *cursor);
