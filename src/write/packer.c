/* Appends values to one open pack for each storage prefix. */
#include "write/packer.h"

#include "base/error.h"
#include "base/units.h"
#include "read/codec/pack_value.h"
#include "write/pack_store.h"

#include <unistd.h>

/* Inline and packed values read equally fast. Inline spares a commit a pack to write and sync, but
 * beyond this size it is more than twice as slow in bulk. */
#define DEFAULT_INLINE_LIMIT 2048

#define FULL_PACK GIB

struct Packer {
    Writer *writer;
    Reader *reader;
    char *directory;
    PackStore store; /* the packs that it has not placed yet are open for more values */
    bool is_broken;  /* writing a value or a pack has failed halfway */
};

Packer *packer_new(Writer *writer, Reader *reader)
{
    char *directory = catalog_pack_directory(catalog_path(writer_catalog(writer)));
    PackStore store = {reader_store(reader), directory, (GDestroyNotify)pack_free,
                       g_ptr_array_new()};
    return g_memdup2(&(Packer){writer, reader, directory, store}, sizeof(Packer));
}

void packer_free(Packer *packer)
{
    bool is_unfinished = packer->store.packs->len > 0 && !packer->store.may_be_committed;
    pack_store_clear(&packer->store);
    if (is_unfinished)
        rmdir(packer->directory); /* only if it is empty */
    g_free(packer->directory);
    g_free(packer);
}

/* NULL after the last. */
static StoredPack *nth_open(const Packer *packer, guint n)
{
    const PackStore *store = &packer->store;
    return store->placed + n < store->packs->len ? store->packs->pdata[store->placed + n] : NULL;
}

static Pack *open_for(Packer *packer, const char *prefix, GError **error)
{
    guint n = 0;
    for (const StoredPack *open; (open = nth_open(packer, n)); n++)
        if (g_strcmp0(open->prefix, prefix) == 0)
            return open->pack;

    g_autofree char *stage = g_strdup_printf("writing-%u", n);
    Pack *pack = pack_new(packer->directory, stage, error);
    if (pack)
        pack_store_add(&packer->store, pack, prefix);
    return pack;
}

static Descriptor describe_last(const Pack *pack, uint64_t length)
{
    return descriptor_of_range(object_ref(pack_object(pack)), pack_size(pack) - length, length);
}

static bool store_inline(Packer *packer, const Descriptor *value, Descriptor *stored,
                         GError **error)
{
    g_autofree uint8_t *bytes = g_malloc(value->length);
    if (!reader_read(packer->reader, &(Read){value, .length = value->length, .out = bytes}, error))
        return false;
    *stored = (Descriptor){value->length, g_bytes_new_take(g_steal_pointer(&bytes), value->length)};
    return true;
}

bool packer_store(Packer *packer, const Table *table, const Descriptor *value, Descriptor *stored,
                  GError **error)
{
    if (value->length <=
        (uint64_t)(table->inline_limit < 0 ? DEFAULT_INLINE_LIMIT : table->inline_limit))
        return store_inline(packer, value, stored, error);

    Pack *open = open_for(packer, table->storage, error);
    if (!open)
        return false;
    if (!pack_copy_value(open, packer->reader, value, (WorkingSet){}, error)) {
        packer->is_broken |= pack_is_in_value(open);
        return false;
    }
    *stored = describe_last(open, value->length);
    return true;
}

static bool write_part(void *pack, const void *bytes, size_t count, GError **error)
{
    return pack_write(pack, bytes, count, error);
}

bool packer_move(Packer *packer, const char *prefix, Input *pack, const Descriptor *value,
                 Descriptor *stored, GError **error)
{
    Pack *open = open_for(packer, prefix, error);
    if (!open || !pack_begin_value(open, value->length, error) ||
        !pack_value_scan(reader_objects(packer->reader), pack, value, write_part, open, error) ||
        !pack_end_value(open, error))
        return false;
    *stored = describe_last(open, value->length);
    return true;
}

bool packer_seal(Packer *packer, GError **error)
{
    if (!nth_open(packer, 0))
        return true;
    packer->is_broken = true;
    for (guint i = 0; nth_open(packer, i); i++)
        if (!pack_finish(nth_open(packer, i)->pack, error))
            return false;
    packer->is_broken = !pack_store_place(&packer->store, packer->writer, error);
    rmdir(packer->directory); /* only if it is empty */
    return !packer->is_broken;
}

bool packer_seal_if_full(Packer *packer, GError **error)
{
    for (guint i = 0; nth_open(packer, i); i++)
        if (pack_size(nth_open(packer, i)->pack) >= FULL_PACK)
            return packer_seal(packer, error);
    return true;
}

bool packer_is_writing(const Packer *packer, const Object *object)
{
    for (guint i = 0; object && nth_open(packer, i); i++)
        if (g_str_equal(pack_object(nth_open(packer, i)->pack)->uri, object->uri))
            return true;
    return false;
}

/* The return undoes the records of packs, but not the packs. So each is recorded again, even if no
 * row names it any more, in order that gc finds it. */
bool packer_return_to_mark(Packer *packer)
{
    Writer *writer = packer->writer;
    int64_t id;
    bool is_back = !packer->is_broken && writer_return_to_mark(writer);
    for (guint i = 0; is_back && i < packer->store.packs->len; i++) {
        const StoredPack *stored = packer->store.packs->pdata[i];
        Object *local = pack_object(stored->pack);
        Object *object = stored->object ? stored->object : local;
        is_back = writer_repin(writer, local, object, NULL) &&
                  writer_put_object(writer, object, &id, NULL);
    }
    return is_back;
}

bool packer_commit(Packer *packer, WriteSummary *summary, GError **error)
{
    return packer_seal(packer, error) &&
           pack_store_commit(&packer->store, packer->writer, summary, error);
}
