#include "read/codec/sqlite_address.h"

#include "base/checksum.h"
#include "base/error.h"
#include "catalog/db/query.h"

#include <string.h>

/* An integer or a double, as the bits that are stored. */
typedef union {
    uint64_t bits;
    int64_t integer;
    double real;
} Number;

typedef struct {
    const char *name, *collation;
    uint8_t type;
    const uint8_t *bytes;
    uint32_t size;
} Key;

static uint64_t hash_chunk(const uint8_t *part, size_t size, size_t start)
{
    return GUINT64_TO_LE(XXH3_64bits(part + start, MIN(SQLITE_CHUNK, size - start)));
}

void address_add_hashes(GByteArray *detail, const uint8_t *part, size_t size)
{
    for (size_t start = 0; start < size; start += SQLITE_CHUNK) {
        uint64_t hash = hash_chunk(part, size, start);
        g_byte_array_append(detail, (const uint8_t *)&hash, sizeof hash);
    }
}

bool address_matches(const Address *address, uint64_t offset, const uint8_t *part, size_t size)
{
    for (size_t start = 0; start < size; start += SQLITE_CHUNK) {
        uint64_t hash = hash_chunk(part, size, start);
        if (memcmp(address->hashes + (offset + start) / SQLITE_CHUNK * sizeof hash, &hash,
                   sizeof hash) != 0)
            return false;
    }
    return true;
}

static void add_name(GByteArray *detail, const char *name)
{
    g_byte_array_append(detail, (const uint8_t *)name, strlen(name) + 1);
}

void address_add_column(GByteArray *detail, const char *table, const char *column,
                        const char *rowid)
{
    add_name(detail, table);
    add_name(detail, column);
    add_name(detail, rowid);
}

void address_add_key(GByteArray *detail, const char *name, const char *collation,
                     DatabaseQuery *query, int column)
{
    uint8_t type = sqlite3_column_type(query, column);
    Number number = {};
    const void *bytes = &number;
    size_t size = sizeof number;
    if (type == SQLITE_INTEGER)
        number.integer = sqlite3_column_int64(query, column);
    else if (type == SQLITE_FLOAT)
        number.real = sqlite3_column_double(query, column);
    else
        bytes = database_bytes(query, column, &size);
    number.bits = GUINT64_TO_LE(number.bits);

    uint32_t stored_size = GUINT32_TO_LE(size);
    add_name(detail, name);
    add_name(detail, g_ascii_strcasecmp(collation, "BINARY") == 0 ? "" : collation);
    g_byte_array_append(detail, &type, 1);
    g_byte_array_append(detail, (const uint8_t *)&stored_size, sizeof stored_size);
    g_byte_array_append(detail, bytes, size);
}

static bool take_name(const uint8_t **at, const uint8_t *end, const char **name)
{
    const uint8_t *nul = memchr(*at, '\0', end - *at);
    *name = (const char *)*at;
    *at = nul ? nul + 1 : end;
    return nul != NULL;
}

static bool take_key(const uint8_t **at, const uint8_t *end, Key *key)
{
    if (!take_name(at, end, &key->name) || !take_name(at, end, &key->collation) ||
        (size_t)(end - *at) < 1 + sizeof key->size)
        return false;
    key->type = **at;
    memcpy(&key->size, *at + 1, sizeof key->size);
    key->size = GUINT32_FROM_LE(key->size);
    key->bytes = *at + 1 + sizeof key->size;
    if (key->size > end - key->bytes)
        return false;
    *at = key->bytes + key->size;
    return true;
}

static bool take_address(const Descriptor *descriptor, Address *address)
{
    size_t size = 0;
    const uint8_t *at = descriptor->detail ? g_bytes_get_data(descriptor->detail, &size) : NULL;
    uint64_t hash_bytes = (descriptor->length + SQLITE_CHUNK - 1) / SQLITE_CHUNK * sizeof(uint64_t);
    if (descriptor->length > INT_MAX || hash_bytes >= size)
        return false;

    const uint8_t *end = at + size;
    *address = (Address){.hashes = at, .end = end};
    at += hash_bytes;
    if (!take_name(&at, end, &address->table) || !take_name(&at, end, &address->column) ||
        !take_name(&at, end, &address->rowid))
        return false;
    address->keys = at;
    for (Key key; take_key(&at, end, &key);)
        if (at == end)
            return true;
    return false;
}

bool address_parse(const Descriptor *descriptor, Address *address, GError **error)
{
    if (uri_is_local(descriptor->object->uri) && take_address(descriptor, address))
        return true;
    fail(error, ERROR_INVALID, "the catalog's address of a value in this database is damaged");
    return false;
}

char *address_query(const Address *address)
{
    GString *sql = g_string_new(NULL);
    append_sql(sql, "SELECT \"%w\" FROM \"%w\" WHERE true",
               *address->rowid ? address->rowid : address->column, address->table);
    Key key;
    for (const uint8_t *at = address->keys; take_key(&at, address->end, &key);)
        append_sql(sql, " AND \"%w\" = ? COLLATE \"%w\"", key.name,
                   *key.collation ? key.collation : "BINARY");
    return g_string_free(sql, FALSE);
}

void address_bind(const Address *address, DatabaseQuery *query)
{
    Key key;
    const uint8_t *at = address->keys;
    for (int index = 1; take_key(&at, address->end, &key); index++) {
        Number number = {};
        memcpy(&number, key.bytes, MIN(key.size, sizeof number));
        number.bits = GUINT64_FROM_LE(number.bits);
        if (key.type == SQLITE_INTEGER)
            sqlite3_bind_int64(query, index, number.integer);
        else if (key.type == SQLITE_FLOAT)
            sqlite3_bind_double(query, index, number.real);
        else if (key.type == SQLITE_TEXT)
            sqlite3_bind_text64(query, index, (const char *)key.bytes, key.size, SQLITE_TRANSIENT,
                                SQLITE_UTF8);
        else
            sqlite3_bind_blob64(query, index, key.bytes, key.size, SQLITE_TRANSIENT);
    }
}
