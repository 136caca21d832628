/* Checks who owns each blob, uploads it as an object of its own, and signs its URL. */
#include "ops/publish/share.h"

#include "base/error.h"
#include "base/units.h"
#include "catalog/provenance/ownership.h"
#include "catalog/publish/replica.h"
#include "catalog/upkeep/ledger.h"
#include "ops/publish/outgoing.h"
#include "store/uri/presign.h"
#include "store/uri/uri.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

/* A round is repeated only if a gc retires the ledger entry while the round runs. */
#define MAX_ROUNDS 3

/* Neighbours that are prefetched together share a request. */
#define PREFETCH_RUN (8 * MIB)

struct Sharer {
    Reader *reader;
    Catalog *catalog;
    Ownership *ownership;
    char *ledger_path;
    Ledger *ledger;              /* NULL until there is something to record */
    _Atomic int64_t keys_expire; /* when, if that is before one of the URLs expires; else 0 */
    bool has_warned;
};

Sharer *sharer_new(Reader *reader, Catalog *catalog, GError **error)
{
    Ownership *ownership = ownership_new(catalog, error);
    if (!ownership)
        return NULL;
    Sharer sharer = {reader, catalog, ownership,
                     ledger_path(catalog, reader_cache_directory(reader))};
    return g_memdup2(&sharer, sizeof sharer);
}

void sharer_free(Sharer *sharer)
{
    g_clear_pointer(&sharer->ledger, ledger_close);
    ownership_free(sharer->ownership);
    g_free(sharer->ledger_path);
    g_free(sharer);
}

static void share_clear(void *data)
{
    Share *share = data;
    blob_clear(&share->blob);
    g_free(share->url);
    g_clear_error(&share->error);
}

GArray *share_array_new(void)
{
    GArray *shares = g_array_new(false, true, sizeof(Share));
    g_array_set_clear_func(shares, share_clear);
    return shares;
}

/* One call of sharer_share(). */
typedef struct {
    Sharer *sharer;
    Store *store;
    const ShareOptions *options;
    const char *to;           /* resolved, with no final slash; may be NULL */
    const char *checked_root; /* the last prefix that check_endpoint() accepted */
} Job;

/* One blob that is being shared. */
typedef struct {
    Put put;
    LedgerEntry entry;
    Share *share;
    Reader *reader;
    char *fingerprint, *name, *uri;
} Item;

static void item_free(void *data)
{
    Item *item = data;
    g_free(item->fingerprint);
    g_free(item->name);
    g_free(item->uri);
    g_free(item);
}

static bool read_item(void *data, uint64_t offset, size_t length, void *out, GError **error)
{
    const Item *item = data;
    Read read = {&item->share->blob.descriptor, READ_ONCE, offset, length, out};
    return reader_read(item->reader, &read, error);
}

static Item *item_new(const Job *job, Share *share, const char *root)
{
    const ShareOptions *options = job->options;
    const Descriptor *value = &share->blob.descriptor;
    /* A server that copied a pack's value would not check it. */
    bool is_plain = value->codec == CODEC_NONE && value->stored == value->length && value->object &&
                    !value->object->managed;
    Item *item = g_new0(Item, 1);
    item->share = share;
    item->reader = job->sharer->reader;
    item->fingerprint = descriptor_fingerprint(value);
    item->name = g_strconcat(item->fingerprint, options->ext, NULL);
    item->entry = (LedgerEntry){root, item->name, options->type ? options->type : PLAIN_TYPE};
    item->put = (Put){
        .size = value->length,
        .type = options->type,
        .mark = item->fingerprint,
        .read = read_item,
        .data = item,
        .source = is_plain ? value->object : NULL,
        .source_offset = value->offset,
    };
    return item;
}

