#include "store/s3_list.h"

#include "base/error.h"
#include "base/io.h"
#include "store/document.h"

#include <expat.h>
#include <string.h>

typedef struct {
    char *key, *etag, *size, *time;
} Entry;

/* The keys are decoded last, because the element that says how may follow them. */
typedef struct {
    GString *path; /* of the open element */
    GString *text;
    Entry entry;
    GArray *entries;
    char *truncated, *encoding, *token;
} Page;

static void entry_clear(void *data)
{
    Entry *entry = data;
    g_free(entry->key);
    g_free(entry->etag);
    g_free(entry->size);
    g_free(entry->time);
}

static void page_clear(Page *page)
{
    g_string_free(page->path, true);
    g_string_free(page->text, true);
    entry_clear(&page->entry);
    g_array_unref(page->entries);
    g_free(page->truncated);
    g_free(page->encoding);
    g_free(page->token);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Page, page_clear)

static void open_element(void *data, const char *name, const char **attributes G_GNUC_UNUSED)
{
    Page *page = data;
    g_string_append(g_string_append_c(page->path, '/'), name);
    g_string_truncate(page->text, 0);
}

static void add_text(void *data, const char *text, int length)
{
    g_string_append_len(((Page *)data)->text, text, length);
}

static void close_element(void *data, const char *name)
{
    Page *page = data;
    const struct {
        const char *path;
        char **value;
    } fields[] = {
        {"/Contents/Key", &page->entry.key},      {"/Contents/ETag", &page->entry.etag},
        {"/Contents/Size", &page->entry.size},    {"/Contents/LastModified", &page->entry.time},
        {"/IsTruncated", &page->truncated},       {"/EncodingType", &page->encoding},
        {"/NextContinuationToken", &page->token},
    };
    const char *below_root = strchrnul(page->path->str + 1, '/');
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (g_str_equal(below_root, fields[i].path) && !*fields[i].value)
            *fields[i].value = g_strdup(page->text->str);
    if (g_str_equal(below_root, "/Contents")) {
        g_array_append_val(page->entries, page->entry);
        page->entry = (Entry){0};
    }
    g_string_truncate(page->path, page->path->len - strlen(name) - 1);
}

static bool parse_page(const GString *xml, Page *page)
{
    XML_Parser parser = XML_ParserCreate(NULL);
    XML_SetUserData(parser, page);
    XML_SetElementHandler(parser, open_element, close_element);
    XML_SetCharacterDataHandler(parser, add_text);
    bool parsed = XML_Parse(parser, xml->str, (int)xml->len, true) == XML_STATUS_OK;
    XML_ParserFree(parser);
    return parsed;
}

static bool add_entry(const Object *directory, const Entry *entry, bool is_encoded,
                      GPtrArray *objects)
{
    Object object = {0};
    g_autoptr(GDateTime) time =
        entry->time ? g_date_time_new_from_iso8601(entry->time, NULL) : NULL;
    if (!entry->key || !time || !entry->size ||
        !g_ascii_string_to_unsigned(entry->size, 10, 0, INT64_MAX, &object.size, NULL))
        return false;
    g_autofree char *key = is_encoded
                               ? g_uri_unescape_string(g_strdelimit(entry->key, "+", ' '), NULL)
                               : g_strdup(entry->key);
    if (!key)
        return false;
    if (g_str_has_suffix(key, "/") && object.size == 0) /* it only marks a folder */
        return true;

    g_autofree char *uri =
        g_strdup_printf("%.*s/%s", (int)uri_root_length(directory->uri), directory->uri, key);
    const char *quote = entry->etag && entry->etag[0] == '"' ? "" : "\"";
    g_autofree char *etag =
        entry->etag && *entry->etag ? g_strconcat(quote, entry->etag, quote, NULL) : NULL;
    object.uri = uri;
    object.etag = etag;
    /* Whole seconds, as in a Last-Modified header. */
    object.mtime = timespec_to_nanos((struct timespec){.tv_sec = g_date_time_to_unix(time)});
    g_ptr_array_add(objects, object_new(&object));
    return g_str_has_prefix(uri, directory->uri);
}

/* Replaces `token` with the next page's, or with NULL after the last. */
static bool add_page(const Object *directory, const GString *xml, GPtrArray *objects, char **token)
{
    g_auto(Page) page = {g_string_new(NULL), g_string_new(NULL),
                         .entries = g_array_new(false, false, sizeof(Entry))};
    g_array_set_clear_func(page.entries, entry_clear);
    if (!parse_page(xml, &page) || !page.truncated)
        return false;
    for (unsigned i = 0; i < page.entries->len; i++)
        if (!add_entry(directory, &g_array_index(page.entries, Entry, i),
                       g_strcmp0(page.encoding, "url") == 0, objects))
            return false;

    g_autofree char *previous = g_steal_pointer(token);
    if (g_str_equal(page.truncated, "false"))
        return true;
    *token = g_steal_pointer(&page.token);
    return *token && g_strcmp0(*token, previous) != 0;
}

/* In the sorted order that signing needs. */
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

bool s3_list(Service *service, const Object *directory, const Glob *glob, GPtrArray *objects,
             GError **error)
{
    g_autofree char *token = NULL;
    do {
        g_autofree char *query = page_query(directory, glob, token);
        g_autoptr(GString) xml = document_get(service, directory, query, NULL, error);
        if (!xml)
            return false;
        if (!add_page(directory, xml, objects, &token))
            return fail(error, ERROR_INVALID, "%s: the server sent a damaged listing",
                        directory->uri);
    } while (token);
    return true;
}
