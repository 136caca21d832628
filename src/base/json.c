/* json.c - escapes the strings of JSON that is stored in rows. */
#include "base/json.h"

void append_json_string(GString *json, const char *text, size_t size)
{
    g_string_append_c(json, '"');
    for (const char *end = text + size; text < end; text++) {
        if (*text == '\n')
            g_string_append(json, "\\n");
        else if ((guchar)*text < ' ')
            g_string_append_printf(json, "\\u%04x", *text);
        else if (*text == '"' || *text == '\\')
            g_string_append_c(g_string_append_c(json, '\\'), *text);
        else
            g_string_append_c(json, *text);
    }
    g_string_append_c(json, '"');
}
