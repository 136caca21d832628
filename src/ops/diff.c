#include "ops/diff.h"

#include "base/error.h"
#include "ops/parallel.h"

/* An object that the table has read. */
typedef struct {
    const TableInput *input;
    const Source *owner; /* as it was recorded */
    Pending listed;      /* where it is listed now; no source if nowhere */
    bool stale;
} Known;

typedef struct {
    const GPtrArray *owners; /* of Source */
    GArray *known;           /* of Known */
    GHashTable *by_uri;      /* -> Known, or NULL for a new object that has been seen */
} Index;

static void index_clear(Index *index)
{
    g_array_unref(index->known);
    g_hash_table_unref(index->by_uri);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Index, index_clear)

void diff_clear(Diff *diff)
{
    g_clear_pointer(&diff->retired, g_array_unref);
    g_clear_pointer(&diff->pending, g_array_unref);
}

static void index_records(Index *index, const GArray *records)
{
    for (size_t i = 0; i < records->len; i++) {
        const TableSource *record = &g_array_index(records, TableSource, i);
        const Source *owner = index->owners->pdata[i];
        for (size_t j = 0; j < record->inputs->len; j++) {
            Known known = {&g_array_index(record->inputs, TableInput, j), owner};
            g_array_append_val(index->known, known);
        }
    }
    for (size_t i = 0; i < index->known->len; i++) {
        Known *known = &g_array_index(index->known, Known, i);
        g_hash_table_insert(index->by_uri, (char *)known->input->object->uri, known);
    }
}

/* An unmounted disk or an emptied directory must not look like removed objects. */
static bool check_missing(const Index *index, const GPtrArray *sources, GError **error)
{
    g_autoptr(GHashTable) present = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < sources->len; i++) {
        const Source *source = sources->pdata[i];
        if (source->listing)
            g_hash_table_add(present, g_path_get_dirname(source->uri));
    }
    g_autoptr(GHashTable) plural = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < index->known->len; i++) {
        const Known *known = &g_array_index(index->known, Known, i);
        if (strcmp(known->input->object->uri, known->owner->uri) != 0)
            g_hash_table_add(plural, known->owner->uri);
    }
    for (size_t i = 0; i < sources->len; i++) {
        const Source *source = sources->pdata[i];
        if (source->listing)
            continue;
        g_autofree char *directory = g_path_get_dirname(source->uri);
        if (g_hash_table_contains(plural, source->uri) ||
            !g_hash_table_contains(present, directory))
            return fail(error, ERROR_NOT_FOUND, "%s; no rows were removed",
                        source->missing->message);
    }
    return true;
}

/* Someone who has copied a source may have deleted parts of it since, so that is never undone. */
static void keep_copying(const Index *index, GPtrArray *sources)
{
    g_autoptr(GHashTable) copied = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < index->owners->len; i++) {
        const Source *owner = index->owners->pdata[i];
        if (owner->options.copy)
            g_hash_table_add(copied, owner->uri);
    }
    for (size_t i = 0; i < sources->len; i++) {
        Source *source = sources->pdata[i];
        source->options.copy |= g_hash_table_contains(copied, source->uri);
    }
}

/* An object belongs to the source that read it if that still lists it, else to the first. */
static void match_listing(Index *index, Source *source)
{
    for (Pending at = {source, 0}; source->listing && at.index < source->listing->objects->len;
         at.index++) {
        const Object *object = pending_object(&at);
        Known *known = g_hash_table_lookup(index->by_uri, object->uri);
        if (known && (!known->listed.source || strcmp(known->owner->uri, source->uri) == 0)) {
            known->listed = at;
            known->stale = !object_equal(object, known->input->object) ||
                           !source_options_cover(&known->owner->options, &source->options);
        }
    }
}

/* A manifest is as stale as the objects that it points into. */
static bool check_references(void *item, void *store, GError **error)
{
    Known *known = item;
    const char *referrer = known->input->object->uri;
    const GPtrArray *references = known->input->references;
    g_autoptr(GPtrArray) then = g_ptr_array_new();
    g_autoptr(GPtrArray) uris = g_ptr_array_new();
    for (size_t i = 0; i < references->len; i++) {
        Object *object = references->pdata[i];
        if (strcmp(object->uri, referrer) != 0) {
            g_ptr_array_add(then, object);
            g_ptr_array_add(uris, (char *)object->uri);
        }
    }
    if (uris->len == 0)
        return true;

    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) now =
        store_stat(store, referrer, (const char *const *)uris->pdata, uris->len, &cause);
    if (error_is(cause, ERROR_UNAVAILABLE))
        return fail(error, ERROR_UNAVAILABLE, "%s: %s", referrer, cause->message);

    /* Reading it again says what is wrong, or else finds the signatures that its URLs need. */
    known->stale = !now;
    for (size_t i = 0; now && i < now->len; i++)
        known->stale |= !object_equal(now->pdata[i], then->pdata[i]);
    return true;
}

static bool check_all_references(Index *index, Store *store, GError **error)
{
    g_autoptr(GPtrArray) referrers = g_ptr_array_new();
    for (size_t i = 0; i < index->known->len; i++) {
        Known *known = &g_array_index(index->known, Known, i);
        const GPtrArray *references = known->input->references;
        if (known->listed.source && !known->stale && references && references->len > 0)
            g_ptr_array_add(referrers, known);
    }
    return parallel_each(referrers, check_references, store, error);
}

static void collect_pending(Index *index, Source *source, GArray *pending)
{
    size_t reread = 0;
    for (Pending at = {source, 0}; source->listing && at.index < source->listing->objects->len;
         at.index++) {
        char *uri = (char *)pending_object(&at)->uri;
        Known *known = g_hash_table_lookup(index->by_uri, uri);
        if (known
                ? known->stale && known->listed.source == source && known->listed.index == at.index
                : g_hash_table_insert(index->by_uri, uri, NULL)) {
            g_array_append_val(pending, at);
            reread += known && !source_options_cover(&known->owner->options, &source->options);
        }
    }
    if (reread > 0)
        g_message("%s: read before with other options; these replace them for %zu object%s",
                  source->uri, reread, reread == 1 ? "" : "s");
}

bool diff_sources(Store *store, const GArray *records, GPtrArray *sources, DiffMode mode,
                  Diff *diff, GError **error)
{
    g_autoptr(GPtrArray) owners = sources_load(records, error);
    if (!owners)
        return false;
    g_auto(Index) index = {
        .owners = owners,
        .known = g_array_new(false, false, sizeof(Known)),
        .by_uri = g_hash_table_new(g_str_hash, g_str_equal),
    };
    index_records(&index, records);
    if (!check_missing(&index, sources, error))
        return false;
    keep_copying(&index, sources);
    for (size_t i = 0; i < sources->len; i++)
        match_listing(&index, sources->pdata[i]);
    if (!check_all_references(&index, store, error))
        return false;

    diff->retired = g_array_new(false, false, sizeof(int64_t));
    for (size_t i = 0; i < index.known->len; i++) {
        const Known *known = &g_array_index(index.known, Known, i);
        if (known->listed.source ? known->stale : mode == DIFF_REFRESH)
            g_array_append_val(diff->retired, known->input->id);
    }
    diff->pending = g_array_new(false, false, sizeof(Pending));
    for (size_t i = 0; i < sources->len; i++)
        collect_pending(&index, sources->pdata[i], diff->pending);
    return true;
}
