/* number.h - numbers as decimal text, with no allocation. Threads: any thread may call. */
#pragma once

#include <glib.h>
#include <stdint.h>

void append_integer(GString *out, int64_t integer);

/* Few digits, but enough to read back as the same number, which still looks like a real. As SQLite
 * has them in JSON, NaN is null and infinity 9e999. */
void append_real(GString *out, double real);
