#include "ops/index/update.h"

#include "base/error.h"
#include "base/parallel.h"
#include "catalog/db/history.h"
#include "ops/index/ingest.h"
#include "ops/index/resume.h"

#include <unistd.h>

/* Each goes in several parts at a time, which lie in memory. */
#define PACKS_AT_ONCE 4

struct Update {
    const Indexer *indexer;
    Writer *writer;
    char *directory, *pack_directory;
    Harvest harvest;
    GPtrArray *uploads; /* of Upload */
    bool has_read_tar;
    bool committed;
};

/* A pack of a table that has a storage prefix. */
typedef struct {
    Pack *pack;
    const char *prefix; /* while it is on its way */
    Object *object;     /* NULL until it has arrived */
} Upload;

static void upload_free(void *data)
{
    Upload *upload = data;
    g_clear_pointer(&upload->pack, pack_free);
    g_clear_pointer(&upload->object, object_unref);
    g_free(upload);
}

static void withdraw_packs(Update *update)
{
    packs_withdraw(update->harvest.packs);
    for (guint i = 0; i < update->uploads->len; i++) {
        const Upload *upload = update->uploads->pdata[i];
        if (upload->object)
            store_delete(reader_store(update->indexer->reader), upload->object->uri, NULL);
    }
}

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
        .uploads = g_ptr_array_new_with_free_func(upload_free),
        .harvest.kept_keys = g_ptr_array_new_with_free_func(g_free),
        .harvest.notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    return update;
}

void update_free(Update *update)
{
    if (!update->committed && !writer_draft(update->writer)->in_doubt)
        withdraw_packs(update);
    g_ptr_array_unref(update->harvest.packs);
    g_ptr_array_unref(update->uploads);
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

/* Nothing tells a WebDataset from another tar, until an option names a column of its samples. */
static void suggest_webdataset(const Update *update, GError **error)
{
    if (!update->has_read_tar || !error || !strstr((*error)->message, "no such column"))
        return;
    g_autoptr(GError) cause = g_steal_pointer(error);
    fail(error, cause->code, "%s; for the samples of a WebDataset, add --from webdataset",
         cause->message);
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

static bool send_pack(void *item, void *store, GError **error)
{
    Upload *upload = item;
    upload->object = pack_upload(upload->pack, store, upload->prefix, error);
    return upload->object != NULL;
}

/* Takes the harvest's packs from `first` on to the table's storage prefix, if it has one. */
static bool move_to_storage(Update *update, const char *name, guint first, GError **error)
{
    GPtrArray *packs = update->harvest.packs;
    g_autoptr(Table) table = table_get(update_catalog(update), name, error);
    if (!table || !table->storage)
        return table != NULL;

    g_autoptr(GPtrArray) uploads = g_ptr_array_new();
    while (packs->len > first) {
        Upload *upload = g_new(Upload, 1);
        *upload = (Upload){g_ptr_array_steal_index(packs, packs->len - 1), table->storage};
        g_ptr_array_add(uploads, upload);
        g_ptr_array_add(update->uploads, upload);
    }
    if (!parallel_each_on(PACKS_AT_ONCE, uploads, send_pack, reader_store(update->indexer->reader),
                          error))
        return false;
    for (guint i = 0; i < uploads->len; i++) {
        Upload *upload = uploads->pdata[i];
        if (!writer_repin(update->writer, pack_object(upload->pack), upload->object, error))
            return false;
        g_clear_pointer(&upload->pack, pack_free);
    }
    return true;
}

bool update_table(Update *update, const char *name, const SourceOptions *options,
                  GPtrArray *sources, DiffMode mode, GError **error)
{
    TableSettings settings = {options->key, options->paths, options->ext};
    TableWriter *table = writer_table(update->writer, name, &settings, error);
    g_auto(Diff) diff = {};
    if (!table || !diff_table(update, name, sources, mode, &diff, error))
        return false;

    for (size_t i = 0; i < sources->len; i++)
        if (!record_source(table, sources->pdata[i], error) ||
            !record_version(update, sources->pdata[i], error))
            return false;
    for (size_t i = 0; i < diff.retired->len; i++)
        if (!table_writer_retire_input(table, g_array_index(diff.retired, int64_t, i), error))
            return false;
    if (diff.pending->len == 0)
        return true;

    g_autoptr(PathColumns) paths = learn_paths(sources);
    ScanContext context = {
        .indexer = update->indexer,
        .catalog = catalog_path(update_catalog(update)),
        .table = name,
        .directory = update->directory,
        .pack_directory = update->pack_directory,
        .paths = paths,
    };
    guint earlier = update->harvest.packs->len;
    update->has_read_tar |= g_array_index(diff.pending, Pending, 0).source->format == &format_tar;
    if (ingest(&context, diff.pending, update->writer, table, &update->harvest, error))
        return move_to_storage(update, name, earlier, error);
    suggest_webdataset(update, error);
    return false;
}

bool update_commit(Update *update, WriteSummary *summary, GError **error)
{
    if (!packs_publish(update->pack_directory, update->harvest.packs, error))
        return false;
    /* What is still staged is from jobs that were given up; and the lock ends with the commit. */
    packs_sweep(update->pack_directory);
    update->committed = writer_commit(update->writer, summary, error);
    if (!update->committed) {
        suggest_webdataset(update, error);
        return false;
    }

    const GPtrArray *keys = update->harvest.kept_keys;
    for (size_t i = 0; i < keys->len; i++)
        resume_forget(update->indexer->cache_directory, keys->pdata[i]);
    return true;
}

bool update_blames_sources(const Update *update)
{
    return update->harvest.scan_failed;
}
