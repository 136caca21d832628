/* shared.h - reference-counted memory for any thread. GLib has this too, but ThreadSanitizer
 * cannot see its atomics, and so takes each last release for a race. */
#pragma once

#include <stddef.h>

/* Returns a zeroed block that has one reference. */
void *shared_new(size_t size);

void *shared_ref(void *block);

/* The last reference calls `clear`, which may be NULL, and frees the block. */
void shared_unref(void *block, void (*clear)(void *block));
