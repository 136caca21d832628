#include "import/copier.h"

#include "base/error.h"
#include "base/units.h"

/* Up to here a value costs less in the catalog than a read of a pack would. */
#define INLINE_LIMIT 512

#define PIECE_SIZE MIB
#define MAX_PIECES 1024

/* A read that is under way, or waits for its turn to be written. */
typedef struct {
    Latch latch;
    size_t length;
    bool ends_value;
    uint8_t bytes[];
} Piece;

struct Copier {
    CopierOptions options;
    Pack *pack;
    uint64_t next_offset; /* of a value after all those that have been described */

    GQueue pieces; /* in the pack's order */
    uint64_t piece_bytes;

    /* The value that copier_write() is being given. */
    uint64_t written;
    uint8_t start[INLINE_LIMIT];
};

Copier *copier_new(const CopierOptions *options)
{
    Copier *copier = g_new(Copier, 1);
    *copier = (Copier){.options = *options, .next_offset = PACK_FIRST_OFFSET};
    return copier;
}

void copier_free(Copier *copier)
{
    for (Piece *piece; (piece = g_queue_pop_head(&copier->pieces)); g_free(piece))
        latch_wait(&piece->latch, NULL);
    g_clear_pointer(&copier->pack, pack_free);
    g_free(copier);
}

Object *copier_object(const Copier *copier)
{
    return copier->pack ? pack_object(copier->pack) : NULL;
}

static bool go_on(Copier *copier, GError **error)
{
    if (*copier->options.stop)
        return fail(error, ERROR_FAILED, "stopped");
    if (!copier->pack)
        copier->pack = pack_new(copier->options.directory, copier->options.stage, error);
    return copier->pack != NULL;
}

/* Writes pieces until no more than so many, with so many bytes, are left. */
static bool drain(Copier *copier, size_t count, uint64_t bytes, GError **error)
{
    while (copier->pieces.length > count || copier->piece_bytes > bytes) {
        g_autofree Piece *piece = g_queue_pop_head(&copier->pieces);
        copier->piece_bytes -= piece->length;
        if (!latch_wait(&piece->latch, error) ||
            !pack_write(copier->pack, piece->bytes, piece->length, error) ||
            (piece->ends_value && !pack_end_value(copier->pack, error)))
            return false;
    }
    return true;
}

static bool read_piece(Copier *copier, const Descriptor *value, uint64_t offset, GError **error)
{
    size_t length = MIN(PIECE_SIZE, value->length - offset);
    Piece *piece = g_malloc(sizeof *piece + length);
    *piece = (Piece){LATCH_INIT, length, offset + length == value->length};
    bool first = g_queue_is_empty(&copier->pieces);
    g_queue_push_tail(&copier->pieces, piece);
    copier->piece_bytes += length;

    Read read = {value, copier->options.set, offset, length, piece->bytes};
    bool at_hand = reader_start(copier->options.reader, &read, latch_add(&piece->latch));
    /* Reading ahead only pays where there is something to wait for. */
    return drain(copier, first && at_hand ? 0 : MAX_PIECES, copier->options.window, error);
}

static Descriptor reserve(Copier *copier, uint64_t length)
{
    uint64_t offset = copier->next_offset;
    copier->next_offset = pack_offset_after(offset, length);
    return descriptor_of_range(pack_object(copier->pack), offset, length);
}

bool copier_take(Copier *copier, Descriptor *descriptor, GError **error)
{
    if (!descriptor->object || descriptor->object == copier_object(copier))
        return true;
    if (descriptor->length == 0) {
        *descriptor = (Descriptor){0};
        return true;
    }
    g_assert(copier->written <= INLINE_LIMIT);
    for (uint64_t offset = 0; offset < descriptor->length; offset += PIECE_SIZE)
        if (!go_on(copier, error) || !read_piece(copier, descriptor, offset, error))
            return false;
    *descriptor = reserve(copier, descriptor->length);
    return true;
}

bool copier_write(Copier *copier, const void *bytes, size_t count, GError **error)
{
    uint64_t before = copier->written;
    copier->written += count;
    if (copier->written <= INLINE_LIMIT) {
        if (count > 0)
            memcpy(copier->start + before, bytes, count);
        return true;
    }
    return go_on(copier, error) && drain(copier, 0, 0, error) &&
           (before > INLINE_LIMIT || pack_write(copier->pack, copier->start, before, error)) &&
           pack_write(copier->pack, bytes, count, error);
}

bool copier_end_value(Copier *copier, Descriptor *descriptor, GError **error)
{
    uint64_t length = copier->written;
    copier->written = 0;
    if (length <= INLINE_LIMIT) {
        *descriptor = (Descriptor){.length = length, .head = g_bytes_new(copier->start, length)};
        return true;
    }
    if (!pack_end_value(copier->pack, error))
        return false;
    *descriptor = reserve(copier, length);
    object_ref(descriptor->object);
    return true;
}

bool copier_finish(Copier *copier, Pack **pack, GError **error)
{
    if (copier->pack && !(drain(copier, 0, 0, error) && pack_finish(copier->pack, error)))
        return false;
    *pack = g_steal_pointer(&copier->pack);
    return true;
}
