/* diff.c - matches listed objects with a table's inputs by URI, and compares their versions. */
#include "ops/index/diff.h"

#include "base/error.h"
#include "base/parallel.h"

/* An object as one source lists it. */
typedef struct Listed Listed;
struct Listed {
    Pending at;
    Listed *again; /* the same URI, listed later */
    bool is_pending;
    bool has_new_options;
};

/* An input that is itself unchanged, but points into other objects. */
typedef struct {
    int64_t input;
    Listed *listed;
    GPtrArray *references; /* of Object */
    bool is_stale;
} Referrer;

typedef struct {
    Diff *diff;
    Listed *listed; /* in source order */
    size_t count;
    GHashTable *by_uri;   /* -> the first Listed */
    GPtrArray *referrers; /* of Referrer */
    GHashTable *plural;   /* URIs of the sources that stood for more than a file of that name */
    const Source *owner;  /* of the inputs being visited, as it was recorded */
    bool owner_is_listed; /* whole, so that an input which no source lists is gone */
    bool owner_is_plural;
    bool has_key;             /* the table had one before */
    const Source *reselected; /* one that is added again with another config or split */
    bool starts_copying;      /* of a source that was not asked to be copied */
} Comparison;

static void referrer_free(void *data)
{
    Referrer *referrer = data;
    g_ptr_array_unref(referrer->references);
    g_free(referrer);
}

static void comparison_clear(Comparison *comparison)
{
    if (!comparison->diff)
        return;
    g_free(comparison->listed);
    g_hash_table_unref(comparison->by_uri);
    g_ptr_array_unref(comparison->referrers);
    g_hash_table_unref(comparison->plural);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Comparison, comparison_clear)

void diff_clear(Diff *diff)
{
    g_clear_pointer(&diff->retired, g_array_unref);
    g_clear_pointer(&diff->pending, g_array_unref);
}

static size_t count_objects(const Source *source)
{
    return source->listing ? source->listing->objects->len : 0;
}

/* Every object starts as new, where it is first listed. */
static void index_listings(Comparison *comparison, GPtrArray *sources)
{
    for (size_t i = 0; i < sources->len; i++)
        comparison->count += count_objects(sources->pdata[i]);
    Listed *next = comparison->listed = g_new0(Listed, comparison->count);

    for (size_t i = 0; i < sources->len; i++) {
        for (Pending at = {sources->pdata[i]}; at.index < count_objects(at.source); at.index++) {
            char *uri = (char *)pending_object(&at)->uri;
            Listed *first = g_hash_table_lookup(comparison->by_uri, uri);
            *next = (Listed){at, first ? first->again : NULL, .is_pending = !first};
            if (first)
                first->again = next++;
            else
                g_hash_table_insert(comparison->by_uri, uri, next++);
        }
    }
}

/* Someone who has copied a source may have deleted parts of it since, so that is never undone. */
static void keep_copying(Comparison *comparison, const GPtrArray *owners, GPtrArray *sources)
{
    g_autoptr(GHashTable) copied = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < owners->len; i++) {
        const Source *owner = owners->pdata[i];
        if (owner->options.copy)
            g_hash_table_add(copied, owner->uri);
    }
    for (size_t i = 0; i < sources->len; i++) {
        Source *source = sources->pdata[i];
        if (!source->options.copy && g_hash_table_contains(copied, source->uri))
            source->options.copy = comparison->starts_copying = true;
    }
}

/* An object stays with the source that read it if that still lists it, else goes to the first. */
static Listed *prefer_owner(Listed *first, const Source *owner)
{
    for (Listed *listed = first; listed; listed = listed->again)
        if (strcmp(listed->at.source->uri, owner->uri) == 0)
            return listed;
    return first;
}

static void read_again(Comparison *comparison, int64_t input, Listed *listed)
{
    g_array_append_val(comparison->diff->retired, input);
    listed->is_pending = true;
}

