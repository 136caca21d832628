/* mount_index.c - names the catalog and the table of a direct mount, and keeps them up to date. */
#include "ops/index/mount_index.h"

#include "ops/cached_catalog.h"
#include "ops/index/update.h"

#define MAX_TABLE_NAME 48

static char *make_key(Store *store, const GPtrArray *sources, const SourceOptions *options,
                      GError **error)
{
    g_autofree char *json = source_options_to_json(options, error);
    g_autofree const char **uris = g_new0(const char *, sources->len + 1);
    for (size_t i = 0; i < sources->len; i++)
        uris[i] = ((const Source *)sources->pdata[i])->uri;
    return json ? cached_catalog_key(store, json, uris) : NULL;
}

/* The words of a file name before its extension or any pattern, joined by "_". */
static char *identifier_of(const char *name)
{
    GString *identifier = g_string_new(NULL);
    for (const char *at = name; !strchr(".*?[{", *at) && identifier->len < MAX_TABLE_NAME; at++) {
        if (!g_ascii_isalnum(*at))
            continue;
        if (identifier->len > 0 && !g_ascii_isalnum(at[-1]))
            g_string_append_c(identifier, '_');
        g_string_append_c(identifier, *at);
    }
    return g_string_free(identifier, false);
}

/* A name that SQL takes without quotes: "train" for data/train-*.parquet. */
static char *table_name_of(const char *uri)
{
    g_auto(GStrv) components = g_strsplit(uri, "/", -1);
    for (size_t i = g_strv_length(components); i-- > 0;) {
        g_autofree char *name = identifier_of(components[i]);
        if (!name[0])
            continue;
        bool reserved = g_ascii_isdigit(name[0]) || g_ascii_strncasecmp(name, "sqlite_", 7) == 0 ||
                        g_ascii_strncasecmp(name, "rowfs_", 6) == 0 ||
                        sqlite3_keyword_check(name, (int)strlen(name));
        return g_strconcat(reserved ? "t_" : "", name, NULL);
    }
    return g_strdup("data");
}

static bool bring_up_to_date(const Indexer *indexer, UpdateRequest request,
                             const CachedCatalog *cached, bool *blames_sources, GError **error)
{
    request.catalog = cached_catalog_path(cached);
    return update_catalog(indexer, &request, &(WriteSummary){}, blames_sources, error);
}

/* The cached catalog is disposable: if it is damaged, from another version, or no longer fits the
 * sources' columns, a new one is built. */
static bool refresh_or_rebuild(const Indexer *indexer, UpdateRequest request, CachedCatalog *cached,
                               GError **error)
{
    if (cached_catalog_is_sound(cached)) {
        bool is_new = !g_file_test(cached_catalog_path(cached), G_FILE_TEST_EXISTS);
        bool blames_sources;
        g_autoptr(GError) cause = NULL;
        if (bring_up_to_date(indexer, request, cached, &blames_sources, &cause))
            return true;
        if (is_new || blames_sources) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
    }
    cached_catalog_start_afresh(cached);
    return bring_up_to_date(indexer, request, cached, NULL, error);
}

char *index_for_mount(const Indexer *indexer, char *const *sources, const SourceOptions *options,
                      char **table, GError **error)
{
    Store *store = reader_store(indexer->reader);
    g_autoptr(GPtrArray) resolved = sources_resolve(store, sources, options, error);
    g_autofree char *key = resolved ? make_key(store, resolved, options, error) : NULL;
    g_autoptr(CachedCatalog) cached =
        key ? cached_catalog_take(indexer->cache_directory, key, error) : NULL;
    if (!cached)
        return NULL;

    g_autofree char *name = table_name_of(((const Source *)resolved->pdata[0])->uri);
    UpdateRequest request = {"mount", NULL, name, sources, options, DIFF_REFRESH};
    if (!refresh_or_rebuild(indexer, request, cached, error))
        return NULL;
    cached_catalog_settle(cached);
    *table = g_steal_pointer(&name);
    return g_canonicalize_filename(cached_catalog_path(cached), NULL);
}
