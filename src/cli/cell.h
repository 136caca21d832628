/* cell.h - writes one value as text, in each output format. Threads: any thread may call. */
#pragma once

#include "write/row.h"

/* Appends text with its control characters, and bytes that are not UTF-8, written as C escapes. */
void append_printable(GString *out, const char *text, size_t size);

/* The result is safe to show on a terminal, and long binary values are cut short. */
void append_table_cell(GString *out, const Value *value);

/* Null is an empty field, empty text a quoted one, and binary base64. Text that a spreadsheet would
 * run as a formula gains a leading apostrophe. */
void append_csv_cell(GString *out, const Value *value);

/* Bytes that are not UTF-8 become U+FFFD in text; a binary value is base64. */
void append_json_cell(GString *out, const Value *value);

/* How many terminal columns a table cell takes. */
size_t cell_width(const char *cell);
