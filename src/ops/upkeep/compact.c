/* Chooses the packs that are worth rewriting, and moves their live values to new ones. */
#include "ops/upkeep/upkeep.h"

#include "base/units.h"
#include "catalog/upkeep/storage.h"
#include "read/codec/pack_value.h"
#include "write/packer.h"

#define SMALL_PACK (64 * MIB)

/* Dead values up to this size are read through, since a skip costs a remote pack a round trip. */
#define LONGEST_SKIP MIB

typedef struct {
    Writer *writer;
    Reader *reader;
    Packer *packer;
    Progress *progress;

    /* The pack that is being read. */
    int64_t id;
    Input *input;
    char *prefix;
    uint64_t position;
} Mover;

/* The storage prefix of a pack, or NULL if it lies beside the catalog. */
static char *prefix_of(const PackUse *pack)
{
    const char *uri = pack->object->uri;
    return uri_is_local(uri) ? NULL : g_strndup(uri, strrchr(uri, '/') - uri);
}

static bool is_half_dead(const PackUse *pack)
{
    uint64_t live = pack_value_offset(0, 1) * pack->live_values + pack->live_bytes;
    return 2 * live <= pack->object->size - PACK_FIRST_OFFSET;
}

static bool is_candidate(const PackUse *pack)
{
    return pack->object->size < SMALL_PACK || is_half_dead(pack);
}

/* Keeps the packs that are worth rewriting. A small one needs another in its directory to merge
 * with. */
static void keep_worthwhile(GArray *packs)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < packs->len; i++) {
        const PackUse *pack = &g_array_index(packs, PackUse, i);
        char *directory = g_path_get_dirname(pack->object->uri);
        size_t count =
            GPOINTER_TO_SIZE(g_hash_table_lookup(counts, directory)) + is_candidate(pack);
        g_hash_table_replace(counts, directory, GSIZE_TO_POINTER(count));
    }
    for (guint i = packs->len; i-- > 0;) {
        const PackUse *pack = &g_array_index(packs, PackUse, i);
        g_autofree char *directory = g_path_get_dirname(pack->object->uri);
        bool has_others = GPOINTER_TO_SIZE(g_hash_table_lookup(counts, directory)) > 1;
        if (!is_half_dead(pack) && !(is_candidate(pack) && has_others))
            g_array_remove_index(packs, i);
    }
}

static void mover_clear(Mover *mover)
{
    g_clear_pointer(&mover->input, input_free);
    g_clear_pointer(&mover->prefix, g_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Mover, mover_clear)

static bool move_value(void *data, const PackUse *pack, const Descriptor *blob, GError **error)
{
    Mover *mover = data;
    Descriptor value = pack_value_of(blob);
    uint64_t start = pack_record_start(&value);
    if (mover->id != pack->id || start > mover->position + LONGEST_SKIP) {
        mover_clear(mover);
        mover->id = pack->id;
        mover->prefix = prefix_of(pack);
        mover->input = input_new(reader_objects(mover->reader), pack->object, READ_ONCE, NULL);
        input_expect(mover->input, start, pack->object->size);
    }
    mover->position = value.offset + value.length;
    mover->progress->bytes_done += blob->stored;

    g_auto(Descriptor) moved = {};
    int64_t new_pack;
    return packer_move(mover->packer, mover->prefix, mover->input, &value, &moved, error) &&
           writer_put_object(mover->writer, moved.object, &new_pack, error) &&
           upkeep_note_move(writer_catalog(mover->writer), pack->id, value.offset, new_pack,
                            moved.offset, error) &&
           packer_seal_if_full(mover->packer, error);
}

bool compact(Reader *reader, const char *catalog, Progress *progress, Compaction *done,
             GError **error)
{
    g_autoptr(Writer) writer = writer_begin(catalog, "compact", error);
    g_autoptr(GArray) packs = writer ? upkeep_list_packs(writer_catalog(writer), error) : NULL;
    if (!packs)
        return false;
    keep_worthwhile(packs);
    *done = (Compaction){.packs = packs->len};
    for (guint i = 0; i < packs->len; i++)
        done->bytes += g_array_index(packs, PackUse, i).live_bytes;
    progress->bytes_total = done->bytes;
    if (packs->len == 0)
        return true;

    g_autoptr(Packer) packer = packer_new(writer, reader);
    g_auto(Mover) mover = {writer, reader, packer, progress};
    WriteSummary summary;
    if (!upkeep_each_value(writer_catalog(writer), packs, move_value, &mover, error) ||
        !upkeep_apply_moves(writer_draft(writer), error) || !packer_commit(packer, &summary, error))
        return false;
    done->commit = summary.commit;
    return true;
}
