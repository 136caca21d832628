#include "store/web/azure.h"

#include "store/http/xml_listing.h"

#include <string.h>

/* Only the middle of the host's name is matched, since each Azure cloud has its own domain. */
bool azure_hosts(const char *uri)
{
    return g_strstr_len(uri, (gssize)uri_root_length(uri), ".blob.core.") != NULL;
}

char *azure_listing_url(const char *uri, const char *query)
{
    return g_strdup_printf("%.*s?%s", (int)uri_container_length(uri, 0), uri, query);
}

/* The directory's name within its container, as plain text. NULL if it is badly encoded. */
static char *prefix_of(const Object *directory)
{
    const char *path = directory->uri + uri_container_length(directory->uri, 0);
    return g_uri_unescape_string(path + (*path == '/'), NULL);
}

static char *page_query(const Object *directory, const Glob *glob, const char *marker)
{
    GString *query = g_string_new("restype=container&comp=list");
    g_autofree char *prefix = prefix_of(directory);
    g_autofree char *start = g_strconcat(prefix ? prefix : "", glob ? glob_stem(glob) : "", NULL);
    if (*start)
        g_string_append_uri_escaped(g_string_append(query, "&prefix="), start, NULL, false);
    if (glob && !glob_is_deep(glob))
        g_string_append(query, "&delimiter=%2F");
    if (marker)
        g_string_append_uri_escaped(g_string_append(query, "&marker="), marker, NULL, false);
    return g_string_free(query, false);
}

static char *entry_uri(const Object *directory, const PageFields entry, const PageFields)
{
    g_autofree char *prefix = prefix_of(directory);
    if (!prefix || !g_str_has_prefix(entry[PAGE_KEY], prefix))
        return NULL;
    GString *uri = g_string_new(directory->uri);
    g_string_append_uri_escaped(uri, entry[PAGE_KEY] + strlen(prefix),
                                G_URI_RESERVED_CHARS_ALLOWED_IN_PATH, false);
    return g_string_free(uri, false);
}

static int64_t entry_time(const char *text)
{
    return curl_getdate(text, NULL);
}

static const char *next_marker(const PageFields page)
{
    return page[PAGE_TOKEN];
}

bool azure_list(Service *service, const Object *directory, const Glob *glob, GPtrArray *objects,
                GError **error)
{
    static const PageFormat format = {
        .entry = "/Blobs/Blob",
        .paths = {[PAGE_KEY] = "/Blobs/Blob/Name",
                  [PAGE_ETAG] = "/Blobs/Blob/Properties/Etag",
                  [PAGE_SIZE] = "/Blobs/Blob/Properties/Content-Length",
                  [PAGE_TIME] = "/Blobs/Blob/Properties/Last-Modified",
                  [PAGE_KIND] = "/Blobs/Blob/Properties/ResourceType",
                  [PAGE_TOKEN] = "/NextMarker"},
        .query = page_query,
        .uri = entry_uri,
        .time = entry_time,
        .next = next_marker,
    };
    return pages_list(&format, service, directory, glob, objects, error);
}
