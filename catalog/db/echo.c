#include "catalog/db/echo.h"

#include "catalog/db/records.h"

#include <string.h>

Echo echo_of(const Column *column)
{
    if (strcmp(column->name, "uri") == 0)
        return ECHO_URI;
    if (strcmp(column->name, "offset") == 0)
        return ECHO_OFFSET;
    return strcmp(column->name, "length") == 0 ? ECHO_LENGTH : ECHO_NONE;
}

static bool shorten_uri(const char *stored, Arg *value)
{
    size_t length = strlen(stored);
    if (value->type != SQLITE_TEXT || value->size == 0 || value->size > length ||
        memcmp(stored + length - value->size, value->bytes, value->size) != 0)
        return false;
    *value = arg_int((int64_t)value->size);
    return true;
}

bool echo_shorten(Catalog *catalog, Echo echo, const Descriptor *descriptor, Arg *value)
{
    /* Compaction moves managed values. */
    if (descriptor->object && descriptor->object->managed && echo != ECHO_LENGTH)
        return false;
    if (echo == ECHO_URI)
        return descriptor->object &&
               shorten_uri(uri_to_stored(catalog, descriptor->object->uri), value);
    uint64_t known = echo == ECHO_OFFSET ? descriptor->offset : descriptor->length;
    if (value->type != SQLITE_INTEGER || (uint64_t)value->integer != known)
        return false;
    *value = arg_null();
    return true;
}

void echo_append_value(GString *sql, const Column *column, int64_t main_column)
{
    Echo echo = main_column ? echo_of(column) : ECHO_NONE;
    if (echo == ECHO_NONE) {
        append_sql(sql, "v%lld", column->id);
        return;
    }
    append_sql(sql, "iif(echoes & %d, (SELECT ", echo);
    if (echo == ECHO_URI)
        append_sql(sql,
                   "CAST(substr(CAST(uri AS BLOB), -v%lld) AS TEXT) "
                   "FROM rowfs_blobs b JOIN rowfs_objects o ON o.id = object",
                   column->id);
    else
        append_sql(sql, "%s FROM rowfs_blobs b", column->name);
    append_sql(sql, " WHERE b.id = b%lld), v%lld)", main_column, column->id);
}