static bool check_owner(const Job *job, const Blob *blob, const Table **table, GError **error)
{
    const char *named = job->options->table;
    const Object *object = blob->descriptor.object;
    Owners owners;
    if (!ownership_find(job->sharer->ownership, blob, named, &owners, error))
        return false;
    *table = owners.owner ? owners.owner : owners.holder;
    if (!owners.owner && object && !store_allows(job->store, object->uri))
        return fail(error, ERROR_DENIED,
                    "%s: lies in no table's storage or sources; --allow PREFIX permits it",
                    object->uri);
    if (named && !*table)
        return fail(error, ERROR_DENIED, "the value is not one of table %s", named);
    return !named || g_ascii_strcasecmp(named, (*table)->name) == 0 ||
           fail(error, ERROR_DENIED, "the blob belongs to table %s, not to %s; name its owner",
                (*table)->name, named);
}

/* A catalog from a URL must not have the user's keys carry bytes to a bucket of its own choice. */
static const char *find_root(const Job *job, const Table *table, const Object *object,
                             GError **error)
{
    const Object *publication = replica_publication(job->sharer->catalog);
    const char *storage = table ? table->storage : NULL;
    if (job->to)
        return job->to;
    if (!storage)
        fail(error, ERROR_USAGE, "%s has no storage prefix to share from; name one with --to",
             table ? table->name : "the file");
    else if (publication && !(uri_same_root(storage, publication->uri) &&
                              (!object || uri_same_root(storage, object->uri))))
        fail(error, ERROR_DENIED,
             "%s: a published catalog may not have blobs copied to another "
             "bucket; name the place with --to",
             storage);
    else
        return storage;
    return NULL;
}

/* Signing sends no request, so a trial shows before any upload whether the endpoint is accepted. */
static bool check_endpoint(Job *job, const char *root, GError **error)
{
    if (root == job->checked_root)
        return true;
    g_autofree char *uri = g_strconcat(root, "/shared", NULL);
    int64_t keys_expire;
    g_autofree char *url =
        store_presign(job->store, uri, (unsigned)job->options->seconds, &keys_expire, error);
    job->checked_root = url ? root : NULL;
    return url != NULL;
}

static Item *check_share(Job *job, Share *share, GError **error)
{
    const Object *object = share->blob.descriptor.object;
    const Table *table;
    const char *root =
        check_owner(job, &share->blob, &table, error) ? find_root(job, table, object, error) : NULL;
    return root && outgoing_check(job->store, catalog_path(job->sharer->catalog), object, error) &&
                   check_endpoint(job, root, error)
               ? item_new(job, share, root)
               : NULL;
}

/* Call it when the share's error has been set. Returns whether to go on. */
static bool report(const Job *job, Share *share, GError **error)
{
    if (share->label)
        g_prefix_error(&share->error, "%s: ", share->label);
    return job->options->goes_on || fail(error, share->error->code, "%s", share->error->message);
}

static bool make_object(const Job *job, const Item *item, GError **error)
{
    g_auto(Head) head = {};
    return (item->entry.is_new || store_head(job->store, item->uri, &head, error)) &&
           (head_matches(&head, &item->put) || store_put(job->store, &item->put, error));
}

static bool sign(const Job *job, Item *item, GError **error)
{
    int64_t seconds = job->options->seconds;
    int64_t keys_expire;
    item->share->url = store_presign(job->store, item->uri, (unsigned)seconds, &keys_expire, error);
    if (!item->share->url)
        return false;
    item->entry.expires = g_get_real_time() + seconds * SECOND;
    if (keys_expire && keys_expire < item->entry.expires)
        job->sharer->keys_expire = keys_expire;
    return true;
}

static bool upload_and_sign(void *data, void *job, GError **error)
{
    Item *item = data;
    GError **failure = &item->share->error;
    return (make_object(job, item, failure) && sign(job, item, failure)) ||
           report(job, item->share, error);
}

/* Prefetches as many values as the cache takes, but for those that were probably shared before. */
static void prefetch(const Job *job, const GPtrArray *items)
{
    Reader *reader = job->sharer->reader;
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(CacheRange));
    uint64_t bytes = 0;
    for (guint i = 0; i < items->len; i++) {
        const Item *item = items->pdata[i];
        if (item->entry.is_new && item->put.size <= PREFETCH_RUN && !put_is_copy(&item->put)) {
            reader_locate(reader, &item->share->blob.descriptor, READ_ONCE, 0, item->put.size,
                          ranges);
            bytes += item->put.size;
        }
        if (ranges->len == 0 || (bytes < PREFETCH_RUN && i + 1 < items->len))
            continue;
        if (!cache_prefetch(reader_cache(reader), (CacheRange *)ranges->data, ranges->len))
            return;
        g_array_set_size(ranges, 0);
        bytes = 0;
    }
}

