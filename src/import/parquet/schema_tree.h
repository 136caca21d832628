/* schema_tree.h - reads a Parquet schema into a tree of fields, with the format's many ways to
 * write a list reduced to one. A field's repetition level is its `list_depth`. */
#pragma once

#include "import/columns/field.h"
#include "import/parquet/thrift.h"

typedef struct {
    Field field;
    uint8_t definition; /* see definition_level() */
    size_t index;       /* of a leaf among the leaves, and so among a row group's chunks */
} ParquetField;

typedef struct {
    Field *root;
    GPtrArray *leaves; /* of Field, in order */
} Schema;

/* Reads the footer's list of schema elements. */
Schema *schema_read(Thrift *elements, GError **error);

void schema_free(Schema *schema);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Schema, schema_free)

/* The definition level from which a field is not null. Above it, a list has elements. */
static inline uint8_t definition_level(const Field *field)
{
    return ((const ParquetField *)field)->definition;
}
