/* vector.h - vectors in SQL, which are float32 bytes or text such as '[1, 0.5]', and the function
 * vector_distance(a, b [, metric]). */
#pragma once

#include <glib.h>
#include <sqlite3.h>
#include <stdint.h>

typedef enum {
    METRIC_COSINE,
    METRIC_L2,
    METRIC_DOT,
} Metric;

/* NULL names the default. */
bool vector_metric(const char *name, Metric *metric, GError **error);

/* `floats` need not be aligned. */
double vector_length(const uint8_t *floats, size_t width);

/* The float32 bytes of a value that is not null. */
GBytes *vector_from_sql(sqlite3_value *value, GError **error);

void vector_register(sqlite3 *db);
