/* Hashes cells with XXH3, seeded by their columns and types. */
#include "catalog/db/digest.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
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

Arg digest_normalize(const Arg *value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE] = "", usual[sizeof text];
    if (value->type != SQLITE_TEXT || value->size >= sizeof text)
        return *value;
    memcpy(text, arg_content(value), value->size);
    if (!g_ascii_isdigit(text[text[0] == '-']) || strlen(text) != value->size)
        return *value;

    int64_t integer = g_ascii_strtoll(text, NULL, 10);
    snprintf(usual, sizeof usual, "%" PRId64, integer);
    if (g_str_equal(text, usual))
        return arg_int(integer);
    double real = g_ascii_strtod(text, NULL);
    g_ascii_formatd(usual, sizeof usual, "%.15g", real);
    return real != trunc(real) && g_str_equal(text, usual) ? (Arg){SQLITE_FLOAT, .real = real}
                                                           : *value;
}

uint64_t digest_of_value(int64_t column, const Arg *given)
{
    const Arg *value = ARGS(digest_normalize(given));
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

uint64_t digest_list_find(GBytes *list, int64_t column)
{
    size_t size = 0;
    const Item *items = list ? g_bytes_get_data(list, &size) : NULL;
    for (size_t i = 0; i < size / sizeof(Item); i++)
        if (GUINT32_FROM_LE(items[i].column) == column)
            return GUINT64_FROM_LE(items[i].digest);
    return 0;
}
