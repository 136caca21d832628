#include "import/part/copier.h"

#include "base/error.h"
#include "base/units.h"

/* Up to here a value costs less in the catalog than a read of a pack would. */
#define INLINE_LIMIT 512

#define PIECE_SIZE MIB
#define MAX_PIECES 4096

/* The window is asked for in so many runs, so that neighbouring values share a request. */
#define RUNS_PER_WINDOW 4

/* A part of a value, on its way to the pack. */
typedef struct {
    Descriptor value;
    uint64_t offset;
    size_t length;
    Latch latch;
    uint8_t bytes[];
} Piece;

static void piece_free(Piece *piece)
{
    latch_wait(&piece->latch, NULL);
    descriptor_clear(&piece->value);
    g_free(piece);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Piece, piece_free)

typedef struct {
    GQueue pieces; /* in the pack's order */
    uint64_t bytes;
} Line;

struct Copier {
    CopierOptions options;
    Pack *pack;
    uint64_t next_offset; /* of a value after all those that have been described */

    Line started;   /* being read, or read but not yet written */
    Line waiting;   /* the next run */
    GArray *ranges; /* of CacheRange: what that run will fetch */

    /* The value that copier_write() is being given. */
    uint64_t length, written;
    uint8_t start[INLINE_LIMIT];
};

Copier *copier_new(const CopierOptions *options)
{
    Copier *copier = g_new(Copier, 1);
    *copier = (Copier){
        .options = *options,
        .next_offset = PACK_FIRST_OFFSET,
        .ranges = g_array_new(false, false, sizeof(CacheRange)),
    };
    return copier;
}

void copier_free(Copier *copier)
{
    g_queue_clear_full(&copier->started.pieces, (GDestroyNotify)piece_free);
    g_queue_clear_full(&copier->waiting.pieces, (GDestroyNotify)piece_free);
    g_array_unref(copier->ranges);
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

static void line_push(Line *line, Piece *piece)
{
    g_queue_push_tail(&line->pieces, piece);
    line->bytes += piece->length;
}

static Piece *line_pop(Line *line)
{
    Piece *piece = g_queue_pop_head(&line->pieces);
    line->bytes -= piece ? piece->length : 0;
    return piece;
}

static bool line_exceeds(const Line *line, size_t count, uint64_t bytes)
{
    return line->pieces.length > count || line->bytes > bytes;
}

/* Returns whether there is nothing to wait for. */
static bool start_run(Copier *copier)
{
    Reader *reader = copier->options.reader;
    /* If the cache declines, the reads fetch for themselves. */
    if (copier->ranges->len > 0)
        cache_prefetch(reader_cache(reader), (CacheRange *)copier->ranges->data,
                       copier->ranges->len);
    g_array_set_size(copier->ranges, 0);

    bool at_hand = g_queue_is_empty(&copier->started.pieces);
    for (Piece *piece; (piece = line_pop(&copier->waiting)); line_push(&copier->started, piece)) {
        Read read = {&piece->value, copier->options.set, piece->offset, piece->length,
                     piece->bytes};
        at_hand &= reader_start(reader, &read, latch_add(&piece->latch));
    }
    return at_hand;
}

/* Writes started pieces until no more than so many, with so many bytes, are left. */
static bool write_pieces(Copier *copier, size_t count, uint64_t bytes, GError **error)
{
    while (line_exceeds(&copier->started, count, bytes)) {
        g_autoptr(Piece) piece = line_pop(&copier->started);
        bool is_last = piece->offset + piece->length == piece->value.length;
        if (!latch_wait(&piece->latch, error) ||
            (piece->offset == 0 && !pack_begin_value(copier->pack, piece->value.length, error)) ||
            !pack_write(copier->pack, piece->bytes, piece->length, error) ||
            (is_last && !pack_end_value(copier->pack, error)))
            return false;
    }
    return true;
}

static bool write_all_pieces(Copier *copier, GError **error)
{
    start_run(copier);
    return write_pieces(copier, 0, 0, error);
}

static bool add_piece(Copier *copier, const Descriptor *value, uint64_t offset, GError **error)
{
    const CopierOptions *options = &copier->options;
    size_t length = MIN(PIECE_SIZE, value->length - offset);
    Piece *piece = g_malloc(sizeof *piece + length);
    *piece = (Piece){descriptor_copy(value), offset, length, LATCH_INIT};
    line_push(&copier->waiting, piece);
    reader_locate(options->reader, &piece->value, options->set, offset, length, copier->ranges);

    uint64_t run_bytes = options->window / RUNS_PER_WINDOW;
    if (copier->ranges->len > 0 &&
        !line_exceeds(&copier->waiting, MAX_PIECES / RUNS_PER_WINDOW, run_bytes))
        return true;
    return start_run(copier) ? write_pieces(copier, 0, 0, error)
                             : write_pieces(copier, MAX_PIECES, options->window - run_bytes, error);
}

static Descriptor reserve(Object *pack, uint64_t *pack_size, uint64_t length)
{
    uint64_t offset = pack_value_offset(*pack_size, length);
    *pack_size = offset + length;
    return descriptor_of_range(pack, offset, length);
}

void copier_describe(Object *pack, uint64_t *pack_size, Descriptor *descriptor)
{
    if (descriptor->length == 0) {
        *descriptor = (Descriptor){};
        return;
    }
    GBytes *token = descriptor->codec == CODEC_NONE ? descriptor->detail : NULL;
    *descriptor = reserve(pack, pack_size, descriptor->length);
    descriptor->detail = token;
}

bool copier_take(Copier *copier, Descriptor *descriptor, GError **error)
{
    if (!descriptor->object || descriptor->object == copier_object(copier))
        return true;
    g_assert(copier->length <= INLINE_LIMIT);
    for (uint64_t offset = 0; offset < descriptor->length; offset += PIECE_SIZE)
        if (!go_on(copier, error) || !add_piece(copier, descriptor, offset, error))
            return false;
    copier_describe(copier_object(copier), &copier->next_offset, descriptor);
    return true;
}

bool copier_begin_value(Copier *copier, uint64_t length, GError **error)
{
    copier->length = length;
    copier->written = 0;
    return length <= INLINE_LIMIT || (go_on(copier, error) && write_all_pieces(copier, error) &&
                                      pack_begin_value(copier->pack, length, error));
}

bool copier_write(Copier *copier, const void *bytes, size_t count, GError **error)
{
    if (copier->length > INLINE_LIMIT)
        return go_on(copier, error) && pack_write(copier->pack, bytes, count, error);
    if (count > copier->length - copier->written)
        return fail(error, ERROR_INVALID, "a value is longer than its source states");
    if (count > 0)
        memcpy(copier->start + copier->written, bytes, count);
    copier->written += count;
    return true;
}

bool copier_end_value(Copier *copier, Descriptor *descriptor, GError **error)
{
    uint64_t length = copier->length > INLINE_LIMIT ? copier->length : copier->written;
    copier->length = copier->written = 0;
    if (length <= INLINE_LIMIT) {
        *descriptor = (Descriptor){.length = length, .head = g_bytes_new(copier->start, length)};
        return true;
    }
    if (!pack_end_value(copier->pack, error))
        return false;
    *descriptor = reserve(copier_object(copier), &copier->next_offset, length);
    object_ref(descriptor->object);
    return true;
}

bool copier_finish(Copier *copier, Pack **pack, GError **error)
{
    if (copier->pack && !(write_all_pieces(copier, error) && pack_finish(copier->pack, error)))
        return false;
    *pack = g_steal_pointer(&copier->pack);
    return true;
}
