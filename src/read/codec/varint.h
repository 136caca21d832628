/* varint.h - numbers of any length, the low bits first. A varint has seven of them in a byte. */
#pragma once

#include <glib.h>
#include <stdint.h>
#include <string.h>

#define VARINT_MAX_BYTES 10

/* Returns the end of what it wrote. */
static inline uint8_t *varint_put(uint8_t *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *out++ = (uint8_t)(number | 0x80);
    *out++ = (uint8_t)number;
    return out;
}

/* Moves `*next` past the number. False if it is cut short or too long. */
static inline bool varint_get(const uint8_t **next, const uint8_t *end, uint64_t *number)
{
    uint64_t sum = 0;
    for (unsigned shift = 0; shift < 64 && *next != end; shift += 7) {
        uint8_t byte = *(*next)++;
        sum |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            *number = sum;
            return true;
        }
    }
    return false;
}

/* The unsigned little-endian number in up to 8 bytes. */
static inline uint64_t little_endian(const uint8_t *bytes, size_t size)
{
    uint64_t number = 0;
    memcpy(&number, bytes, size);
    return GUINT64_FROM_LE(number);
}
