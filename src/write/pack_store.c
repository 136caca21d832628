/* Uploads, renames and withdraws packs, for indexing, SQL and compaction alike. */
#include "write/pack_store.h"

#include "base/error.h"
#include "base/io.h"
#include "base/parallel.h"

#include <fcntl.h>
#include <stdio.h>

/* Each upload has several parts in memory. */
#define UPLOADS_AT_ONCE 4

/* A local pack that was to be kept is staged again, so that a later attempt finds it. */
static void withdraw(Store *store, const StoredPack *stored)
{
    if (stored->prefix)
        store_delete(store, stored->object->uri, NULL);
    else if (pack_staged_path(stored->pack))
        rename(stored->object->uri, pack_staged_path(stored->pack));
    else
        unlink(stored->object->uri);
}

void pack_store_clear(PackStore *packs)
{
    for (guint i = 0; i < packs->packs->len; i++) {
        g_autofree StoredPack *stored = packs->packs->pdata[i];
        if (stored->object && !packs->may_be_committed)
            withdraw(packs->store, stored);
        if (packs->free_pack)
            packs->free_pack(stored->pack);
        g_clear_pointer(&stored->object, object_unref);
        g_free(stored->prefix);
    }
    g_ptr_array_unref(packs->packs);
}

void pack_store_add(PackStore *packs, Pack *pack, const char *prefix)
{
    g_ptr_array_add(packs->packs,
                    g_memdup2(&(StoredPack){pack, g_strdup(prefix)}, sizeof(StoredPack)));
}

static bool upload(void *item, void *store, GError **error)
{
    StoredPack *stored = item;
    const Object *local = pack_object(stored->pack);
    g_autofree char *uri = g_strconcat(stored->prefix, strrchr(local->uri, '/'), NULL);
    g_autoptr(Object) uploaded = store_upload(store, pack_staged_path(stored->pack), uri, error);
    if (!uploaded)
        return false;
    if (uploaded->size != local->size)
        return fail(error, ERROR_FAILED, "%s: the server did not keep all of the upload", uri);
    Object fields = *uploaded;
    fields.managed = local->managed;
    stored->object = object_new(&fields);
    return true;
}

bool pack_store_upload(PackStore *packs, GError **error)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    for (guint i = packs->placed; i < packs->packs->len; i++) {
        StoredPack *stored = packs->packs->pdata[i];
        if (stored->prefix && !stored->object)
            g_ptr_array_add(waiting, stored);
    }
    return parallel_each_on(UPLOADS_AT_ONCE, waiting, upload, packs->store, error);
}

static bool sync_directory(const char *path, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (fd >= 0 && fsync(fd) == 0) || fail_errno(error, "%s", path);
}

bool pack_store_place(PackStore *packs, Writer *writer, GError **error)
{
    if (!pack_store_upload(packs, error))
        return false;
    bool has_renamed = false;
    for (; packs->placed < packs->packs->len; packs->placed++) {
        StoredPack *stored = packs->packs->pdata[packs->placed];
        Object *local = pack_object(stored->pack);
        if (!stored->object) {
            if (rename(pack_staged_path(stored->pack), local->uri) != 0)
                return fail_errno(error, "%s", pack_staged_path(stored->pack));
            stored->object = object_ref(local);
            has_renamed = true;
        }
        pack_unstage(stored->pack);
        if (!writer_repin(writer, local, stored->object, error))
            return false;
    }
    g_autofree char *parent = g_path_get_dirname(packs->directory);
    return !has_renamed ||
           (sync_directory(packs->directory, error) && sync_directory(parent, error));
}

bool pack_store_commit(PackStore *packs, Writer *writer, WriteSummary *summary, GError **error)
{
    bool succeeded =
        pack_store_place(packs, writer, error) && writer_commit(writer, summary, error);
    packs->may_be_committed = succeeded ? summary->commit != 0 : writer_draft(writer)->in_doubt;
    return succeeded;
}
