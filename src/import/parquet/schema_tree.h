/* schema_tree.h - a Parquet schema as a tree of structs, lists, maps and leaves, with the format's
 * many ways to write a list reduced to one. */
#pragma once

#include "import/parquet/thrift.h"

/* The numbers are the format's. */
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

typedef enum {
    FIELD_LEAF,
    FIELD_STRUCT,
    FIELD_LIST, /* one child, the element */
    FIELD_MAP,  /* two children: the key, which is a leaf, and the value */
} FieldKind;

typedef struct Field {
    FieldKind kind;
    char *name;
    struct Field *parent;
    GPtrArray *children; /* of Field */

    /* The definition level from which the field is not null. Above it, a list has elements. */
    uint8_t definition;
    /* The lists that enclose it, itself included. A slot of this level continues a list. */
    uint8_t repetition;

    bool is_files; /* --blob names it */

    /* Of a leaf. */
    Type type;
    size_t index;      /* among the leaves, and so among a row group's chunks */
    bool is_blob;      /* its values are located rather than read */
    GStrv class_names; /* of a class label; else NULL */
    size_t class_count;
} Field;

typedef struct {
    Field *root;
    GPtrArray *leaves; /* of Field, in order */
} Schema;

/* Reads the footer's list of schema elements. */
Schema *schema_read(Thrift *elements, GError **error);

void schema_free(Schema *schema);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Schema, schema_free)

static inline Field *field_child(const Field *field, size_t index)
{
    return field->children->pdata[index];
}

/* What a list or map holds, through any depth of them. For another field, itself. */
Field *field_content(const Field *field);

/* The struct members that lead to the field, joined by dots. The caller frees it. */
char *field_path(const Field *field);
