/* blob_struct.h - the structs that stand for one blob: each has its bytes, or says where they lie.
 * docs/parquet.md lists them. Threads: one at a time. */
#pragma once

#include "import/columns/cursor.h"

typedef enum {
    MEMBER_DATA,
    MEMBER_URI,
    MEMBER_OFFSET,
    MEMBER_LENGTH,
    MEMBER_TYPE, /* Hudi's, which says whether the data or the reference counts */
    MEMBER_COUNT,
} BlobMember;

typedef struct {
    Field *members[MEMBER_COUNT]; /* all are leaves; NULL where the struct has none */
    bool uri_is_name;             /* Hugging Face's `path` also names bytes that are there */
} BlobStruct;

/* Whether the field is such a struct. */
bool blob_struct_match(const Field *field, BlobStruct *layout);

/* Makes a cursor, as cursor_new() does, for blob_struct_read(). */
Cursor *blob_struct_cursor(const BlobStruct *layout, const CursorMethods *methods,
                           const Field *field);

/* One value. A null one has neither data nor a URI. With both, the URI only names the data. */
typedef struct {
    bool has_data;
    BlobValue data;          /* as CursorMethods.read_blob gives it, even after a failure */
    Value uri;               /* it borrows from the batch */
    uint64_t offset, length; /* the length may be TO_THE_END */
} StructValue;

bool blob_struct_read(const BlobStruct *layout, Cursor *cursor, GString *buffer, StructValue *value,
                      GError **error);
