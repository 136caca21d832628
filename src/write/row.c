/* Converts and frees the values of row.h. */
#include "write/row.h"

void blob_value_clear(void *blob)
{
    descriptor_clear(&((BlobValue *)blob)->descriptor);
}

Value value_from_sql(sqlite3_value *value)
{
    int type = sqlite3_value_type(value);
    if (type == SQLITE_NULL)
        return (Value){.type = VALUE_NULL};
    if (type == SQLITE_INTEGER)
        return value_integer(sqlite3_value_int64(value));
    if (type == SQLITE_FLOAT)
        return value_real(sqlite3_value_double(value));

    const void *bytes = sqlite3_value_blob(value);
    return (Value){.type = type == SQLITE_TEXT ? VALUE_TEXT : VALUE_BYTES,
                   .bytes = bytes ? bytes : "",
                   .size = (size_t)sqlite3_value_bytes(value)};
}
