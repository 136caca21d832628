/* render.h - the next value of a branch that holds no blobs, as a scalar, a vector or JSON text. */
#pragma once

#include "import/parquet/branch.h"

/* Buffers that are used again for each row. Text and vectors borrow from them until the next. */
typedef struct {
    GString *text;
    GString *buffer;
    bool names_classes; /* class labels give their names rather than their numbers */
} Render;

void render_init(Render *render, bool names_classes);
void render_clear(Render *render);

/* A leaf gives a scalar, and anything else JSON. */
bool render_value(Render *render, Branch *branch, Value *value, GError **error);

/* Appends a map's key as plain text. */
void render_key(Render *render, Branch *key, GString *out);

/* Whether the branch is a list of floats. */
bool render_may_be_vector(const Branch *branch);

/* If such a branch has one length and no null float throughout the row group that it has just
 * started, that length. Else 0. */
uint32_t render_vector_width(const Branch *branch, uint64_t row_count);

/* Takes nothing, and returns false, unless the next list is `width` floats. */
bool render_vector(Render *render, Branch *branch, uint32_t width, Value *value);
