/* Plans the copies from the snapshot's blobs, and makes and uploads several at a time. */
#include "ops/publish/copies.h"

#include "base/error.h"
#include "base/io.h"
#include "catalog/publish/publication.h"
#include "catalog/publish/snapshot.h"
#include "ops/publish/download.h"
#include "ops/publish/outgoing.h"
#include "write/pack.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>

/* A new pack takes the values that start in one such span of one object. So a deletion changes one
 * pack only, and a pack needs little space in the cache directory while it is uploaded. */
#define SPAN (128 * MIB)

typedef struct {
    Put put;
    Object *source;
    int64_t number; /* of a new pack, or the id of a source that is copied whole */
    bool is_pack;
    XXH128_canonical_t id; /* of a new pack */
    Object *remote;        /* what the bucket has under its name; may be NULL */
    bool was_sent;
    const Publisher *publisher;
    Fd staged; /* a new pack's file, while it is uploaded */
} Copy;

static void copy_free(void *data)
{
    Copy *copy = data;
    g_free((char *)copy->put.uri);
    object_unref(copy->source);
    g_clear_pointer(&copy->remote, object_unref);
    g_free(copy);
}

struct Copies {
    const Publisher *publisher;
    Store *store;
    const char *catalog, *uri;
    char *prefix, *staging_directory;
    GPtrArray *all; /* of Copy */
    GHashTable *needs;
    GPtrArray *stored_packs; /* of Object: those in tables' storage */

    pthread_mutex_t mutex; /* guards the snapshot during the uploads */
    Catalog *snapshot;

    /* The pack that is being planned. */
    Copy *pack;
    XXH3_state_t *contents; /* a hash of where its values come from */
    Descriptor last_value;
};

void copies_free(Copies *copies)
{
    packs_sweep(copies->staging_directory);
    g_free(copies->prefix);
    g_free(copies->staging_directory);
    g_ptr_array_unref(copies->all);
    g_hash_table_unref(copies->needs);
    g_ptr_array_unref(copies->stored_packs);
    XXH3_freeState(copies->contents);
    descriptor_clear(&copies->last_value);
    g_free(copies);
}

GHashTable *copies_needs(Copies *copies)
{
    return copies->needs;
}

static bool read_copy(void *data, uint64_t offset, size_t length, void *out, GError **error)
{
    const Copy *copy = data;
    copy->publisher->progress->bytes_done += length;
    if (!copy->is_pack)
        return store_read_local(reader_store(copy->publisher->reader), copy->source, offset, length,
                                out, error);
    return read_at(copy->staged, offset, length, out) || fail_errno(error, "%s", copy->put.uri);
}

static Copy *add_copy(Copies *copies, Object *source, int64_t number, uint64_t size)
{
    Copy *copy = g_new(Copy, 1);
    *copy = (Copy){{.size = size, .read = read_copy, .data = copy},
                   object_ref(source),
                   number,
                   .publisher = copies->publisher};
    g_ptr_array_add(copies->all, copy);
    return copy;
}

static void name_copy(Copies *copies, Copy *copy, ObjectKey name)
{
    copy->put.uri = g_strdup_printf("%s%016" PRIx64 "%016" PRIx64 "%s", copies->prefix, name.high,
                                    name.low, copy->is_pack ? PACK_SUFFIX : "");
    g_hash_table_insert(copies->needs, g_strdup(copy->put.uri), NULL);
}

static bool plan_object(void *data, int64_t id, Object *object, Need need, GError **error)
{
    Copies *copies = data;
    if (need == NEED_REMOTE) {
        g_hash_table_insert(copies->needs, g_strdup(object->uri), g_strdup(object->etag));
        g_ptr_array_add(copies->stored_packs, object_ref(object));
        return true;
    }
    if (need == NEED_WHOLE)
        name_copy(copies, add_copy(copies, object, id, object->size), object->key);
    return outgoing_check(copies->store, copies->catalog, object, error);
}

static void end_pack(Copies *copies)
{
    if (!copies->pack)
        return;
    XXH128_hash_t hash = XXH3_128bits_digest(copies->contents);
    XXH128_canonicalFromHash(&copies->pack->id, hash);
    name_copy(copies, copies->pack, (ObjectKey){hash.high64, hash.low64});
}

