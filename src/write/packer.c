#include "write/packer.h"

#include "base/error.h"
#include "base/units.h"
#include "read/codec/pack_value.h"

#include <unistd.h>

/* Inline and packed values read equally fast. Inline spares a commit a pack to write and sync, but
 * beyond this size it is more than twice as slow in bulk. */
#define DEFAULT_INLINE_LIMIT 2048

#define FULL_PACK GIB

/* A pack that is being written. */
typedef struct {
    char *prefix; /* NULL: it stays beside the catalog */
    Pack *pack;
} Open;

struct Packer {
    Writer *writer;
    Reader *reader;
    char *directory;
    GPtrArray *open;      /* of Open */
    GPtrArray *sealed;    /* of Object */
    GPtrArray *stand_ins; /* of Object: what each of those was known as while it grew */
    bool is_torn;         /* a value or a pack was begun, and not ended */
};

static void open_free(void *data)
{
    Open *open = data;
    pack_free(open->pack);
    g_free(open->prefix);
    g_free(open);
}

Packer *packer_new(Writer *writer, Reader *reader)
{
    Packer *packer = g_new(Packer, 1);
    *packer = (Packer){
        .writer = writer,
        .reader = reader,
        .directory = catalog_pack_directory(catalog_path(writer_catalog(writer))),
        .open = g_ptr_array_new_with_free_func(open_free),
        .sealed = object_array_new(),
        .stand_ins = object_array_new(),
    };
    return packer;
}

void packer_free(Packer *packer)
{
    bool is_unfinished = packer->open->len > 0 || packer->sealed->len > 0;
    g_ptr_array_unref(packer->open);
    for (guint i = 0; i < packer->sealed->len; i++) {
        const char *uri = ((const Object *)packer->sealed->pdata[i])->uri;
        if (uri_is_local(uri))
            unlink(uri);
        else
            store_delete(reader_store(packer->reader), uri, NULL);
    }
    if (is_unfinished)
        rmdir(packer->directory); /* only if it is empty */
    g_ptr_array_unref(packer->sealed);
    g_ptr_array_unref(packer->stand_ins);
    g_free(packer->directory);
    g_free(packer);
}

static Open *open_for(Packer *packer, const char *prefix, GError **error)
{
    for (guint i = 0; i < packer->open->len; i++)
        if (g_strcmp0(((Open *)packer->open->pdata[i])->prefix, prefix) == 0)
            return packer->open->pdata[i];

    g_autofree char *stage = g_strdup_printf("writing-%u", packer->open->len);
    Pack *pack = pack_new(packer->directory, stage, error);
    if (!pack)
        return NULL;
    Open *open = g_memdup2(&(Open){g_strdup(prefix), pack}, sizeof *open);
    g_ptr_array_add(packer->open, open);
    return open;
}

static Descriptor describe_last(Open *open, uint64_t length)
{
    return descriptor_of_range(object_ref(pack_object(open->pack)), pack_size(open->pack) - length,
                               length);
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

    Open *open = open_for(packer, table->storage, error);
    if (!open)
        return false;
    if (!pack_copy_value(open->pack, packer->reader, value, (WorkingSet){}, error)) {
        packer->is_torn |= pack_is_in_value(open->pack);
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
    Open *open = open_for(packer, prefix, error);
    if (!open || !pack_begin_value(open->pack, value->length, error) ||
        !pack_value_scan(reader_objects(packer->reader), pack, value, write_part, open->pack,
                         error) ||
        !pack_end_value(open->pack, error))
        return false;
    *stored = describe_last(open, value->length);
    return true;
}

static Object *publish(Packer *packer, const Open *open, GError **error)
{
    g_autoptr(GPtrArray) packs = g_ptr_array_new();
    g_ptr_array_add(packs, open->pack);
    if (packs_publish(packer->directory, packs, error))
        return object_ref(pack_object(open->pack));
    packs_withdraw(packs);
    return NULL;
}

static bool seal(Packer *packer, const Open *open, GError **error)
{
    g_autoptr(Object) stand_in = object_ref(pack_object(open->pack));
    if (!pack_finish(open->pack, error))
        return false;
    Object *object =
        open->prefix ? pack_upload(open->pack, reader_store(packer->reader), open->prefix, error)
                     : publish(packer, open, error);
    if (!object)
        return false;
    g_ptr_array_add(packer->sealed, object);
    g_ptr_array_add(packer->stand_ins, object_ref(stand_in));
    return writer_repin(packer->writer, stand_in, object, error);
}

bool packer_seal(Packer *packer, GError **error)
{
    if (packer->open->len == 0)
        return true;
    packer->is_torn = true;
    for (guint i = 0; i < packer->open->len; i++)
        if (!seal(packer, packer->open->pdata[i], error))
            return false;
    packer->is_torn = false;
    g_ptr_array_set_size(packer->open, 0);
    rmdir(packer->directory); /* only if it is empty */
    return true;
}

bool packer_rest(Packer *packer, GError **error)
{
    for (guint i = 0; i < packer->open->len; i++)
        if (pack_size(((const Open *)packer->open->pdata[i])->pack) >= FULL_PACK)
            return packer_seal(packer, error);
    return true;
}

bool packer_is_writing(const Packer *packer, const Object *object)
{
    for (guint i = 0; object && i < packer->open->len; i++)
        if (g_str_equal(pack_object(((const Open *)packer->open->pdata[i])->pack)->uri,
                        object->uri))
            return true;
    return false;
}

/* Packs keep the values that no row names any more. Each needs a record all the same, for gc. */
bool packer_return_to_mark(Packer *packer)
{
    Writer *writer = packer->writer;
    int64_t id;
    bool is_back = !packer->is_torn && writer_return_to_mark(writer);
    for (guint i = 0; is_back && i < packer->sealed->len; i++)
        is_back =
            writer_repin(writer, packer->stand_ins->pdata[i], packer->sealed->pdata[i], NULL) &&
            writer_put_object(writer, packer->sealed->pdata[i], &id, NULL);
    for (guint i = 0; is_back && i < packer->open->len; i++)
        is_back = writer_put_object(writer, pack_object(((Open *)packer->open->pdata[i])->pack),
                                    &id, NULL);
    return is_back;
}

bool packer_commit(Packer *packer, WriteSummary *summary, GError **error)
{
    bool succeeded = packer_seal(packer, error) && writer_commit(packer->writer, summary, error);
    if (succeeded ? summary->commit != 0 : writer_draft(packer->writer)->in_doubt)
        g_ptr_array_set_size(packer->sealed, 0);
    return succeeded;
}
