/* Hashes cells with XXH3, seeded by their columns and types. */
#include "catalog/db/digest.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

/* An item of a list, in little-endian order. */
typedef struct [[gnu::packed]] {
    uint32_t column;
    uint64_t digest;
} Item;

static uint64_t hash_number(uint64_t number, uint64_t seed)
{
    uint64_t portable = GUINT64_TO_LE(number);
    return XXH3_64bits_withSeed(&portable, sizeof portable, seed);
}

uint64_t digest_of_value(int64_t column, const Arg *value)
{
    if (value->type == SQLITE_NULL)
        return 0;
    if (value->type == SQLITE_FLOAT && fabs(value->real) < 0x1p63 &&
        value->real == trunc(value->real))
        return digest_of_value(column, ARGS(arg_int((int64_t)value->real)));

    uint64_t seed = hash_number(column, value->type);
    if (value->type == SQLITE_TEXT || value->type == SQLITE_BLOB)
        return XXH3_64bits_withSeed(arg_content(value), value->size, seed);
    uint64_t bits = value->integer;
    if (value->type == SQLITE_FLOAT)
        memcpy(&bits, &value->real, sizeof bits);
    return hash_number(bits, seed);
}

uint64_t digest_of_blob(int64_t column, const char *key, uint64_t length)
{
    return hash_number(length, digest_of_value(column, ARGS(arg_text(key ? key : ""))));
}

void digest_list_append(GByteArray *list, int64_t column, uint64_t digest)
{
    Item item = {GUINT32_TO_LE(column), GUINT64_TO_LE(digest)};
    if (digest)
        g_byte_array_append(list, (const uint8_t *)&item, sizeof item);
}

uint64_t digest_list_sum(GBytes *list, int64_t column)
{
    size_t size = 0;
    const Item *items = list ? g_bytes_get_data(list, &size) : NULL;
    uint64_t sum = 0;
    for (size_t i = 0; i < size / sizeof(Item); i++)
        if (!column || GUINT32_FROM_LE(items[i].column) == column)
            sum += GUINT64_FROM_LE(items[i].digest);
    return sum;
}
