#include "ops/update.h"

#include "catalog/history.h"
#include "ops/ingest.h"
#include "ops/resume.h"

#include <unistd.h>

struct Update {
    const Indexer *indexer;
    Writer *writer;
    char *directory, *pack_directory;
    Harvest harvest;
    bool committed;
};

Update *update_begin(const Indexer *indexer, const char *catalog, const char *operation,
                     GError **error)
{
    Writer *writer = writer_begin(catalog, operation, error);
    if (!writer)
        return NULL;
    resume_prune(indexer->cache_directory);

    const char *path = catalog_path(writer_catalog(writer));
    Update *update = g_new(Update, 1);
    *update = (Update){
        .indexer = indexer,
        .writer = writer,
        .directory = g_path_get_dirname(path),
        .pack_directory = catalog_pack_directory(path),
        .harvest.packs = g_ptr_array_new_with_free_func((GDestroyNotify)pack_free),
        .harvest.kept_keys = g_ptr_array_new_with_free_func(g_free),
        .harvest.notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return update;
}

void update_free(Update *update)
{
    if (!update->committed && !writer_draft(update->writer)->in_doubt)
        packs_withdraw(update->harvest.packs);
    g_ptr_array_unref(update->harvest.packs);
    if (!update->committed)
        rmdir(update->pack_directory); /* only if it is empty */
    writer_free(update->writer);

    g_ptr_array_unref(update->harvest.kept_keys);
    g_hash_table_unref(update->harvest.notes);
    g_free(update->directory);
    g_free(update->pack_directory);
    g_free(update);
}

Catalog *update_catalog(Update *update)
{
    return writer_catalog(update->writer);
}

static void suggest_key(const GPtrArray *sources)
{
    for (size_t i = 0; i < sources->len; i++) {
        const Source *source = sources->pdata[i];
        if (source->lake && !lake_has_lasting_ids(source->lake) && !source->options.key)
            g_message("%s: has no key or stable row ids, so a row that is rewritten gets a new id; "
                      "--key COLUMN keeps it",
                      source->uri);
    }
}

static bool diff_table(Update *update, const char *name, GPtrArray *sources, DiffMode mode,
                       Diff *diff, GError **error)
{
    Catalog *catalog = update_catalog(update);
    Store *store = reader_store(update->indexer->reader);
    g_autoptr(Table) table = table_get(catalog, name, error);
    if (table && !table->key && (mode == DIFF_ADD || table->columns->len == 0))
        suggest_key(sources);
    return table && diff_sources(store, catalog, table->id, sources, mode, diff, error);
}

static bool record_source(TableWriter *table, Source *source, GError **error)
{
    if (!source->listing)
        return true;
    g_autofree char *options = source_options_to_json(&source->options, error);
    return options && table_writer_add_source(table, source->uri, options, &source->id, error);
}

static bool record_version(Update *update, const Source *source, GError **error)
{
    if (!source->lake)
        return true;
    g_autofree char *name = g_path_get_basename(source->uri);
    g_autofree char *version = g_strconcat(name, "@", lake_version(source->lake), NULL);
    return history_add_source(update_catalog(update), version, error);
}

static PathColumns *learn_paths(const GPtrArray *sources)
{
    PathColumns *paths = path_columns_new();
    for (size_t i = 0; i < sources->len; i++) {
        const Source *source = sources->pdata[i];
        if (source->listing && !source->lake)
            path_columns_learn(paths, source->listing, source->format == &format_files);
    }
    return paths;
}

bool update_table(Update *update, const char *name, const SourceOptions *options,
                  GPtrArray *sources, DiffMode mode, GError **error)
{
    TableSettings settings = {options->key, options->paths, options->ext};
    TableWriter *table = writer_table(update->writer, name, &settings, error);
    g_auto(Diff) diff = {0};
    if (!table || !diff_table(update, name, sources, mode, &diff, error))
        return false;

    for (size_t i = 0; i < sources->len; i++)
        if (!record_source(table, sources->pdata[i], error) ||
            !record_version(update, sources->pdata[i], error))
            return false;
    for (size_t i = 0; i < diff.retired->len; i++)
        if (!table_writer_retire_input(table, g_array_index(diff.retired, int64_t, i), error))
            return false;

    g_autoptr(PathColumns) paths = learn_paths(sources);
    BatchContext context = {
        .indexer = update->indexer,
        .catalog = catalog_path(update_catalog(update)),
        .table = name,
        .directory = update->directory,
        .pack_directory = update->pack_directory,
        .paths = paths,
    };
    return ingest(&context, diff.pending, update->writer, table, &update->harvest, error);
}

bool update_commit(Update *update, WriteSummary *summary, GError **error)
{
    if (!packs_publish(update->pack_directory, update->harvest.packs, error))
        return false;
    /* What is still staged is from jobs that were given up; and the lock ends with the commit. */
    packs_sweep(update->pack_directory);
    update->committed = writer_commit(update->writer, summary, error);

    const GPtrArray *keys = update->harvest.kept_keys;
    for (size_t i = 0; update->committed && i < keys->len; i++)
        resume_forget(update->indexer->cache_directory, keys->pdata[i]);
    return update->committed;
}

bool update_blames_sources(const Update *update)
{
    return update->harvest.scan_failed;
}
