/* row.h - rows on their way into a table. Every pointer is only lent for the call. */
#pragma once

#include "catalog/db/descriptor.h"
#include "catalog/db/table.h"

#include <sys/types.h>

typedef struct {
    Descriptor descriptor;
    const char *ext; /* ".jpg"; NULL if unknown */
    const char *key; /* its place in a COLUMN_BLOB_LIST: "0", a map's key, or "0.1" when nested */
} BlobValue;

/* For an array of BlobValue that owns the descriptors. */
void blob_value_clear(void *blob);

typedef enum {
    VALUE_NULL,
    VALUE_INTEGER,
    VALUE_REAL,
    VALUE_TEXT,  /* need not be UTF-8, nor end in NUL */
    VALUE_BYTES, /* a vector's floats, or small binary that is no file */
} ValueType;

/* A blob column's value is VALUE_NULL with its blobs; a null one has none. An ordinary column with
 * `has_files` may give one blob for its file, which else holds the value as text. */
typedef struct {
    ValueType type;
    int64_t integer;
    double real;
    const void *bytes;
    size_t size;
    const BlobValue *blobs;
    size_t blob_count;
} Value;

/* A place in the tree of a table of named files. */
typedef struct {
    const char *path; /* as the source has it */
    mode_t mode;      /* type and permissions */
    int64_t mtime;    /* nanoseconds since 1970 */
    const char *link; /* a symbolic link's target */
} Node;

typedef struct {
    const Value *values; /* in the order that the columns were declared; missing ones are null */
    size_t count;
    const Node *file; /* in a table of named files, the row's own; else NULL */
    bool has_id;      /* the source has stable ids, and this is the row's */
    int64_t id;
    uint64_t identity; /* a hash by which its source knows it, in any object; 0 if there is none */
} Row;

/* Borrows the bytes. */
Value value_from_sql(sqlite3_value *value);

/* A string to be freed, or NULL if the value is no text. */
static inline char *value_copy_text(const Value *value)
{
    return value->type == VALUE_TEXT ? g_strndup(value->bytes, value->size) : NULL;
}

static inline Value value_integer(int64_t integer)
{
    return (Value){.type = VALUE_INTEGER, .integer = integer};
}

static inline Value value_real(double real)
{
    return (Value){.type = VALUE_REAL, .real = real};
}

static inline Value value_text(const char *text, size_t size)
{
    return (Value){.type = VALUE_TEXT, .bytes = text, .size = size};
}

static inline Value text_or_null(const char *text)
{
    return text ? value_text(text, strlen(text)) : (Value){.type = VALUE_NULL};
}

static inline Value value_blobs(const BlobValue *blobs, size_t count)
{
    return (Value){.blobs = blobs, .blob_count = count};
}
