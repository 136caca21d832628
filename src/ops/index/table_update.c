/* table_update.c - finds, checks and writes the changes to one table. */
#include "ops/index/table_update.h"

#include "base/error.h"
#include "catalog/db/history.h"
#include "catalog/publish/replica.h"
#include "catalog/tree/tree_spec.h"

static void table_update_free(void *data)
{
    TableUpdate *update = data;
    g_clear_pointer(&update->jobs, g_ptr_array_unref);
    g_clear_pointer(&update->paths, path_columns_free);
    diff_clear(&update->diff);
    g_clear_pointer(&update->sources, g_ptr_array_unref);
    g_clear_pointer(&update->before, table_free);
    g_free(update->name);
    g_free(update);
}

static TableUpdate *add_update(GPtrArray *updates, const UpdateRequest *request, const char *name)
{
    TableUpdate *update = g_memdup2(&(TableUpdate){request, g_strdup(name)}, sizeof *update);
    g_ptr_array_add(updates, update);
    return update;
}

/* `catalog` may be NULL. A table that does not exist is no error. */
static bool find_table(Catalog *catalog, const char *name, Table **table, GError **error)
{
    g_autoptr(GError) cause = NULL;
    *table = catalog ? table_get(catalog, name, &cause) : NULL;
    if (!cause || error_is(cause, ERROR_NOT_FOUND))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

/* A catalog that sources are added to may be missing, or its first commit under way or cut short.
 * Then it counts as empty, unless a writer would refuse the file too. */
static bool open_catalog(const UpdateRequest *request, Catalog **catalog, GError **error)
{
    *catalog = catalog_open(request->catalog, request->sources ? NULL : error);
    if (*catalog && replica_publication(*catalog))
        return draft_refuse_replica(replica_publication(*catalog)->uri, error);
    if (*catalog || !request->sources)
        return *catalog != NULL;

    g_autofree char *directory = g_path_get_dirname(request->catalog);
    if (access(request->catalog, F_OK) != 0 && access(directory, W_OK) == 0)
        return true;
    g_autoptr(Writer) writer = writer_begin(request->catalog, request->operation, error);
    return writer != NULL;
}

/* Refuses before the scan what the writer would refuse after it. */
static bool check_settings(Catalog *catalog, const UpdateRequest *request, GError **error)
{
    const SourceOptions *options = request->options;
    g_autoptr(TreeSpec) spec =
        catalog ? tree_spec_open(catalog, request->table, false, error) : g_new0(TreeSpec, 1);
    return spec && (!options->paths || tree_spec_set_paths(spec, options->paths, error)) &&
           (!options->ext || tree_spec_set_ext(spec, options->ext, error));
}

static bool start_with_given_sources(GPtrArray *updates, Store *store, Catalog *catalog,
                                     const UpdateRequest *request, GError **error)
{
    TableUpdate *update = add_update(updates, request, request->table);
    update->sources = sources_resolve(store, request->sources, request->options, error);
    return update->sources && check_settings(catalog, request, error) &&
           find_table(catalog, request->table, &update->before, error);
}

static bool start_with_recorded_sources(GPtrArray *updates, Catalog *catalog,
                                        const UpdateRequest *request, GError **error)
{
    g_autoptr(Table) named = request->table ? table_get(catalog, request->table, error) : NULL;
    g_autoptr(GPtrArray) tables = named || !request->table ? table_list(catalog, error) : NULL;
    for (size_t i = 0; tables && i < tables->len; i++) {
        Table *table = tables->pdata[i];
        if (named && named->id != table->id)
            continue;
        TableUpdate *update = add_update(updates, request, table->name);
        if (!(update->before = table_get(catalog, table->name, error)) ||
            !(update->sources = sources_load(catalog, table->id, error)))
            return false;
    }
    return tables != NULL;
}

static void suggest_key(const TableUpdate *update)
{
    const Table *table = update->before;
    if (table && (table->key || (update->request->mode != DIFF_ADD && table->columns->len > 0)))
        return;
    for (size_t i = 0; i < update->sources->len; i++) {
        const Source *source = update->sources->pdata[i];
        if (source->lake && !lake_has_lasting_ids(source->lake) && !source->options.key)
            g_message("%s: has no key or stable row ids, so a row that is rewritten gets a new id; "
                      "--key COLUMN keeps it",
                      source->uri);
    }
}

static bool find_changes(TableUpdate *update, Store *store, Catalog *catalog, GError **error)
{
    suggest_key(update);
    if (!diff_sources(store, catalog, update->before, update->sources, update->request->mode,
                      &update->diff, error))
        return false;
    update->jobs = scan_jobs_new(update->diff.pending);
    update->paths = path_columns_new();
    for (size_t i = 0; update->jobs->len > 0 && i < update->sources->len; i++) {
        const Source *source = update->sources->pdata[i];
        if (source->listing && !source->lake)
            path_columns_learn(update->paths, source->listing, source->splits,
                               source->format == &format_files);
    }
    return true;
}

GPtrArray *table_updates_find(const Indexer *indexer, const UpdateRequest *request,
                              bool *blames_sources, GError **error)
{
    /* It stays on the commit from before the listing. So if another writer reads a newer version of
     * an object than this listing has, table_update_check() sees a difference. */
    g_autoptr(Catalog) catalog = NULL;
    Store *store = reader_store(indexer->reader);
    g_autoptr(GPtrArray) updates = g_ptr_array_new_with_free_func(table_update_free);
    if (!open_catalog(request, &catalog, error) ||
        !(request->sources ? start_with_given_sources(updates, store, catalog, request, error)
                           : start_with_recorded_sources(updates, catalog, request, error)))
        return NULL;

    for (size_t i = 0; i < updates->len; i++) {
        TableUpdate *update = updates->pdata[i];
        *blames_sources =
            !sources_list(indexer, request->catalog, update->sources, error) ||
            (request->sources && !(sources_are_present(update->sources, error) &&
                                   sources_heed_options(update->sources, request->options, error)));
        if (*blames_sources || !find_changes(update, store, catalog, error))
            return NULL;
    }
    return g_steal_pointer(&updates);
}

bool table_update_check(TableUpdate *update, Catalog *catalog, bool *is_current, GError **error)
{
    g_autoptr(Table) table = NULL;
    if (!find_table(catalog, update->name, &table, error))
        return false;
    const Table *before = update->before;
    *is_current = (!before || (table && table->id == before->id)) &&
                  g_strcmp0(table ? table->storage : NULL, before ? before->storage : NULL) == 0;
    return !*is_current || diff_repeat(catalog, table, update->sources, update->request->mode,
                                       &update->diff, is_current, error);
}

static bool record_source(Writer *writer, TableWriter *table, Source *source, GError **error)
{
    if (!source->listing)
        return true;
    g_autofree char *options = source_options_to_json(&source->options, error);
    if (!options || !table_writer_add_source(table, source->uri, options, &source->id, error))
        return false;
    if (!source->lake)
        return true;
    g_autofree char *name = g_path_get_basename(source->uri);
    g_autofree char *version = g_strconcat(name, "@", lake_version(source->lake), NULL);
    return history_add_source(writer_catalog(writer), version, error);
}

static TableWriter *open_table(const TableUpdate *update, Writer *writer, GError **error)
{
    const SourceOptions *options = update->request->options;
    TableSettings settings = {};
    if (options)
        settings = (TableSettings){options->key, options->paths, options->ext};
    return writer_table(writer, update->name, &settings, error);
}

/* A struct stands for its members. */
static bool check_has_column(const Table *table, const char *name, GError **error)
{
    if (table_column(table, name, NULL) || table_has_struct(table, name))
        return true;
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < table->columns->len; i++)
        g_string_append_printf(names, "%s%s", i > 0 ? ", " : "",
                               g_array_index(table->columns, Column, i).name);
    return fail(error, ERROR_NOT_FOUND, "--blob: no column %s; the table has %s", name, names->str);
}

