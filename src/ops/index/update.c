/* update.c - runs the steps of an update in order, and again if another writer interferes. */
#include "ops/index/update.h"

#include "base/error.h"
#include "write/pack_store.h"

/* Each attempt but the last was overtaken by another commit to the same objects. */
#define MAX_ATTEMPTS 5

#define KEPT_PARTS_SECONDS (7 * 24 * 3600)

/* What outlasts an attempt. */
typedef struct {
    const Indexer *indexer;
    const UpdateRequest *request;
    char *pack_directory;
    GHashTable *stores; /* a table's name -> its PartStore */
    GHashTable *notes;  /* a set of strings: what the user has been told */
    WriteSummary summary;
    bool blames_sources;
} Update;

static void update_clear(Update *update)
{
    g_hash_table_unref(update->stores);
    g_hash_table_unref(update->notes);
    g_free(update->pack_directory);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Update, update_clear)

typedef struct {
    Update *update;
    GPtrArray *tables;     /* of TableUpdate */
    PackStore packs;       /* borrows them from the tables' jobs */
    const char *overtaken; /* the table that another writer has changed meanwhile, or NULL */
    bool lacks_copies;
} UpdateAttempt;

static void attempt_clear(UpdateAttempt *attempt)
{
    pack_store_clear(&attempt->packs);
    g_clear_pointer(&attempt->tables, g_ptr_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(UpdateAttempt, attempt_clear)

/* Takes on the packs of the table's parts, or else those of its wanted rows, and uploads them if it
 * has a storage prefix. */
static bool add_packs(UpdateAttempt *attempt, const TableUpdate *table, bool of_parts,
                      GError **error)
{
    const char *prefix = table->before ? table->before->storage : NULL;
    for (guint i = 0; i < table->jobs->len; i++) {
        const ScanJob *job = table->jobs->pdata[i];
        Pack *pack = of_parts ? job->part.pack : job->copies;
        if (pack)
            pack_store_add(&attempt->packs, pack, prefix);
    }
    return pack_store_upload(&attempt->packs, error);
}

/* The same command at the same endpoints gets the same store, and so finds the parts that it has
 * kept. */
static PartStore *store_of(Update *update, const TableUpdate *table, GError **error)
{
    PartStore *store = g_hash_table_lookup(update->stores, table->name);
    if (store)
        return store;
    const Source *first = table->sources->pdata[0];
    g_autoptr(GString) name = g_string_new(NULL);
    g_string_printf(name, "%s/%s", table->name, first->uri);
    for (guint i = 0; i < table->sources->len; i++) {
        const Source *source = table->sources->pdata[i];
        const char *endpoint = store_endpoint(reader_store(update->indexer->reader), source->uri);
        if (!g_str_has_suffix(name->str, endpoint))
            g_string_append(name, endpoint);
    }
    store = part_store_open(update->pack_directory, name->str, error);
    if (store)
        g_hash_table_insert(update->stores, g_strdup(table->name), store);
    return store;
}

static bool scan_table(UpdateAttempt *attempt, TableUpdate *table, GError **error)
{
    Update *update = attempt->update;
    table->notes = update->notes;
    table->run = (ScanRun){update->indexer, .check_first = table_update_try, .data = table};
    if (table->jobs->len > 0 && !(table->run.store = store_of(update, table, error)))
        return false;
    update->blames_sources = !scan_jobs_run(table->jobs, &table->run, error);
    return !update->blames_sources && add_packs(attempt, table, true, error);
}

/* The one step that holds the lock. It commits, unless it is `overtaken` or `lacks_copies`. */
static bool write_tables(UpdateAttempt *attempt, GError **error)
{
    Update *update = attempt->update;
    g_autoptr(Writer) writer =
        writer_begin(update->request->catalog, update->request->operation, error);
    if (!writer)
        return false;
    for (guint i = 0; i < attempt->tables->len; i++) {
        TableUpdate *table = attempt->tables->pdata[i];
        bool is_current;
        if (!table_update_check(table, writer_catalog(writer), &is_current, error))
            return false;
        if (!is_current) {
            attempt->overtaken = table->name;
            return true;
        }
    }
    if (update->indexer->progress)
        update->indexer->progress->rows_done = 0;
    bool had_lacked = attempt->lacks_copies;
    attempt->lacks_copies = false;
    for (guint i = 0; i < attempt->tables->len; i++) {
        TableUpdate *table = attempt->tables->pdata[i];
        if (!table_update_write(table, writer, &attempt->lacks_copies, error))
            return false;
        /* A condition on `_rowid` picks other rows once another writer has taken ids. */
        if (had_lacked && attempt->lacks_copies) {
            attempt->overtaken = table->name;
            return true;
        }
    }
    if (attempt->lacks_copies)
        return true;
    /* What is staged outside a part store is from a writer that was killed. */
    packs_sweep(update->pack_directory);
    return pack_store_commit(&attempt->packs, writer, &update->summary, error);
}

static bool run_attempt(UpdateAttempt *attempt, GError **error)
{
    for (guint i = 0; i < attempt->tables->len; i++)
        if (!scan_table(attempt, attempt->tables->pdata[i], error))
            return false;
    if (!write_tables(attempt, error))
        return false;
    if (!attempt->lacks_copies)
        return true;
    for (guint i = 0; i < attempt->tables->len; i++) {
        TableUpdate *table = attempt->tables->pdata[i];
        if (!replay_copy_wanted(table->jobs, &table->run, error) ||
            !add_packs(attempt, table, false, error))
            return false;
    }
    return write_tables(attempt, error);
}

/* Nothing tells a WebDataset from another tar, until an option names a column of its samples. */
static void suggest_webdataset(const GPtrArray *tables, GError **error)
{
    bool has_read_tar = false;
    for (guint i = 0; i < tables->len; i++) {
        const GArray *pending = ((const TableUpdate *)tables->pdata[i])->diff.pending;
        has_read_tar |=
            pending->len > 0 && g_array_index(pending, Pending, 0).source->format == &format_tar;
    }
    if (!has_read_tar || !error || !strstr((*error)->message, "no such column"))
        return;
    g_autoptr(GError) cause = g_steal_pointer(error);
    fail(error, cause->code, "%s; for the samples of a WebDataset, add --from webdataset",
         cause->message);
}

static bool try_until_committed(Update *update, GError **error)
{
    for (unsigned number = 1;; number++) {
        g_auto(UpdateAttempt) attempt = {
            .update = update,
            .tables = table_updates_find(update->indexer, update->request, &update->blames_sources,
                                         error),
            .packs = {reader_store(update->indexer->reader), update->pack_directory,
                      .packs = g_ptr_array_new()},
        };
        if (!attempt.tables)
            return false;
        if (!run_attempt(&attempt, error)) {
            suggest_webdataset(attempt.tables, error);
            return false;
        }
        if (!attempt.overtaken)
            return true;
        if (number == MAX_ATTEMPTS)
            return fail(error, ERROR_UNAVAILABLE,
                        "%s: another writer changed table %s during each of %d attempts to index "
                        "it; nothing was committed, so try again when that one has finished",
                        update->request->catalog, attempt.overtaken, MAX_ATTEMPTS);
    }
}

bool update_catalog(const Indexer *indexer, const UpdateRequest *request, WriteSummary *summary,
                    bool *blames_sources, GError **error)
{
    g_auto(Update) update = {
        .indexer = indexer,
        .request = request,
        .pack_directory = catalog_pack_directory(request->catalog),
        .stores =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)part_store_free),
        .notes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
    };
    if (!try_until_committed(&update, error)) {
        if (blames_sources)
            *blames_sources = update.blames_sources;
        return false;
    }
    part_stores_sweep(update.pack_directory, KEPT_PARTS_SECONDS);
    g_autoptr(GList) stores = g_hash_table_get_values(update.stores);
    for (const GList *store = stores; store; store = store->next)
        part_store_clear(store->data);
    *summary = update.summary;
    return true;
}
