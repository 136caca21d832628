/* sqlite_address.h - the `detail` of CODEC_SQLITE, which says how to find a value in a database
 * that may change, and how to tell whether it is still the same. In order, with numbers
 * little-endian and names ending in NUL:
 *
 *     8 bytes     XXH3 of each SQLITE_CHUNK of the value
 *     3 names     the table; the column; the rowid if the value is read in parts, else empty
 *     for each key column:
 *       2 names   the column; its collation, empty for BINARY
 *       5 bytes   SQLite's type code, then the size of
 *       bytes     the key: an integer, a double, UTF-8 or a blob */
#pragma once

#include "base/units.h"
#include "catalog/db/descriptor.h"
#include "read/codec/sqlite_database.h"

#define SQLITE_CHUNK (64 * KIB)

/* Call these in this order. Each part of a value but its last is a whole number of chunks. */
void address_add_hashes(GByteArray *detail, const uint8_t *part, size_t size);
void address_add_column(GByteArray *detail, const char *table, const char *column,
                        const char *rowid);
void address_add_key(GByteArray *detail, const char *name, const char *collation,
                     DatabaseQuery *query, int column);

/* Borrows from its descriptor. */
typedef struct {
    const uint8_t *hashes;
    const char *table, *column, *rowid;
    const uint8_t *keys, *end;
} Address;

bool address_parse(const Descriptor *descriptor, Address *address, GError **error);

/* The query for the value, or for its rowid if it is read in parts; and then its parameters. */
char *address_query(const Address *address);
void address_bind(const Address *address, DatabaseQuery *query);

/* Whether a part of the value, from the start of a chunk to the end of one, is as it was. */
bool address_matches(const Address *address, uint64_t offset, const uint8_t *part, size_t size);
