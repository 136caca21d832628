/* field.h - a schema as a tree of structs, lists, maps and leaves, whatever format it came from.
 * A format that needs more about each field puts a Field at the start of a struct of its own.
 * Threads: one at a time. */
#pragma once

#include "base/error.h"
#include "import/columns/scalar.h"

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
    uint8_t list_depth;  /* how many lists and maps enclose it, itself included */
    uint32_t length;     /* of a list whose type fixes that; else 0 */
    bool is_files;       /* --blob names it */

    /* These are of a leaf. */
    Type type;
    bool is_blob;      /* its values are located rather than read */
    char *class_names; /* of a class label, as a JSON array; else NULL */
} Field;

/* Allocates `size` bytes of zeros that start with a Field. Its parent owns it, if it has one. */
void *field_new(size_t size, Field *parent, FieldKind kind, const char *name);

void field_free(Field *field);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Field, field_free)

/* Gives a leaf its type. Bytes that the type does not explain are a blob, unless they are a key. */
void field_set_type(Field *leaf, const Type *type);

static inline Field *field_child(const Field *field, size_t index)
{
    return field->children->pdata[index];
}

static inline bool field_is_text(const Field *field)
{
    return field->type.logical == LOGICAL_TEXT || field->type.logical == LOGICAL_JSON;
}

/* Writers that infer types give this one to a field in which they saw nothing but nulls. */
static inline bool field_is_null(const Field *field)
{
    return field->type.logical == LOGICAL_NULL;
}

/* What a list or map holds, through any depth of them. For another field, itself. */
Field *field_content(const Field *field);

/* The struct members that lead to the field, joined by dots. The caller frees it. */
char *field_path(const Field *field);

/* Marks the fields that a --blob option names, in any letter case. False if there is none. */
bool field_mark_files(Field *root, const char *path);
