#include "catalog/db/records.h"

#include "base/units.h"
#include "base/uri_root.h"
#include "catalog/db/connection.h"

#include <string.h>

static bool is_relative(const char *name)
{
    return name[0] != '/' && !strstr(name, "://");
}

const char *uri_to_stored(Catalog *catalog, const char *uri)
{
    size_t length = strlen(catalog->directory);
    if (strncmp(uri, catalog->directory, length - 1) != 0)
        return uri;
    if (uri[length - 1] == '\0')
        return ".";
    return uri[length - 1] == '/' && is_relative(uri + length) ? uri + length : uri;
}

char *uri_from_stored(Catalog *catalog, const char *stored)
{
    if (!stored || strcmp(stored, ".") == 0)
        return g_path_get_dirname(catalog->path);
    if (!is_relative(stored))
        return catalog->publication
                   ? uri_inherit_profile(catalog->publication->uri, g_strdup(stored))
                   : g_strdup(stored);
    if (uri_scheme(catalog->directory) != SCHEME_WEB)
        return g_strconcat(catalog->directory, stored, NULL);
    g_autofree char *escaped = g_uri_escape_string(stored, "/", false);
    return g_strconcat(catalog->directory, escaped, NULL);
}

Object *object_from_query(const Query *query, int first_column)
{
    const Object *publication = query->catalog->publication;
    g_autofree char *uri = uri_from_stored(query->catalog, query_text(query, first_column));
    Object object = {
        .uri = uri,
        .etag = query_text(query, first_column + 1),
        .size = (uint64_t)query_int(query, first_column + 2),
        .mtime = query_int(query, first_column + 3),
        .confined = query_int(query, first_column + 4) != 0 ||
                    (publication && !uri_same_server(publication->uri, uri)),
        .revision = query_text(query, first_column + 5),
        .managed = (uint8_t)query_int(query, first_column + 6),
    };
    if (uri_is_local(uri)) {
        object.ctime = query_int(query, first_column + 7);
        object.fingerprint = (uint64_t)query_int(query, first_column + 8);
    }
    /* A file that went to a server with its catalog has its time there to the second only. */
    if (publication && !object.etag && !uri_is_local(uri))
        object.mtime -= object.mtime % NANOS_PER_SECOND;
    return object_new(&object);
}

Object *object_get(Catalog *catalog, int64_t id, GError **error)
{
    size_t slot = (uint64_t)id % OBJECT_SLOTS;
    if (!catalog->objects[slot].object || catalog->objects[slot].id != id) {
        g_auto(Query) query =
            query_start(catalog, "SELECT " OBJECT_SELECTION " FROM rowfs_objects WHERE id = ?2",
                        ARGS(arg_int(id)));
        if (!query_next(&query)) {
            if (query_ok(&query, error))
                fail_damaged(catalog, error, "object", id);
            return NULL;
        }
        g_clear_pointer(&catalog->objects[slot].object, object_unref);
        catalog->objects[slot].object = object_from_query(&query, 0);
        catalog->objects[slot].id = id;
    }
    return object_ref(catalog->objects[slot].object);
}

bool object_of_pack(Catalog *catalog, const char *uri, Object **object, GError **error)
{
    g_auto(Query) query =
        query_start(catalog,
                    "SELECT uri, etag, size, mtime, confined, revision, 0, 0, 0 FROM rowfs_objects "
                    "WHERE uri = ?2 AND managed",
                    ARGS(arg_text(uri_to_stored(catalog, uri))));
    *object = query_next(&query) ? object_from_query(&query, 0) : NULL;
    return query_ok(&query, error);
}

void records_forget(Catalog *catalog)
{
    for (size_t i = 0; i < OBJECT_SLOTS; i++)
        g_clear_pointer(&catalog->objects[i].object, object_unref);
    memset(catalog->columns, 0, sizeof catalog->columns);
}

bool blob_from_query(const Query *query, Blob *blob, GError **error)
{
    int64_t id = query_int(query, 0);
    int64_t object = query_int(query, 3);
    g_auto(Descriptor) descriptor = {
        .length = (uint64_t)query_int(query, 2),
        .offset = (uint64_t)query_int(query, 4),
        .stored = (uint64_t)query_int(query, object && query_is_null(query, 5) ? 2 : 5),
        .codec = (Codec)query_int(query, 6),
        .decoded = (uint64_t)query_int(query, 7),
        .skip = (uint64_t)query_int(query, 8),
        .detail = query_bytes(query, 9),
        .head = query_bytes(query, 10),
        .checksum = (uint32_t)query_int(query, 11),
    };
    if (object && !(descriptor.object = object_get(query->catalog, object, error)))
        return false;
    if (!descriptor_is_valid(&descriptor))
        return fail_damaged(query->catalog, error, "blob", id);

    *blob = (Blob){.id = id, .column = query_int(query, 1), .descriptor = descriptor};
    descriptor = (Descriptor){};
    return true;
}
