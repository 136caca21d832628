/* page_header.h - the header before each page of a column chunk. */
#pragma once

#include "import/parquet/page_stream.h"

/* The numbers of both are the format's. */
typedef enum {
    PAGE_DATA = 0,
    PAGE_DICTIONARY = 2,
    PAGE_DATA_V2 = 3,
} PageType;

typedef enum {
    ENCODING_PLAIN = 0,
    ENCODING_PLAIN_DICTIONARY = 2,
    ENCODING_RLE = 3,
    ENCODING_BIT_PACKED = 4,
    ENCODING_DELTA_BINARY_PACKED = 5,
    ENCODING_DELTA_LENGTH_BYTE_ARRAY = 6,
    ENCODING_DELTA_BYTE_ARRAY = 7,
    ENCODING_RLE_DICTIONARY = 8,
    ENCODING_BYTE_STREAM_SPLIT = 9,
} Encoding;

typedef struct {
    Encoding encoding;
    uint32_t size; /* in version 2 */
} LevelsHeader;

typedef struct {
    PageType type;
    uint32_t stored, decoded; /* sizes of the body */
    uint32_t count;           /* of triplets, or of a dictionary's values */
    Encoding encoding;
    LevelsHeader repetition, definition;
    bool is_compressed; /* if its chunk is */
    bool has_crc;
    uint32_t crc; /* of the stored body */
} PageHeader;

/* Leaves the stream at the page's body, and fails it if the header is malformed. */
PageHeader header_read(PageStream *stream);