static void compare_input(void *data, const TableInput *input)
{
    Comparison *comparison = data;
    const Source *owner = comparison->owner;
    comparison->owner_is_plural |= strcmp(input->object->uri, owner->uri) != 0;

    Listed *first = g_hash_table_lookup(comparison->by_uri, input->object->uri);
    if (!first) {
        if (comparison->owner_is_listed)
            g_array_append_val(comparison->diff->retired, input->id);
        return;
    }
    first->is_pending = false;
    Listed *listed = prefer_owner(first, owner);
    listed->has_new_options = !source_options_cover(&owner->options, &listed->at.source->options);
    if (listed->has_new_options || !object_matches(pending_object(&listed->at), input->object)) {
        read_again(comparison, input->id, listed);
    } else if (input->references->len > 0) {
        Referrer referrer = {input->id, listed, g_ptr_array_ref(input->references)};
        g_ptr_array_add(comparison->referrers, g_memdup2(&referrer, sizeof referrer));
    }
}

/* An unmounted disk or an emptied directory must not look like removed objects. */
static bool check_missing(const Comparison *comparison, const GPtrArray *sources, GError **error)
{
    g_autoptr(GHashTable) present = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < sources->len; i++) {
        const Source *source = sources->pdata[i];
        if (source->listing)
            g_hash_table_add(present, g_path_get_dirname(source->uri));
    }
    for (size_t i = 0; i < sources->len; i++) {
        const Source *source = sources->pdata[i];
        g_autofree char *directory = g_path_get_dirname(source->uri);
        if (source->missing && (g_hash_table_contains(comparison->plural, source->uri) ||
                                !g_hash_table_contains(present, directory)))
            return fail(error, ERROR_NOT_FOUND, "%s; no rows were removed",
                        source->missing->message);
    }
    return true;
}

/* A manifest is as stale as the objects that it points into. */
static bool check_references(void *item, void *store, GError **error)
{
    Referrer *referrer = item;
    const char *own_uri = pending_object(&referrer->listed->at)->uri;
    g_autoptr(GPtrArray) then = g_ptr_array_new();
    g_autoptr(GPtrArray) uris = g_ptr_array_new();
    for (size_t i = 0; i < referrer->references->len; i++) {
        Object *object = referrer->references->pdata[i];
        if (strcmp(object->uri, own_uri) != 0) {
            g_ptr_array_add(then, object);
            g_ptr_array_add(uris, (char *)object->uri);
        }
    }
    if (uris->len == 0)
        return true;

    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) now =
        store_stat(store, own_uri, (const char *const *)uris->pdata, uris->len, &cause);
    if (error_is(cause, ERROR_UNAVAILABLE))
        return fail(error, ERROR_UNAVAILABLE, "%s: %s", own_uri, cause->message);

    /* Reading it again says what is wrong, or else finds the signatures that its URLs need. */
    referrer->is_stale = !now;
    for (size_t i = 0; now && i < now->len; i++)
        referrer->is_stale |= !object_matches(now->pdata[i], then->pdata[i]);
    return true;
}

/* Returns how many of them were read before with other options. */
static size_t collect_pending(Comparison *comparison)
{
    for (size_t i = 0; i < comparison->referrers->len; i++) {
        const Referrer *referrer = comparison->referrers->pdata[i];
        if (referrer->is_stale)
            read_again(comparison, referrer->input, referrer->listed);
    }
    size_t reread = 0;
    for (size_t i = 0; i < comparison->count; i++) {
        if (comparison->listed[i].is_pending)
            g_array_append_val(comparison->diff->pending, comparison->listed[i].at);
        reread += comparison->listed[i].has_new_options;
    }
    return reread;
}

/* Adding a lake table again replaces its earlier version, whose rows the new fragments may repeat.
 * A source has one config and split at a time, so choosing others replaces its rows too. So does
 * naming a key, which the rows of an object that has been renamed would otherwise repeat. */
