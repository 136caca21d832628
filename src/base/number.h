/* number.h - numbers as decimal text, with no allocation. Threads: any thread may call. */
#pragma once

#include <glib.h>
#include <stdint.h>

void append_integer(GString *out, int64_t integer);

/* The shortest text that reads back as the same number, with a point or an exponent. NaN is null
 * and infinity is 9e999, as in SQLite's JSON. */
void append_real(GString *out, double real);
