/* part_layout.h - what the writer and the reader of parts agree on.
 *
 *     part    = record* summary* summaries_offset:u64
 *     record  = size:u64 flags [node] [id] [identity] [count value*]
 *     summary = records_end fingerprint key count column* count note* count absent*
 *                                                                   one for each object
 *
 * Summaries come last because columns may be declared at any time. Numbers are varints unless
 * marked. Bytes are their size plus one, or 0 for NULL, and then themselves; strings keep their
 * NUL.
 */
#pragma once

#include "base/object.h"

enum {
    FLAG_ROW = 1,
    FLAG_NODE = 2,
    FLAG_ID = 4,
    FLAG_IDENTITY = 8,
};

/* A descriptor's object. Both sides keep the same small table of other people's objects, so that
 * one is spelled out once and memory is bounded however many there are. */
enum {
    OBJECT_NONE,
    OBJECT_OWN,
    OBJECT_PACK,
    OBJECT_NEW,  /* its fields follow, and it takes its slot */
    OBJECT_SLOT, /* plus the slot's number */
};

#define OBJECT_SLOTS 1024

static inline size_t object_slot(const Object *object)
{
    return object_hash(object) % OBJECT_SLOTS;
}

static inline void object_slots_free(Object **slots)
{
    for (size_t i = 0; slots && i < OBJECT_SLOTS; i++)
        g_clear_pointer(&slots[i], object_unref);
    g_free(slots);
}