/* A pack is known by its ETag and not by its path, so a catalog that moves sends nothing again. */
static void start_pack(Copies *copies, Object *source)
{
    end_pack(copies);
    copies->pack = add_copy(copies, source, copies->all->len, PACK_FIRST_OFFSET);
    copies->pack->is_pack = true;
    XXH3_128bits_reset_withSeed(copies->contents, PACK_VERSION);
    if (source->managed && source->etag)
        XXH3_128bits_update(copies->contents, source->etag, strlen(source->etag));
    else
        XXH3_128bits_update(copies->contents, &source->key, sizeof source->key);
}

static uint64_t hash_bytes(GBytes *bytes)
{
    return bytes ? XXH3_64bits(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes)) : 0;
}

static bool plan_blob(void *data, const Blob *blob, GError **error)
{
    Copies *copies = data;
    const Descriptor *value = &blob->descriptor;
    Descriptor *last = &copies->last_value;
    bool is_new_pack = !copies->pack || !object_equal(value->object, last->object) ||
                       value->offset / SPAN != last->offset / SPAN;
    if (is_new_pack)
        start_pack(copies, value->object);
    Put *put = &copies->pack->put;
    if (is_new_pack || !descriptor_equal(value, last)) {
        uint64_t fields[] = {value->length,
                             value->offset,
                             value->stored,
                             value->codec,
                             value->skip,
                             hash_bytes(value->head),
                             hash_bytes(value->detail)};
        XXH3_128bits_update(copies->contents, fields, sizeof fields);
        put->size = pack_value_offset(put->size, value->length) + value->length;
        descriptor_clear(last);
        *last = descriptor_copy(value);
    }
    return snapshot_plan_blob(copies->snapshot, blob->id, copies->pack->number,
                              put->size - value->length, error);
}

/* Readers would find a pack in a table's storage changed, so it must not be published. */
static bool check_stored_pack(void *item, void *store, GError **error)
{
    const Object *pack = item;
    g_autoptr(GPtrArray) found = store_stat(store, NULL, &pack->uri, 1, error);
    return found && (object_equal(pack, found->pdata[0]) ||
                     fail(error, ERROR_CHANGED, "%s: changed since it was written", pack->uri));
}

Copies *copies_plan(const Publisher *publisher, Catalog *snapshot, const char *catalog,
                    const char *uri, GError **error)
{
    g_autoptr(Copies) copies = g_new(Copies, 1);
    *copies = (Copies){
        .publisher = publisher,
        .store = reader_store(publisher->reader),
        .catalog = catalog,
        .uri = uri,
        .prefix = g_strconcat(uri, COPIES_SUFFIX, NULL),
        .staging_directory = catalog_pack_directory(catalog_path(snapshot)),
        .all = g_ptr_array_new_with_free_func(copy_free),
        .needs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .stored_packs = object_array_new(),
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .snapshot = snapshot,
        .contents = XXH3_createState(),
    };
    if (!snapshot_each_need(snapshot, plan_object, copies, error) ||
        !snapshot_each_blob_to_pack(snapshot, plan_blob, copies, error) ||
        !parallel_each(copies->stored_packs, check_stored_pack, copies->store, error))
        return NULL;
    end_pack(copies);
    return g_steal_pointer(&copies);
}

/* Sets `remote` for each of `wanted`, to NULL unless the bucket has an object of its size. */
static bool find_remote(const Copies *copies, const GPtrArray *wanted, GError **error)
{
    g_autoptr(GError) failure = NULL;
    g_autoptr(Listing) listing =
        wanted->len > 0 ? store_list(copies->store, copies->prefix, &failure) : NULL;
    if (failure && !error_is(failure, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&failure));
        return false;
    }
    g_autoptr(GHashTable) by_uri = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; listing && i < listing->objects->len; i++) {
        Object *object = listing->objects->pdata[i];
        g_hash_table_insert(by_uri, (char *)object->uri, object);
    }
    for (guint i = 0; i < wanted->len; i++) {
        Copy *copy = wanted->pdata[i];
        Object *found = g_hash_table_lookup(by_uri, copy->put.uri);
        g_clear_pointer(&copy->remote, object_unref);
        copy->remote = found && found->size == copy->put.size ? object_ref(found) : NULL;
    }
    return true;
}

