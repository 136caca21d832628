/* triplets.h - decoded column chunks, kept in a scratch file until their rows are put together.
 *
 * A file stores one column after another, and a table takes one row after another. So each chunk
 * of a row group is first reduced to triplets: levels, and the value if there is one. A blob's
 * value is its descriptor. Threads: one at a time. */
#pragma once

#include "import/parquet/schema_tree.h"
#include "import/parquet/scratch.h"

typedef struct {
    uint8_t repetition, definition;
} Levels;

typedef struct {
    Levels levels;
    const uint8_t *bytes; /* NULL if the triplet has no value */
    size_t size;
} Triplet;

/* Puts a triplet whose value, if the levels say that it has one, is put next. */
void triplets_put(Scratch *scratch, Levels levels);

/* Puts a triplet that shares the value that was put when the scratch file's size was `value`. */
void triplets_put_shared(Scratch *scratch, Levels levels, uint64_t value);

/* Puts `count` triplets of the same levels, with their values, which have one size. */
void triplets_put_run(Scratch *scratch, Levels levels, uint32_t count, const uint8_t *values,
                      size_t size);

void triplets_put_value(Scratch *scratch, const Field *leaf, const uint8_t *bytes, size_t size);

/* Puts a blob as a value. `text` is its bytes if its row keeps them too, and else NULL. The
 * descriptor's object and `ext` must outlive the scratch file's content. */
void triplets_put_blob(Scratch *scratch, const Descriptor *descriptor, const char *ext,
                       const uint8_t *text);

/* Reads the triplets of one chunk. A copy reads on from the same place. */
typedef struct {
    Scratch *scratch;
    const uint8_t *base; /* the scratch file's bytes */
    const uint8_t *next, *end;
    const Field *leaf;
    Levels run_levels;
    uint32_t run_left;
    uint64_t rows; /* how many it has started */
} TripletReader;

/* Past the end, each triplet is a null row. */
Levels triplets_peek(const TripletReader *reader);
Triplet triplets_take(TripletReader *reader);

/* Takes one triplet, or several that continue a list and have their values side by side. `count`
 * gets how many. */
Triplet triplets_take_many(TripletReader *reader, uint32_t *count);

/* The blob in a triplet that has a value; the caller frees its `head` and `detail`. `text` gets the
 * bytes that triplets_put_blob() was given as such, or NULL. */
BlobValue triplet_blob(const Triplet *triplet, const uint8_t **text);
