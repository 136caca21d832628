/* result.h - gathers rows of Values, and gives them away as an Arrow stream of one batch.
 *
 * SQL's values have types, but its columns need not, so a column's type is the smallest that holds
 * all its values exactly: null, int64, float64, large_string or large_binary. A column of vectors
 * is a fixed_size_list of float32, and one of lists of blobs is a map from key to bytes. Threads:
 * one at a time. */
#pragma once

#include "base/arrow.h"
#include "write/row.h"

typedef struct Result Result;

Result *result_new(const char *const *names, size_t count);

void result_free(Result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Result, result_free)

/* Says that the column's bytes are vectors of this width. */
void result_set_width(Result *result, size_t column, uint32_t width);

void result_add_row(Result *result, const Value *row);

/* Fails if a column has both lists and other values. */
bool result_check(const Result *result, GError **error);

/* Takes the result. */
void result_export(Result *result, struct ArrowArrayStream *out);

/* An array with no children, which takes `count` buffers from g_malloc. */
struct ArrowArray array_of_buffers(int64_t length, int64_t nulls, void *const *buffers,
                                   size_t count);

static inline void bitmap_set(uint8_t *bits, size_t index)
{
    bits[index / 8] |= (uint8_t)(1U << index % 8);
}
