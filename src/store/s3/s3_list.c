/* s3_list.c - lists the objects of a bucket with ListObjectsV2, page by page. */
#include "store/http/xml_listing.h"
#include "store/s3/s3.h"

/* The parameters are written in sorted order, which signing requires. */
static char *page_query(const Object *directory, const Glob *glob, const char *token)
{
    GString *query = g_string_new(NULL);
    if (token) {
        g_string_append(query, "continuation-token=");
        g_string_append_c(g_string_append_uri_escaped(query, token, NULL, false), '&');
    }
    if (glob && !glob_is_deep(glob))
        g_string_append(query, "delimiter=%2F&");
    g_string_append(query, "encoding-type=url&list-type=2&prefix=");
    const char *prefix = directory->uri + uri_root_length(directory->uri) + 1;
    g_string_append_uri_escaped(query, prefix, NULL, false);
    g_string_append_uri_escaped(query, glob ? glob_stem(glob) : "", NULL, false);
    return g_string_free(query, false);
}

static char *entry_uri(const Object *directory, const PageFields entry, const PageFields page)
{
    g_autofree char *key =
        g_strcmp0(page[PAGE_ENCODING], "url") == 0
            ? g_uri_unescape_string(g_strdelimit(entry[PAGE_KEY], "+", ' '), NULL)
            : g_strdup(entry[PAGE_KEY]);
    int root = (int)uri_root_length(directory->uri);
    return key && g_str_has_prefix(key, directory->uri + root + 1)
               ? g_strdup_printf("%.*s/%s", root, directory->uri, key)
               : NULL;
}

static int64_t entry_time(const char *text)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, NULL);
    return time ? g_date_time_to_unix(time) : -1;
}

static const char *next_token(const PageFields page)
{
    if (g_strcmp0(page[PAGE_TRUNCATED], "false") == 0)
        return "";
    return page[PAGE_TRUNCATED] && page[PAGE_TOKEN] && *page[PAGE_TOKEN] ? page[PAGE_TOKEN] : NULL;
}

bool s3_list(Service *service, const Object *directory, const Glob *glob, GPtrArray *objects,
             GError **error)
{
    static const PageFormat format = {
        .entry = "/Contents",
        .paths = {[PAGE_KEY] = "/Contents/Key",
                  [PAGE_ETAG] = "/Contents/ETag",
                  [PAGE_SIZE] = "/Contents/Size",
                  [PAGE_TIME] = "/Contents/LastModified",
                  [PAGE_ENCODING] = "/EncodingType",
                  [PAGE_TRUNCATED] = "/IsTruncated",
                  [PAGE_TOKEN] = "/NextContinuationToken"},
        .query = page_query,
        .uri = entry_uri,
        .time = entry_time,
        .next = next_token,
    };
    return pages_list(&format, service, directory, glob, objects, error);
}