/* Leaves in `items` those that need another round. */
static bool run_round(Job *job, GPtrArray *items, GError **error)
{
    Sharer *sharer = job->sharer;
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    for (guint i = 0; i < items->len; i++)
        g_ptr_array_add(entries, &((Item *)items->pdata[i])->entry);
    if ((!sharer->ledger && !(sharer->ledger = ledger_open(sharer->ledger_path, error))) ||
        !ledger_reserve(sharer->ledger, entries, error))
        return false;
    for (guint i = 0; i < items->len; i++) {
        Item *item = items->pdata[i];
        g_free(item->uri);
        item->put.uri = item->uri = ledger_entry_uri(&item->entry);
        item->entry.expires = 0;
    }

    prefetch(job, items);
    if (!outgoing_each(items, upload_and_sign, job, error) ||
        !ledger_confirm(sharer->ledger, entries, error))
        return false;
    for (guint i = items->len; i-- > 0;) {
        const Item *item = items->pdata[i];
        if (item->share->error || item->entry.is_kept)
            g_ptr_array_remove_index_fast(items, i);
        else
            g_clear_pointer(&item->share->url, g_free);
    }
    return true;
}

static bool check_options(const Sharer *sharer, const ShareOptions *options, GError **error)
{
    if (options->seconds < 1 || options->seconds > PRESIGN_MAX_SECONDS)
        return fail(error, ERROR_USAGE,
                    "a URL can last from 1 to %d seconds (7 days), not %" PRId64,
                    PRESIGN_MAX_SECONDS, options->seconds);
    if (options->type && !g_regex_match_simple("^[\\w.+-]+/[\\w.+-]+(; ?[\\w-]+=[\\w.+-]+)*\\z",
                                               options->type, G_REGEX_RAW, 0))
        return fail(error, ERROR_USAGE, "'%s' is not a media type, such as image/jpeg",
                    options->type);
    if (options->ext &&
        !g_regex_match_simple("^(\\.[\\w+-]{1,16}){1,3}\\z", options->ext, G_REGEX_RAW, 0))
        return fail(error, ERROR_USAGE, "'%s' is not an extension, such as .jpg", options->ext);
    g_autoptr(Table) table =
        options->table ? table_get(sharer->catalog, options->table, error) : NULL;
    return table || !options->table;
}

static void warn_of_temporary_keys(Sharer *sharer)
{
    if (!sharer->keys_expire || sharer->has_warned)
        return;
    sharer->has_warned = true;
    g_warning("the keys are temporary, so the URL ends with them, in %" PRId64 " seconds",
              MAX(sharer->keys_expire - g_get_real_time(), 0) / SECOND);
}

bool sharer_share(Sharer *sharer, const ShareOptions *options, GArray *shares, GError **error)
{
    Store *store = reader_store(sharer->reader);
    g_autofree char *to = NULL;
    if (!check_options(sharer, options, error) ||
        (options->to && !(to = outgoing_destination(store, "--to", options->to, error))))
        return false;
    while (to && g_str_has_suffix(to, "/"))
        to[strlen(to) - 1] = '\0';

    Job job = {sharer, store, options, to};
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(item_free);
    for (guint i = 0; i < shares->len; i++) {
        Share *share = &g_array_index(shares, Share, i);
        Item *item = check_share(&job, share, &share->error);
        if (item)
            g_ptr_array_add(items, item);
        else if (!report(&job, share, error))
            return false;
    }
    for (unsigned rounds = 0; items->len > 0; rounds++) {
        if (rounds == MAX_ROUNDS)
            return fail(error, ERROR_UNAVAILABLE, "gc keeps removing the object; try again");
        if (!run_round(&job, items, error))
            return false;
    }
    warn_of_temporary_keys(sharer);
    return true;
}
