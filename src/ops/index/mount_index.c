#include "ops/index/add.h"

#include "ops/cached_catalog.h"
#include "ops/index/update.h"

#define MAX_TABLE_NAME 48

static char *make_key(const GPtrArray *sources, const SourceOptions *options, GError **error)
{
    g_autofree char *json = source_options_to_json(options, error);
    g_autofree const char **uris = g_new0(const char *, sources->len + 1);
    for (size_t i = 0; i < sources->len; i++)
        uris[i] = ((const Source *)sources->pdata[i])->uri;
    return json ? cached_catalog_key(json, uris) : NULL;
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

typedef struct {
    const Indexer *indexer;
    const char *table;
    const SourceOptions *options;
    GPtrArray *sources;
    bool sources_at_fault;
} Job;

static bool bring_up_to_date(Job *job, const char *catalog, GError **error)
{
    g_autoptr(Update) update = update_begin(job->indexer, catalog, "mount", error);
    WriteSummary summary;
    if (!update)
        return false;
    if (update_table(update, job->table, job->options, job->sources, DIFF_REFRESH, error))
        return update_commit(update, &summary, error);
    job->sources_at_fault = update_blames_sources(update);
    return false;
}

/* The cached catalog is disposable: if it is damaged, from another version, or no longer fits the
 * sources' columns, a new one is built. */
static bool refresh_or_rebuild(Job *job, CachedCatalog *shelf, GError **error)
{
    if (!g_file_test(cached_catalog_path(shelf), G_FILE_TEST_EXISTS) &&
        cached_catalog_is_sound(shelf))
        return bring_up_to_date(job, cached_catalog_path(shelf), error);

    g_autoptr(GError) cause = NULL;
    if (cached_catalog_is_sound(shelf) && bring_up_to_date(job, cached_catalog_path(shelf), &cause))
        return true;
    if (job->sources_at_fault) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    cached_catalog_start_afresh(shelf);
    return bring_up_to_date(job, cached_catalog_path(shelf), error);
}

char *index_for_mount(const Indexer *indexer, char *const *sources, const SourceOptions *options,
                      char **table, GError **error)
{
    g_autoptr(GPtrArray) listed =
        sources_resolve(reader_store(indexer->reader), sources, options, error);
    g_autofree char *key = listed ? make_key(listed, options, error) : NULL;
    g_autoptr(CachedCatalog) shelf =
        key ? cached_catalog_take(indexer->cache_directory, key, error) : NULL;
    if (!shelf || !sources_list(indexer, cached_catalog_path(shelf), listed, error) ||
        !sources_are_present(listed, error))
        return NULL;

    g_autofree char *name = table_name_of(((const Source *)listed->pdata[0])->uri);
    Job job = {indexer, name, options, listed};
    if (!refresh_or_rebuild(&job, shelf, error))
        return NULL;
    cached_catalog_settle(shelf);
    *table = g_steal_pointer(&name);
    return g_canonicalize_filename(cached_catalog_path(shelf), NULL);
}
