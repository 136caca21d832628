#include "link.h"

#include "base/error.h"
#include "base/lock.h"

#include <fts.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_PAGE_KEYS 1000

struct Bucket {
    pthread_mutex_t mutex; /* guards the array, and the sizes of uploads */
    GPtrArray *items;      /* of Item, sorted by key */
};

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(Item *const *)a)->key, (*(Item *const *)b)->key);
}

static Item *item_new(const char *key, const char *path, const struct stat *status)
{
    /* It has an MD5's form, for lack of which rclone would ask for each object's headers. */
    char *etag = g_strdup_printf("\"%016" PRIx64 "%016" PRIx64 "\"", (uint64_t)status->st_size,
                                 (uint64_t)status->st_mtime);
    Item *item = g_new(Item, 1);
    *item = (Item){.key = g_strdup(key),
                   .path = g_strdup(path),
                   .etag = etag,
                   .size = status->st_size,
                   .modified = g_date_time_new_from_unix_utc(status->st_mtime)};
    return item;
}

Bucket *bucket_load(const char *directory, GError **error)
{
    g_autofree char *root = g_canonicalize_filename(directory, NULL);
    FTS *walk = g_file_test(root, G_FILE_TEST_IS_DIR)
                    ? fts_open((char *[]){root, NULL}, FTS_LOGICAL, NULL)
                    : NULL;
    if (!walk) {
        fail(error, ERROR_NOT_FOUND, "%s: no such directory", directory);
        return NULL;
    }

    Bucket *bucket = g_new(Bucket, 1);
    *bucket = (Bucket){PTHREAD_MUTEX_INITIALIZER, g_ptr_array_new()};
    for (FTSENT *entry; (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_F) {
            const char *key = entry->fts_path + strlen(root) + 1;
            g_ptr_array_add(bucket->items, item_new(key, entry->fts_path, entry->fts_statp));
        }
    }
    fts_close(walk);
    g_ptr_array_sort(bucket->items, compare_keys);
    return bucket;
}

/* NULL past the end. */
static Item *item_at(const Bucket *bucket, size_t index)
{
    return index < bucket->items->len ? bucket->items->pdata[index] : NULL;
}

static size_t first_at_least(const Bucket *bucket, const char *key)
{
    size_t low = 0, high = bucket->items->len;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(item_at(bucket, middle)->key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const Item *bucket_find(Bucket *bucket, const char *key)
{
    g_autoptr(Lock) held = lock(&bucket->mutex);
    const Item *item = item_at(bucket, first_at_least(bucket, key));
    return item && item->path && g_str_equal(item->key, key) ? item : NULL;
}

void bucket_add_upload(Bucket *bucket, const char *key, uint64_t size, bool is_part)
{
    g_autoptr(Lock) held = lock(&bucket->mutex);
    size_t index = first_at_least(bucket, key);
    Item *item = item_at(bucket, index);
    if (!item || !g_str_equal(item->key, key)) {
        item = item_new(key, NULL, &(struct stat){});
        g_ptr_array_insert(bucket->items, (int)index, item);
    }
    if (!item->path)
        item->size = size + (is_part ? item->size : 0);
}

static const char *parameter(GHashTable *query, const char *name, const char *otherwise)
{
    const char *value = g_hash_table_lookup(query, name);
    return value ? value : otherwise;
}

static void append_element(GString *xml, const char *name, const char *text)
{
    g_autofree char *escaped = g_markup_escape_text(text, -1);
    g_string_append_printf(xml, "<%s>%s</%s>", name, escaped, name);
}

static void append_item(GString *xml, const Item *item)
{
    g_autofree char *modified = g_date_time_format(item->modified, "%FT%T.000Z");
    g_string_append(xml, "<Contents>");
    append_element(xml, "Key", item->key);
    append_element(xml, "LastModified", modified);
    append_element(xml, "ETag", item->etag);
    g_string_append_printf(xml, "<Size>%" PRIu64 "</Size></Contents>", item->size);
}

static void append_folder(GString *xml, const char *name)
{
    g_string_append(xml, "<CommonPrefixes>");
    append_element(xml, "Prefix", name);
    g_string_append(xml, "</CommonPrefixes>");
}

GString *bucket_list(Bucket *bucket, GHashTable *query)
{
    const char *prefix = parameter(query, "prefix", "");
    const char *delimiter = parameter(query, "delimiter", "");
    const char *after = parameter(query, "continuation-token",
                                  parameter(query, "start-after", parameter(query, "marker", "")));
    uint64_t asked = g_ascii_strtoull(parameter(query, "max-keys", ""), NULL, 10);
    size_t limit = asked > 0 ? MIN(asked, MAX_PAGE_KEYS) : MAX_PAGE_KEYS;

    g_autoptr(GString) items = g_string_new(NULL);
    g_autoptr(GString) folders = g_string_new(NULL);
    g_autoptr(GString) last = g_string_new(after);
    size_t count = 0;
    bool truncated = false;
    g_autoptr(Lock) held = lock(&bucket->mutex);
    size_t index = first_at_least(bucket, strcmp(after, prefix) > 0 ? after : prefix);
    for (const Item *item; (item = item_at(bucket, index)); index++) {
        if (!g_str_has_prefix(item->key, prefix))
            break;
        const char *cut = *delimiter ? strstr(item->key + strlen(prefix), delimiter) : NULL;
        size_t length = cut ? cut - item->key + strlen(delimiter) : strlen(item->key);
        if (length == last->len && g_str_has_prefix(item->key, last->str))
            continue; /* the marker itself, or a further key of the folder just listed */
        truncated = count == limit;
        if (truncated)
            break;
        count++;
        g_string_append_len(g_string_truncate(last, 0), item->key, (gssize)length);
        if (cut)
            append_folder(folders, last->str);
        else
            append_item(items, item);
    }

    GString *xml = g_string_new("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<ListBucketResult "
                                "xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\">");
    append_element(xml, "Prefix", prefix);
    append_element(xml, "IsTruncated", truncated ? "true" : "false");
    if (truncated) {
        bool version_2 = g_hash_table_contains(query, "list-type");
        append_element(xml, version_2 ? "NextContinuationToken" : "NextMarker", last->str);
    }
    g_string_append_printf(xml, "<KeyCount>%zu</KeyCount>%s%s</ListBucketResult>", count,
                           items->str, folders->str);
    return xml;
}
