/* plan.h - which columns a tree of fields gives a table. docs/parquet.md has the rules.
 *
 * A field is one column, unless it is or holds a struct with blobs in it. Then each of the struct's
 * members is, under a dotted name. Threads: one at a time. */
#pragma once

#include "import/columns/blob_struct.h"

typedef struct {
    const Table *table;    /* its columns settle what the fields' types leave open; may be NULL */
    const Field *left_out; /* a member of the root that is no column; may be NULL */
    bool is_shard;         /* other shards may settle a type, which is COLUMN_UNKNOWN until then */
    bool keeps_members;    /* of the structs that stand for blobs, only Hugging Face's counts */
} PlanOptions;

typedef enum {
    PLAN_VALUE,  /* a scalar, or else JSON */
    PLAN_FLOATS, /* a list of floats, which is a vector where its values are alike */
    PLAN_BLOB,   /* a blob leaf, or those of lists and maps */
    PLAN_BLOB_STRUCT,
} PlanKind;

typedef struct {
    Column column; /* its name, type, width, has_files and class names */
    PlanKind kind;
    const Field *field; /* below any lists and maps */
    BlobStruct layout;  /* for PLAN_BLOB_STRUCT */
} PlannedColumn;

/* Returns an array of PlannedColumn, which borrow the fields. It settles which leaves are blobs, so
 * call it before any value is decoded. */
GArray *plan_columns(Field *root, const PlanOptions *options, GError **error);
