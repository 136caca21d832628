/* ext.h - what `{ext}` is for a value. Results include the dot; NULL means unknown.
 * Threads: any thread may call. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* How many of a value's first bytes ext_from_bytes() can use. */
#define EXT_SNIFF_BYTES 64

/* Points into `name`. A compressed file keeps both parts, as in ".nii.gz". */
const char *ext_from_name(const char *name);

const char *ext_from_mime(const char *type);
const char *ext_from_bytes(const uint8_t *start, size_t count);
