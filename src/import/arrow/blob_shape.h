/* blob_shape.h - the shapes in which an Arrow field holds one blob: binary, or a struct that has
 * its bytes or says where they lie. docs/library.md lists them. */
#pragma once

#include "import/arrow/field.h"

/* The fields that make up a value. Those that it lacks are NULL. */
typedef struct {
    const ArrowField *data;
    const ArrowField *uri, *offset, *length;
    const ArrowField *type, *reference; /* Hudi's; the three above are then the reference's */
    bool uri_is_name;                   /* Hugging Face's `path` also names bytes that are there */
} BlobShape;

bool blob_shape_of(const ArrowField *field, BlobShape *shape);

/* Both are null for a null blob. With both, `uri` is only the name that the bytes once had. */
typedef struct {
    Value data, uri;
    uint64_t offset, length; /* the length may be TO_THE_END */
} ShapedBlob;

bool blob_shape_read(const BlobShape *shape, const ArrowField *field, int64_t position,
                     ShapedBlob *blob, GError **error);
