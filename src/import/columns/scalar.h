/* scalar.h - the types of the values that are not nested, and what a table holds for each.
 * The types are Parquet's, which can describe those of the other formats too. So a date or a
 * decimal reads the same from any format. Threads: any thread may call. */
#pragma once

#include "write/row.h"

/* How a value is stored. The numbers are Parquet's. */
typedef enum {
    PHYSICAL_BOOLEAN,
    PHYSICAL_INT32,
    PHYSICAL_INT64,
    PHYSICAL_INT96,
    PHYSICAL_FLOAT,
    PHYSICAL_DOUBLE,
    PHYSICAL_BYTE_ARRAY,
    PHYSICAL_FIXED_BYTES,
} Physical;

typedef enum {
    LOGICAL_NONE, /* just the physical type */
    LOGICAL_NULL,
    LOGICAL_TEXT,
    LOGICAL_JSON,
    LOGICAL_UNSIGNED,
    LOGICAL_DECIMAL,
    LOGICAL_DATE,
    LOGICAL_TIME,
    LOGICAL_TIMESTAMP,
    LOGICAL_INTERVAL,
    LOGICAL_UUID,
    LOGICAL_FLOAT16,
    LOGICAL_LIST,
    LOGICAL_MAP,
} Logical;

typedef struct {
    Physical physical;
    uint32_t width; /* of a value in bytes; 0 for PHYSICAL_BYTE_ARRAY */
    Logical logical;
    uint32_t scale; /* digits after the point, of a decimal or of seconds */
    bool is_utc;
} Type;

ColumnType scalar_column_type(const Type *type);

/* Text borrows from `bytes` or from `buffer`, which is overwritten. */
Value scalar_decode(const Type *type, const uint8_t *bytes, size_t size, GString *buffer);

/* Whether a float32 can hold every value of the type. */
bool scalar_is_float(const Type *type);

/* Appends `count` values of such a type, which lie side by side, as native floats. */
void scalar_append_floats(GString *out, const Type *type, const uint8_t *bytes, size_t count);

/* Whether a value is this text, which is not empty. */
static inline bool scalar_is(const Value *value, const char *text)
{
    return value->size == strlen(text) && memcmp(value->bytes, text, value->size) == 0;
}

/* Appends a value as it stands in JSON, but text without quotes or escapes. */
void scalar_append_text(GString *out, const Type *type, const Value *value);

void scalar_append_json(GString *json, const Type *type, const Value *value);
