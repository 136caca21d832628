/* Checks the catalog, and that every blob's object still has the version that was indexed. */
#include "ops/upkeep/upkeep.h"

#include "base/pool.h"
#include "catalog/upkeep/storage.h"
#include "read/codec/pack_value.h"

#include <stdatomic.h>

/* The objects that this many blobs lie in are checked in parallel. */
#define BLOBS_AT_ONCE 4096

typedef struct {
    Latch latch;
    GError *error;
} Probe;

/* The check of the catalog itself. It takes about as long as that of the objects, so it runs beside
 * it, on a connection of its own. */
typedef struct {
    CatalogPool *catalogs;
    bool deep;
    Pool *thread; /* NULL once the audit has been waited for */
    atomic_bool has_failed;
    GError *error;
} Audit;

static void run_audit(void *data)
{
    Audit *audit = data;
    g_autoptr(PooledCatalog) catalog = catalog_pool_take(audit->catalogs, &audit->error);
    audit->has_failed = !catalog || !upkeep_check(catalog, audit->deep, &audit->error);
}

static bool await_audit(Audit *audit)
{
    g_clear_pointer(&audit->thread, pool_free);
    return !audit->has_failed;
}

/* Its steps fail with no error of their own when the audit has failed. */
typedef struct {
    Session *session;
    bool deep;
    Progress *progress;
    FaultVisit visit;
    void *data;

    Audit audit;
    GArray *blobs;      /* waiting for their objects' probes */
    GHashTable *probes; /* Object -> Probe */
    Input *pack;        /* the one last read deeply */
} Verifier;

static void probe_free(void *data)
{
    Probe *probe = data;
    latch_wait(&probe->latch, NULL);
    g_clear_error(&probe->error);
    g_free(probe);
}

static void discard(void *, const uint8_t *, size_t)
{
}

/* Reading its last byte, without the cache, checks an object's version just as any read would. */
static void start_probe(Verifier *verifier, Object *object)
{
    Probe *probe = g_new(Probe, 1);
    *probe = (Probe){LATCH_INIT};
    g_hash_table_insert(verifier->probes, object_ref(object), probe);

    Store *store = reader_store(session_reader(verifier->session));
    if (object->size > 0 && uri_is_local(object->uri))
        store_read_local(store, object, object->size - 1, 1, &(uint8_t){}, &probe->error);
    else if (object->size > 0)
        store_fetch(store, object, object->size - 1, 1, (Sink){discard, latch_add(&probe->latch)});
}

static bool check_deeply(Verifier *verifier, const Descriptor *blob, GError **fault)
{
    ObjectReader objects = reader_objects(session_reader(verifier->session));
    Descriptor value = pack_value_of(blob);
    if (!verifier->pack || !object_equal(input_object(verifier->pack), value.object)) {
        g_clear_pointer(&verifier->pack, input_free);
        verifier->pack = input_new(objects, value.object, READ_ONCE, verifier->progress);
        input_expect(verifier->pack, pack_record_start(&value), value.object->size);
    }
    return pack_value_scan(objects, verifier->pack, &value, NULL, NULL, fault);
}

static bool check(Verifier *verifier, const Descriptor *value, GError **fault)
{
    /* A live database changes all the time, so only a read can check its values, or an inline one.
     */
    if (!descriptor_has_range(value))
        return reader_read(session_reader(verifier->session),
                           &(Read){value, .length = MIN(value->length, 1), .out = &(uint8_t){}},
                           fault);

    Probe *probe = g_hash_table_lookup(verifier->probes, value->object);
    if (!probe->error)
        latch_wait(&probe->latch, &probe->error);
    if (probe->error) {
        g_propagate_error(fault, g_error_copy(probe->error));
        return false;
    }
    return !verifier->deep || !value->object->managed || check_deeply(verifier, value, fault);
}

static gboolean is_other(void *object, void *, void *kept)
{
    return !object_equal(object, kept);
}

static bool check_waiting(Verifier *verifier, GError **error)
{
    const Blob *blob = NULL;
    for (guint i = 0; i < verifier->blobs->len; i++) {
        blob = &g_array_index(verifier->blobs, Blob, i);
        verifier->progress->rows_done++;
        g_autoptr(GError) fault = NULL;
        if (check(verifier, &blob->descriptor, &fault))
            continue;
        g_auto(BlobOwner) owner = {};
        /* What a damaged catalog says of its blobs is not worth reporting. */
        if (!await_audit(&verifier->audit) ||
            !blob_owner(verifier->session->catalog, blob->id, &owner, error))
            return false;
        verifier->visit(verifier->data, &owner, fault->message);
    }
    if (blob && blob->descriptor.object)
        g_hash_table_foreach_remove(verifier->probes, is_other, blob->descriptor.object);
    g_array_set_size(verifier->blobs, 0);
    return true;
}

static bool take_blob(void *data, const Blob *blob, GError **error)
{
    Verifier *verifier = data;
    if (verifier->audit.has_failed)
        return false;
    const Descriptor *value = &blob->descriptor;
    if (descriptor_has_range(value) && !g_hash_table_contains(verifier->probes, value->object))
        start_probe(verifier, value->object);
    Blob copy = {blob->id, blob->column, descriptor_copy(value)};
    g_array_append_val(verifier->blobs, copy);
    return verifier->blobs->len < BLOBS_AT_ONCE || check_waiting(verifier, error);
}

bool verify(Session *session, bool deep, Progress *progress, FaultVisit visit, void *data,
            GError **error)
{
    g_autoptr(GArray) blobs = blob_array_new();
    g_autoptr(GHashTable) probes =
        g_hash_table_new_full(object_hash, object_equal, (GDestroyNotify)object_unref, probe_free);
    Verifier verifier = {
        session, deep,   progress, visit, data, {session->pool, deep, pool_new("audit", 1)},
        blobs,   probes,
    };
    pool_push(verifier.audit.thread, run_audit, &verifier.audit);
    bool checked = upkeep_each_blob(session->catalog, deep, take_blob, &verifier, error) &&
                   check_waiting(&verifier, error);
    g_clear_pointer(&verifier.pack, input_free);
    if (!await_audit(&verifier.audit)) {
        g_clear_error(error);
        g_propagate_error(error, verifier.audit.error);
        return false;
    }
    return checked;
}
