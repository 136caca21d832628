/* source.c - resolves sources, lists their objects, and chooses their formats. */
#include "ops/index/source.h"

#include "base/error.h"
#include "base/parallel.h"
#include "catalog/provenance/object_info.h"

void source_free(Source *source)
{
    g_free(source->uri);
    source_options_clear(&source->options);
    g_clear_pointer(&source->listing, listing_free);
    g_clear_pointer(&source->splits, g_hash_table_unref);
    g_clear_error(&source->missing);
    g_clear_pointer(&source->lake, lake_free);
    g_free(source);
}

static Source *source_new(const char *uri, const SourceOptions *options)
{
    Source *source = g_new0(Source, 1);
    source->uri = g_strdup(uri);
    source->options = source_options_copy(options);
    return source;
}

GPtrArray *sources_resolve(Store *store, char *const *references, const SourceOptions *options,
                           GError **error)
{
    if (options->format && !format_check_name(options->format, error))
        return NULL;
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func((GDestroyNotify)source_free);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    SourceOptions given = *options;
    given.is_format_given = options->format != NULL;
    for (; *references; references++) {
        char *uri = store_resolve(store, NULL, *references, error);
        if (!uri)
            return NULL;
        if (g_hash_table_add(seen, uri))
            g_ptr_array_add(sources, source_new(uri, &given));
    }
    return g_steal_pointer(&sources);
}

Source *source_parse(const char *uri, const char *options_json)
{
    g_autoptr(Source) source = source_new(uri, &(SourceOptions){});
    bool is_valid = source_options_from_json(options_json, &source->options);
    return is_valid && source->options.format ? g_steal_pointer(&source) : NULL;
}

GPtrArray *sources_load(Catalog *catalog, int64_t table, GError **error)
{
    g_autoptr(GArray) records = table_sources(catalog, table, error);
    if (!records)
        return NULL;
    g_autoptr(GPtrArray) sources = g_ptr_array_new_with_free_func((GDestroyNotify)source_free);
    for (size_t i = 0; i < records->len; i++) {
        const TableSource *record = &g_array_index(records, TableSource, i);
        Source *source = source_parse(record->uri, record->options);
        if (!source) {
            fail(error, ERROR_INVALID, "%s: the catalog's record of this source is damaged",
                 record->uri);
            return NULL;
        }
        source->id = record->id;
        g_ptr_array_add(sources, source);
    }
    return g_steal_pointer(&sources);
}

typedef struct {
    Reader *reader;
    const char *catalog, *packs, *cache;
} Lister;

static bool is_below(const char *path, const char *directory)
{
    size_t length = directory ? strlen(directory) : 0;
    return length > 0 && strncmp(path, directory, length) == 0 && path[length] == '/';
}

/* A directory that holds the catalog or the cache would never be the same twice. */
static bool is_foreign(void *data, const char *uri, const char *)
{
    static const char *const companions[] = {
        "", "-wal", "-shm", "-journal", ".shares", ".shares-journal", NULL};
    const Lister *lister = data;
    if (g_str_has_prefix(uri, lister->catalog) &&
        g_strv_contains(companions, uri + strlen(lister->catalog)))
        return false;
    return !is_below(uri, lister->packs) && !is_below(uri, lister->cache);
}

static void pin_live_objects(const Format *format, GPtrArray *objects)
{
    for (size_t i = 0; format->version && i < objects->len; i++) {
        g_autoptr(Object) listed = objects->pdata[i];
        objects->pdata[i] = format->version(listed);
    }
}

static bool list_objects(Source *source, Lister lister, GError **error)
{
    g_autoptr(Listing) listing = store_list(reader_store(lister.reader), source->uri, error);
    if (!listing)
        return false;
    if (lister.cache && !is_below(lister.cache, source->uri))
        lister.cache = NULL;
    listing_filter(listing, is_foreign, &lister);
    if (listing->objects->len == 0)
        return fail(error, ERROR_NOT_FOUND, "%s: holds no files", source->uri);

    const Format *format = select_objects(lister.reader, source->uri, listing, &source->options,
                                          source->id != 0, &source->splits, error);
    if (!format)
        return false;
    pin_live_objects(format, listing->objects);
    source->format = format;
    source->listing = g_steal_pointer(&listing);
    return true;
}

static bool list_fragments_or_objects(Source *source, const Lister *lister, GError **error)
{
    Store *store = reader_store(lister->reader);
    bool is_shard =
        !source->options.format && !uri_is_local(source->uri) && format_by_suffix(source->uri);
    if (!is_shard && !lake_recognise(store, &source->uri, &source->options, error))
        return false;
    if (lake_is_format(source->options.format)) {
        source->lake = lake_open(store, source->uri, &source->options, &source->listing, error);
        source->format = source->lake ? lake_format(source->lake) : NULL;
        return source->lake != NULL;
    }
    return list_objects(source, *lister, error) &&
           (!source->options.as_of ||
            fail(error, ERROR_USAGE, "--as-of: %s is no Lance, Paimon or Hudi table", source->uri));
}

static bool list_source(void *item, void *lister, GError **error)
{
    Source *source = item;
    if (list_fragments_or_objects(source, lister, &source->missing) ||
        error_is(source->missing, ERROR_NOT_FOUND))
        return true;
    g_propagate_error(error, g_steal_pointer(&source->missing));
    return false;
}

bool sources_list(const Indexer *indexer, const char *catalog, GPtrArray *sources, GError **error)
{
    g_autofree char *packs = catalog_pack_directory(catalog);
    g_autofree char *real_catalog = g_strndup(packs, strrchr(packs, '.') - packs);
    g_autofree char *cache = realpath(indexer->cache_directory, NULL);
    Lister lister = {indexer->reader, real_catalog, packs, cache};
    return parallel_each(sources, list_source, &lister, error);
}

bool sources_are_present(const GPtrArray *sources, GError **error)
{
    for (size_t i = 0; i < sources->len; i++) {
        const Source *source = sources->pdata[i];
        if (source->missing)
            return fail(error, ERROR_NOT_FOUND, "%s", source->missing->message);
    }
    return true;
}

bool sources_heed_options(const GPtrArray *sources, const SourceOptions *options, GError **error)
{
    bool heeds_blob = !options->blobs, heeds_table = !options->table;
    for (size_t i = 0; i < sources->len; i++) {
        const Source *source = sources->pdata[i];
        const Format *format = source->format;
        heeds_blob |= source->lake || format->takes_blob || format->is_manifest;
        /* A table in a LanceDB database has taken the name into its URI. */
        heeds_table |= format->takes_table || (source->lake && !source->options.table);
    }
    const Source *first = sources->pdata[0];
    return (heeds_blob && heeds_table) ||
           fail(error, ERROR_USAGE,
                "%s: %s is read as %s, which has no %s to choose from; leave the option out, or "
                "name another format with --from",
                heeds_blob ? "--table" : "--blob", first->uri, first->format->name,
                heeds_blob ? "tables" : "columns");
}

char *lake_table_of_blob(Catalog *catalog, int64_t blob)
{
    int64_t table;
    g_autofree char *name = blob_live_table(catalog, blob, &table);
    g_autoptr(GPtrArray) sources = name ? sources_load(catalog, table, NULL) : NULL;
    for (size_t i = 0; sources && i < sources->len; i++)
        if (lake_is_format(((const Source *)sources->pdata[i])->options.format))
            return g_steal_pointer(&name);
    return NULL;
}