/* Reading the values checks them, so no damage gets a fresh checksum. */
static Pack *stage_pack(Copies *copies, const Copy *copy, GError **error)
{
    lock(&copies->mutex);
    g_autoptr(GArray) blobs = snapshot_list_pack(copies->snapshot, copy->number, error);
    unlock(&copies->mutex);
    g_autofree char *stage = g_strdup_printf("%" PRId64, copy->number);
    g_autoptr(Pack) pack =
        blobs ? pack_new_with_id(copies->staging_directory, stage, copy->id.digest, error) : NULL;
    for (guint i = 0; pack && i < blobs->len; i++)
        if (!pack_copy_value(pack, copies->publisher->reader,
                             &g_array_index(blobs, Blob, i).descriptor, READ_ONCE, error))
            return NULL;
    return pack && pack_finish(pack, error) ? g_steal_pointer(&pack) : NULL;
}

/* An object that has the right bytes is left alone, since readers may be pinned to its version. */
static bool send_copy(void *item, void *data, GError **error)
{
    Copy *copy = item;
    Copies *copies = data;
    g_autoptr(Pack) pack = NULL;
    if (copy->is_pack && !(pack = stage_pack(copies, copy, error)))
        return false;
    g_auto(Fd) staged = copy->staged =
        pack ? open(pack_staged_path(pack), O_RDONLY | O_CLOEXEC) : -1;

    bool is_same = false;
    if (copy->remote && !download_compare(copies->store, copy->remote, &copy->put, &is_same, error))
        return false;
    copy->was_sent = !is_same;
    return is_same || store_put(copies->store, &copy->put, error);
}

/* The copies that are not known to be in the bucket. */
static GPtrArray *list_unconfirmed(const Copies *copies, GError **error)
{
    g_autoptr(GPtrArray) unconfirmed = g_ptr_array_new();
    for (guint i = 0; i < copies->all->len; i++) {
        Copy *copy = copies->all->pdata[i];
        bool is_known = false;
        if (copy->remote &&
            !publication_knows(copies->snapshot, copies->uri, copy->remote, &is_known, error))
            return NULL;
        if (!is_known) {
            g_ptr_array_add(unconfirmed, copy);
            copies->publisher->progress->bytes_total += copy->put.size;
        }
    }
    return g_steal_pointer(&unconfirmed);
}

/* Names are relative, so that the publication can be read through any way to its bucket. */
static bool point_to_copy(Copies *copies, const Copy *copy, GError **error)
{
    if (!copy->remote)
        return fail(error, ERROR_FAILED, "%s: the server did not keep all of the upload",
                    copy->put.uri);
    g_hash_table_insert(copies->needs, g_strdup(copy->put.uri), g_strdup(copy->remote->etag));
    const char *name = copy->put.uri + (strrchr(copies->uri, '/') + 1 - copies->uri);
    if (!copy->is_pack)
        return snapshot_move_whole(copies->snapshot, copy->number, name, copy->remote, error);
    Object pack = *copy->remote;
    pack.managed = PACK_VERSION;
    return snapshot_move_to_pack(copies->snapshot, copy->number, name, &pack, error);
}

bool copies_upload(Copies *copies, Published *done, GError **error)
{
    g_autoptr(GPtrArray) unconfirmed =
        find_remote(copies, copies->all, error) ? list_unconfirmed(copies, error) : NULL;
    if (!unconfirmed || !outgoing_each(unconfirmed, send_copy, copies, error))
        return false;
    g_autoptr(GPtrArray) sent = g_ptr_array_new();
    for (guint i = 0; i < unconfirmed->len; i++) {
        Copy *copy = unconfirmed->pdata[i];
        if (copy->was_sent) {
            g_ptr_array_add(sent, copy);
            done->objects++;
            done->bytes += copy->put.size;
        }
    }
    bool pointed = find_remote(copies, sent, error);
    for (guint i = 0; pointed && i < copies->all->len; i++)
        pointed = point_to_copy(copies, copies->all->pdata[i], error);
    return pointed;
}
