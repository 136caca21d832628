/* thrift.h - Thrift's compact protocol, in which Parquet writes its footer and page headers.
 *
 *     for (Thrift field = thrift_struct(outer); thrift_next(&field);)
 *         if (field.id == 3)
 *             rows = thrift_count(&field);
 *
 * A field or element that is not read is skipped. Malformed input, a value of the wrong type
 * included, fails the stream, which ends every loop. */
#pragma once

#include "import/parquet/page_stream.h"

/* The current field of a struct, or element of a list. */
typedef struct {
    PageStream *stream;
    int id;

    uint8_t type;
    bool unread;
    bool in_list;
    uint64_t left; /* elements */
    unsigned depth;
} Thrift;

/* The fields of the struct at the stream's position. */
Thrift thrift_open(PageStream *stream);

/* The fields or elements of a value. Loop over them to their end. */
Thrift thrift_struct(Thrift *value);
Thrift thrift_list(Thrift *value);

bool thrift_next(Thrift *value);

bool thrift_bool(Thrift *value);
int64_t thrift_integer(Thrift *value);

/* Integers that may not be negative, of 64 and 32 bits. */
uint64_t thrift_count(Thrift *value);
uint32_t thrift_size(Thrift *value);

/* Valid UTF-8, for the caller to free. NULL if it has more than `limit` bytes. */
char *thrift_string(Thrift *value, size_t limit);