static bool is_replaced(Comparison *comparison, const Source *owner, const Source *again)
{
    if (again && !source_options_select_alike(&again->options, &owner->options)) {
        comparison->reselected = again;
        return true;
    }
    return again &&
           (lake_is_format(owner->options.format) || (again->options.key && !comparison->has_key));
}

/* Does all but find out which referrers are stale. */
static bool compare(Comparison *comparison, Catalog *catalog, const Table *table,
                    GPtrArray *sources, DiffMode mode, Diff *diff, GError **error)
{
    g_autoptr(GPtrArray) owners =
        table ? sources_load(catalog, table->id, error) : g_ptr_array_new();
    if (!owners)
        return false;
    diff->retired = g_array_new(false, false, sizeof(int64_t));
    diff->pending = g_array_new(false, false, sizeof(Pending));
    *comparison = (Comparison){
        .diff = diff,
        .has_key = table && table->key,
        .by_uri = g_hash_table_new(g_str_hash, g_str_equal),
        .referrers = g_ptr_array_new_with_free_func(referrer_free),
        .plural = g_hash_table_new(g_str_hash, g_str_equal),
    };
    keep_copying(comparison, owners, sources);
    index_listings(comparison, sources);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < sources->len; i++)
        g_hash_table_insert(listed, ((Source *)sources->pdata[i])->uri, sources->pdata[i]);
    for (size_t i = 0; i < owners->len; i++) {
        comparison->owner = owners->pdata[i];
        comparison->owner_is_listed =
            mode == DIFF_REFRESH ||
            is_replaced(comparison, comparison->owner,
                        g_hash_table_lookup(listed, comparison->owner->uri));
        comparison->owner_is_plural = false;
        if (!source_visit_inputs(catalog, comparison->owner->id, compare_input, comparison, error))
            return false;
        if (comparison->owner_is_plural)
            g_hash_table_add(comparison->plural, comparison->owner->uri);
    }
    return check_missing(comparison, sources, error);
}

bool diff_sources(Store *store, Catalog *catalog, const Table *table, GPtrArray *sources,
                  DiffMode mode, Diff *diff, GError **error)
{
    g_auto(Comparison) comparison = {};
    if (!compare(&comparison, catalog, table, sources, mode, diff, error) ||
        !parallel_each(comparison.referrers, check_references, store, error))
        return false;
    if (comparison.reselected)
        g_message("%s: was added before with another config or split, whose rows these replace",
                  comparison.reselected->uri);
    size_t reread = collect_pending(&comparison);
    if (reread > 0)
        g_message("%zu object%s read before with other options, which these replace", reread,
                  reread == 1 ? " was" : "s were");
    return true;
}

static bool arrays_equal(GArray *a, GArray *b)
{
    return a->len == b->len &&
           (a->len == 0 ||
            memcmp(a->data, b->data, (size_t)a->len * g_array_get_element_size(a)) == 0);
}

bool diff_repeat(Catalog *catalog, const Table *table, GPtrArray *sources, DiffMode mode,
                 const Diff *diff, bool *is_same, GError **error)
{
    g_auto(Diff) again = {};
    g_auto(Comparison) comparison = {};
    if (!compare(&comparison, catalog, table, sources, mode, &again, error))
        return false;
    g_autoptr(GHashTable) retired = g_hash_table_new(g_int64_hash, g_int64_equal);
    for (size_t i = 0; comparison.referrers->len > 0 && i < diff->retired->len; i++)
        g_hash_table_add(retired, &g_array_index(diff->retired, int64_t, i));
    for (size_t i = 0; i < comparison.referrers->len; i++) {
        Referrer *referrer = comparison.referrers->pdata[i];
        referrer->is_stale = g_hash_table_contains(retired, &referrer->input);
    }
    collect_pending(&comparison);
    *is_same = !comparison.starts_copying && arrays_equal(again.retired, diff->retired) &&
               arrays_equal(again.pending, diff->pending);
    return true;
}
