/* vector.h - vectors in SQL, which are float32 bytes or text such as '[1, 0.5]', and the function
 * vector_distance(a, b [, metric]). */
#pragma once

#include <glib.h>
#include <sqlite3.h>

/* The float32 bytes of a value that is not null. */
GBytes *vector_from_sql(sqlite3_value *value, GError **error);

void vector_register(sqlite3 *db);