/* A column that some objects lack is null there. One that all lack is a mistake. */
static bool check_absent(Catalog *catalog, const char *table_name, GHashTable *absent,
                         GError **error)
{
    g_autoptr(Table) table = table_get(catalog, table_name, error);
    g_autoptr(GList) names = g_hash_table_get_keys(absent);
    for (const GList *name = names; table && name; name = name->next)
        if (!check_has_column(table, name->data, error))
            return false;
    return table != NULL;
}

typedef struct {
    const TableUpdate *update;
    Replay replay;
} Writing;

static bool put_inputs(void *data, bool is_survey, GError **error)
{
    Writing *writing = data;
    const TableUpdate *update = writing->update;
    writing->replay.progress = is_survey ? NULL : update->run.indexer->progress;
    for (size_t i = 0; i < update->jobs->len; i++)
        if (!replay_job(&writing->replay, update->jobs->pdata[i], error))
            return false;
    return true;
}

bool table_update_write(TableUpdate *update, Writer *writer, bool *lacks_copies, GError **error)
{
    TableWriter *table = open_table(update, writer, error);
    if (!table)
        return false;
    for (size_t i = 0; i < update->sources->len; i++)
        if (!record_source(writer, table, update->sources->pdata[i], error))
            return false;
    const GArray *retired = update->diff.retired;
    for (size_t i = 0; i < retired->len; i++)
        if (!table_writer_retire_input(table, g_array_index(retired, int64_t, i), error))
            return false;

    g_autoptr(GHashTable) absent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Writing writing = {update, {table, update->paths, NULL, update->notes, absent}};
    if (!table_writer_merge(table, &update->run.indexer->merge, put_inputs, &writing, error))
        return false;
    *lacks_copies |= writing.replay.lacks_copies;
    return check_absent(writer_catalog(writer), update->name, absent, error);
}

bool table_update_try(ScanJob *job, void *data, GError **error)
{
    const TableUpdate *update = data;
    g_autofree char *path =
        g_build_filename(part_store_directory(update->run.store), "trial.rowfs", NULL);
    g_autoptr(Writer) writer = writer_begin(path, update->request->operation, error);
    TableWriter *table = writer ? open_table(update, writer, error) : NULL;
    g_autoptr(GHashTable) absent = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Replay replay = {table, update->paths, NULL, update->notes, absent, .is_trial = true};
    return table && record_source(writer, table, job->objects->source, error) &&
           replay_job(&replay, job, error);
}
