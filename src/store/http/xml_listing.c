#include "store/http/xml_listing.h"

#include "base/error.h"
#include "base/io.h"
#include "store/http/document.h"
#include "store/http/xml.h"

#include <string.h>

/* A service may send the status 200 and then fail within the page, so a damaged page is retried. */
#define PAGE_TRIES 5

/* Entries are decoded after the whole page is parsed, since their encoding may be stated last. */
typedef struct {
    const PageFormat *format;
    PageFields fields, entry;
    GArray *entries; /* of PageFields */
} Page;

static void fields_clear(void *data)
{
    char **fields = data;
    for (PageField field = 0; field < PAGE_FIELDS; field++)
        g_free(fields[field]);
}

static void page_clear(Page *page)
{
    fields_clear(page->fields);
    fields_clear(page->entry);
    g_array_unref(page->entries);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Page, page_clear)

static void keep_element(void *data, const char *path, const char *text)
{
    Page *page = data;
    for (PageField field = 0; field < PAGE_FIELDS; field++) {
        char **fields = field < PAGE_ENCODING ? page->entry : page->fields;
        if (!fields[field] && g_strcmp0(path, page->format->paths[field]) == 0)
            fields[field] = g_strdup(text);
    }
    if (g_str_equal(path, page->format->entry)) {
        g_array_append_vals(page->entries, page->entry, 1);
        memset(page->entry, 0, sizeof page->entry);
    }
}

static bool add_entry(const Page *page, const Object *directory, const PageFields entry,
                      GPtrArray *objects)
{
    if (g_strcmp0(entry[PAGE_KIND], "directory") == 0)
        return true;
    Object object = {};
    int64_t seconds = entry[PAGE_TIME] ? page->format->time(entry[PAGE_TIME]) : -1;
    g_autofree char *uri =
        entry[PAGE_KEY] ? page->format->uri(directory, entry, page->fields) : NULL;
    if (!uri || seconds == -1 || !entry[PAGE_SIZE] ||
        !g_ascii_string_to_unsigned(entry[PAGE_SIZE], 10, 0, INT64_MAX, &object.size, NULL))
        return false;
    if (g_str_has_suffix(uri, "/") && object.size == 0) /* it only marks a folder */
        return true;

    const char *tag = entry[PAGE_ETAG];
    const char *quote = tag && tag[0] == '"' ? "" : "\"";
    g_autofree char *etag = tag && *tag ? g_strconcat(quote, tag, quote, NULL) : NULL;
    object.uri = uri;
    object.etag = etag;
    /* The time is cut to whole seconds, so that it equals the object's Last-Modified header. */
    object.mtime = timespec_to_nanos((struct timespec){.tv_sec = seconds});
    g_ptr_array_add(objects, object_new(&object));
    return true;
}

/* Returns the next page's token, or NULL if this page is damaged and so adds nothing. */
static char *add_page(const PageFormat *format, const Object *directory, const GString *xml,
                      GPtrArray *objects)
{
    g_auto(Page) page = {format, .entries = g_array_new(false, false, sizeof(PageFields))};
    g_array_set_clear_func(page.entries, fields_clear);
    const char *token = xml_walk(xml, keep_element, &page) ? format->next(page.fields) : NULL;
    unsigned before = objects->len;
    for (unsigned i = 0; token && i < page.entries->len; i++)
        if (!add_entry(&page, directory, g_array_index(page.entries, PageFields, i), objects))
            token = NULL;
    if (!token)
        g_ptr_array_set_size(objects, (int)before);
    return g_strdup(token);
}

bool pages_list(const PageFormat *format, Service *service, const Object *directory,
                const Glob *glob, GPtrArray *objects, GError **error)
{
    g_autoptr(GHashTable) tokens = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char *token = NULL; !token || *token;) {
        g_autofree char *query = format->query(directory, glob, token);
        token = NULL;
        for (unsigned tries = 0; !token && tries < PAGE_TRIES; tries++) {
            g_autoptr(GString) xml = document_get(service, directory, query, NULL, error);
            if (!xml)
                return false;
            token = add_page(format, directory, xml, objects);
        }
        if (!token || !g_hash_table_add(tokens, token))
            return fail(error, ERROR_INVALID, "%s: the server sent a damaged listing",
                        directory->uri);
    }
    return true;
}
