/* pack_value.h - checks the values that are read from packs.
 *
 * A read of version 2 checks the blocks that it touches. Version 1 has one checksum for a whole
 * value, so the first read of a part reads all of it, and the process remembers that it was sound.
 * Damage gives ERROR_INVALID with the pack's URI, and the bytes are dropped from the cache.
 * Threads: any thread may call. */
#pragma once

#include "read/codec/codec.h"
#include "read/object/input.h"

/* The plain value of a pack that holds the stored bytes of a managed blob. It borrows the object.
 */
Descriptor pack_value_of(const Descriptor *blob);

/* Where the first of the bytes lies that the check of such a value reads. */
uint64_t pack_record_start(const Descriptor *value);

typedef bool (*PackValueWrite)(void *data, const void *bytes, size_t count, GError **error);

/* Reads and checks a whole value through `input`, which is of its pack and reads from `objects`.
 * `write` may be NULL. It may have been given some parts by the time that the check fails. */
bool pack_value_scan(ObjectReader objects, Input *input, const Descriptor *value,
                     PackValueWrite write, void *data, GError **error);

/* The threads that check large values of version 1, and the values that have passed. */
typedef struct PackChecks PackChecks;

PackChecks *pack_checks_new(void);

/* Waits for the checks that are under way. */
void pack_checks_free(PackChecks *checks);
