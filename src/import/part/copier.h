/* copier.h - puts values into one pack, which it starts when the first needs it. Descriptors
 * point to the pack's stand-in. Threads: one at a time. After a failure it can only be freed. */
#pragma once

#include "read/reader.h"
#include "write/pack.h"

#include <stdatomic.h>

typedef struct Copier Copier;

/* All is borrowed. */
typedef struct {
    Reader *reader;
    WorkingSet set;
    const char *directory, *stage; /* see pack_new() */
    uint64_t window;               /* bytes that may be read ahead of the pack's end */
    const atomic_bool *stop;       /* ends a long copy with an error */
} CopierOptions;

Copier *copier_new(const CopierOptions *options);

/* Waits for the reads that are under way. */
void copier_free(Copier *copier);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Copier, copier_free)

/* The pack's stand-in, or NULL while there is none. */
Object *copier_object(const Copier *copier);

/* Starts to copy a value, and at once makes `descriptor`, which is not to be cleared, say where it
 * will lie. A failure to read it may come from any later call. */
bool copier_take(Copier *copier, Descriptor *descriptor, GError **error);

/* Changes `descriptor` as copier_take() did, for a pack that is finished. Give it the same values
 * in the same order. `pack_size` starts as PACK_FIRST_OFFSET, and moves past each. */
void copier_describe(Object *pack, uint64_t *pack_size, Descriptor *descriptor);

/* A value whose bytes the caller has. A small one is inline. The caller clears `descriptor`. */
bool copier_begin_value(Copier *copier, uint64_t length, GError **error);
bool copier_write(Copier *copier, const void *bytes, size_t count, GError **error);
bool copier_end_value(Copier *copier, Descriptor *descriptor, GError **error);

/* Gives away the finished pack, which is NULL if no value needed one. */
bool copier_finish(Copier *copier, Pack **pack, GError **error);
