/* real.h - floating-point numbers as text. Threads: any thread may call. */
#pragma once

#include <glib.h>

/* Few digits, but enough to read back as the same number, which still looks like a real. As SQLite
 * has them in JSON, NaN is null and infinity 9e999. */
void append_real(GString *text, double real);
