/* values.h - the values of a page, in any encoding, on their way into triplets.
 * Threads: one at a time. */
#pragma once

#include "import/parquet/binary.h"
#include "import/parquet/encoding.h"
#include "import/parquet/page_header.h"

/* What decoding a chunk works with. Its pointers are borrowed. */
typedef struct {
    PageStream *stream;
    Scratch *triplets;
    Scratch *held; /* the parts of a page that are read side by side */
    Binary *binary;
    GArray *dictionary; /* of uint64_t: where each of its values lies in `triplets` */
    const Field *leaf;
    uint64_t end;    /* of the file's pages */
    uint64_t unread; /* how many of their bytes no chunk has claimed */
} Decoding;

typedef struct Values Values;

struct Values {
    const Decoding *decoding;
    bool (*put)(Values *values, Levels levels, GError **error);
    Encoding encoding;
    uint64_t start, middle, end; /* of what is held; prefix lengths end in the middle */
    const uint8_t *held;
    uint64_t index;
    unsigned bit_width;
    RunDecoder runs;
    uint64_t last_value; /* where it lies in `triplets` */
    uint64_t last_length;
};

/* Reads the values of a dictionary page from the stream. */
bool values_read_dictionary(const Decoding *decoding, const PageHeader *header, GError **error);

/* Takes from the stream, which is at a data page's values, what must be held to decode them. Byte
 * arrays are not: they pass through, so a page of blobs may have any size. */
bool values_hold(Values *values, const Decoding *decoding, const PageHeader *header,
                 GError **error);

/* Follows values_hold(), with all the bytes that are held. */
void values_start(Values *values, const uint8_t *held);

/* Puts `count` triplets of the same levels, with the next values. */
bool values_put(Values *values, Levels levels, uint32_t count, GError **error);

/* Moves `count` bytes from the stream to those that are held. */
void decoding_hold(const Decoding *decoding, uint64_t count);
