/* json.h - Jansson, with scope cleanup; and the strings of JSON that is stored in rows. */
#pragma once

#include <glib.h>
#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Quotes any bytes. Those that are not UTF-8 pass through, as they do in SQLite's own JSON, where
 * Jansson would refuse them. */
void append_json_string(GString *json, const char *text, size_t size);
