#include "read/codec/snappy.h"

#include "read/codec/lz77.h"
#include "read/codec/varint.h"

enum {
    TAG_LITERAL,
    TAG_COPY_1,
    TAG_COPY_2,
    TAG_COPY_4
};

#define LONG_LITERAL 60 /* from this length code on, the length follows the tag */
#define MIN_CAPACITY 1024

/* A literal whose bytes up to `last`, a position in the output, are all restart points. */
typedef struct {
    SnappyPoint first;
    uint64_t last;
} Stretch;

/* A stack: each literal is pushed, and each copy pops what lies after its source. */
struct SnappyRestarts {
    Stretch *stretches;
    size_t count, capacity;
    uint64_t focus;
};

SnappyRestarts *snappy_restarts_new(void)
{
    SnappyRestarts *restarts = g_new(SnappyRestarts, 1);
    *restarts = (SnappyRestarts){g_new(Stretch, MIN_CAPACITY), .capacity = MIN_CAPACITY};
    return restarts;
}

void snappy_restarts_free(SnappyRestarts *restarts)
{
    g_free(restarts->stretches);
    g_free(restarts);
}

void snappy_restarts_reset(SnappyRestarts *restarts)
{
    restarts->count = 0;
}

void snappy_restarts_focus(SnappyRestarts *restarts, uint64_t decoded)
{
    restarts->focus = decoded;
}

SnappyPoint snappy_restarts_find(const SnappyRestarts *restarts, uint64_t decoded)
{
    /* The first stretch starts the stream, and is never popped. */
    size_t low = 0;
    for (size_t high = restarts->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (restarts->stretches[middle].first.decoded <= decoded)
            low = middle;
        else
            high = middle;
    }
    const Stretch *stretch = &restarts->stretches[low];
    SnappyPoint first = stretch->first;
    uint64_t into = MIN(decoded, stretch->last) - first.decoded;
    return (SnappyPoint){first.decoded + into, first.stored + into, first.literal - into};
}

static bool same_block(const Stretch *a, const Stretch *b, uint64_t start)
{
    return (a->first.decoded - start) / SNAPPY_BLOCK == (b->first.decoded - start) / SNAPPY_BLOCK;
}

/* Keeps two stretches a block: the first, which outlasts the block's copies, and the one that a
 * search for a whole number of blocks from the focus would find. */
static void thin_out(SnappyRestarts *restarts)
{
    Stretch *all = restarts->stretches;
    size_t kept = 1;
    for (size_t i = 1; i < restarts->count; i++)
        if (!same_block(&all[kept - 1], &all[i], 0) || i + 1 == restarts->count ||
            !same_block(&all[i], &all[i + 1], restarts->focus + 1))
            all[kept++] = all[i];

    restarts->count = kept;
    restarts->capacity = MAX(restarts->capacity, 2 * kept);
    restarts->stretches = g_renew(Stretch, all, restarts->capacity);
}

static inline void note_literal(SnappyRestarts *restarts, SnappyPoint first)
{
    if (restarts->count == restarts->capacity)
        thin_out(restarts);
    restarts->stretches[restarts->count++] = (Stretch){first, first.decoded + first.literal - 1};
}

static inline void note_copy(SnappyRestarts *restarts, uint64_t source)
{
    Stretch *top = &restarts->stretches[restarts->count - 1];
    while (top->first.decoded > source)
        top--;
    top->last = MIN(top->last, source);
    restarts->count = top - restarts->stretches + 1;
}

size_t snappy_header_size(uint8_t tag)
{
    static const uint8_t copies[] = {[TAG_COPY_1] = 2, [TAG_COPY_2] = 3, [TAG_COPY_4] = 5};
    if ((tag & 3) != TAG_LITERAL)
        return copies[tag & 3];
    return tag >> 2 < LONG_LITERAL ? 1 : (tag >> 2) - LONG_LITERAL + 2;
}

/* Takes a header that is whole. False for a copy whose source is not at hand. */
static inline bool begin_element(SnappyRun *run)
{
    uint8_t tag = *run->in++;
    uint64_t at = run->history_at + (run->out - run->history);
    run->left = (tag >> 2) + 1;

    switch (tag & 3) {
    case TAG_LITERAL:
        if (run->left > LONG_LITERAL) {
            size_t size = run->left - LONG_LITERAL;
            run->left = little_endian(run->in, size) + 1;
            run->in += size;
        }
        run->distance = 0;
        if (run->restarts)
            note_literal(run->restarts,
                         (SnappyPoint){at, run->in_end_at - (run->in_end - run->in), run->left});
        return true;
    case TAG_COPY_1:
        run->left = (tag >> 2 & 7) + 4;
        run->distance = (tag >> 5 << 8) | *run->in++;
        break;
    case TAG_COPY_2:
        run->distance = little_endian(run->in, 2);
        run->in += 2;
        break;
    default:
        run->distance = little_endian(run->in, 4);
        run->in += 4;
    }
    if (run->distance == 0)
        return false;
    if (run->restarts && run->distance <= at)
        note_copy(run->restarts, at - run->distance);
    return run->distance <= (uint64_t)(run->out - run->history);
}

static inline SnappyStop run_elements(SnappyRun *run)
{
    while (run->out < run->out_end) {
        if (run->left == 0) {
            size_t available = run->in_end - run->in;
            if (available < SNAPPY_MAX_HEADER &&
                (available == 0 || available < snappy_header_size(*run->in)))
                return SNAPPY_STARVED;
            if (!begin_element(run))
                return SNAPPY_FAR;
        }
        size_t space = run->out_end - run->out;
        size_t made = 0;
        if (run->distance > 0) {
            made = lz77_copy(run->out, run->distance, run->left, space);
        } else {
            size_t available = run->in_end - run->in;
            made = lz77_literal(run->out, run->in, run->left, MIN(space, available));
            run->in += made;
        }
        if (made == 0)
            return SNAPPY_STARVED;
        run->out += made;
        run->left -= made;
    }
    return SNAPPY_FULL;
}

SnappyStop snappy_run(SnappyRun *run)
{
    /* The history may have slid while a copy was half made. */
    if (run->left > 0 && run->distance > (uint64_t)(run->out - run->history))
        return SNAPPY_FAR;

    /* No write through `out` can alias a local copy, so its fields stay in registers. */
    SnappyRun local = *run;
    SnappyStop stop = run_elements(&local);
    *run = local;
    return stop;
}
