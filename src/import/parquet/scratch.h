/* scratch.h - bytes that are written once and then read at will, in little memory however many they
 * are: what outgrows a buffer goes to a temporary file, which is mapped.
 * A failure to write sticks until it is checked. Threads: one at a time. */
#pragma once

#include "import/scan/scan.h"

#include <string.h>

#define SCRATCH_BUFFER_SIZE ((size_t)2 << 20)

/* Open only so that small writes can be inlined. */
typedef struct {
    Scan *scan;
    uint8_t *buffer;
    size_t buffered;
    uint64_t spilled;
    int fd; /* -1 until something spills */
    void *map;
    size_t touched;
    GError *error;
} Scratch;

Scratch *scratch_new(Scan *scan);
void scratch_free(Scratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)

/* Empties the scratch file, to be written again. */
void scratch_reset(Scratch *scratch);

void scratch_write_spilling(Scratch *scratch, const void *bytes, size_t count);

static inline void scratch_write(Scratch *scratch, const void *bytes, size_t count)
{
    if (count > SCRATCH_BUFFER_SIZE - scratch->buffered) {
        scratch_write_spilling(scratch, bytes, count);
    } else if (count > 0) {
        memcpy(scratch->buffer + scratch->buffered, bytes, count);
        scratch->buffered += count;
    }
}

static inline uint64_t scratch_size(const Scratch *scratch)
{
    return scratch->spilled + scratch->buffered;
}

/* Whether no write has failed. `error` may be NULL. */
bool scratch_check(const Scratch *scratch, GError **error);

/* Ends the writing, and lends all the bytes until the next reset. */
const uint8_t *scratch_bytes(Scratch *scratch, GError **error);

/* Says that about `count` more bytes were read, so that mapped pages do not pile up. */
void scratch_touch(Scratch *scratch, size_t count);
