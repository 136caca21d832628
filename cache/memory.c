#include "cache/memory.h"

#include "base/shared.h"

#define SPENT_LIMIT (8 * MIB)

/* What an extent costs beside its bytes, so that tiny ones are bounded too. */
#define OVERHEAD 256

#define AWAITED_FOR (3 * SECOND)

/* A prefetched extent that is also on disk may leave memory sooner: its reader may have moved on,
 * and need the memory for other prefetches. */
#define KEPT_AWAITED_FOR (100 * MILLISECOND)

#define FAILED_FOR (1 * SECOND)

/* Prefetching waits for the disk's writer while that is no further behind than this. Beyond it,
 * extents are dropped unwritten. */
#define WRITER_GRACE (250 * MILLISECOND)

static int compare_extents(const void *left, const void *right)
{
    const Extent *a = left;
    const Extent *b = right;
    ObjectKey a_key = a->range.object->key;
    ObjectKey b_key = b->range.object->key;
    if (a_key.high != b_key.high)
        return compare_numbers(a_key.high, b_key.high);
    if (a_key.low != b_key.low)
        return compare_numbers(a_key.low, b_key.low);
    return compare_numbers(extent_end(a), extent_end(b));
}

void memory_init(Memory *memory)
{
    *memory = (Memory){.mutex = PTHREAD_MUTEX_INITIALIZER, .extents = g_tree_new(compare_extents)};
}

void memory_clear(Memory *memory)
{
    for (GTreeNode *node; (node = g_tree_node_first(memory->extents));)
        memory_drop(memory, g_tree_node_key(node));
    g_tree_unref(memory->extents);
}

static void extent_clear(void *data)
{
    Extent *extent = data;
    object_unref(extent->range.object);
    g_free(extent->block);
    g_clear_error(&extent->error);
}

Extent *extent_ref(Extent *extent)
{
    return shared_ref(extent);
}

void extent_unref(Extent *extent)
{
    shared_unref(extent, extent_clear);
}

static void enlist(Memory *memory, Extent *extent, ExtentState state)
{
    extent->state = state;
    extent->since = g_get_monotonic_time();
    g_queue_push_tail_link(&memory->lists[state], &extent->state_link);
    memory->bytes[state] += extent->range.length + OVERHEAD;
}

static void delist(Memory *memory, Extent *extent)
{
    g_queue_unlink(&memory->lists[extent->state], &extent->state_link);
    memory->bytes[extent->state] -= extent->range.length + OVERHEAD;
}

void memory_move(Memory *memory, Extent *extent, ExtentState state)
{
    delist(memory, extent);
    enlist(memory, extent, state);
}

void memory_drop(Memory *memory, Extent *extent)
{
    delist(memory, extent);
    if (extent->write_link.data)
        g_queue_unlink(&memory->unwritten, &extent->write_link);
    extent->unwritten = false;
    g_tree_remove(memory->extents, extent);
    extent_unref(extent);
}

static Extent *oldest(Memory *memory, ExtentState state)
{
    return g_queue_peek_head(&memory->lists[state]);
}

static Extent *overdue(Memory *memory, ExtentState state, int64_t allowed)
{
    Extent *extent = oldest(memory, state);
    return extent && g_get_monotonic_time() - extent->since > allowed ? extent : NULL;
}

Extent *memory_find(Memory *memory, Object *object, uint64_t offset)
{
    for (Extent *failed; (failed = overdue(memory, EXTENT_FAILED, FAILED_FOR));)
        memory_drop(memory, failed);

    Extent probe = {.range = {.object = object, .offset = offset}};
    GTreeNode *node = g_tree_upper_bound(memory->extents, &probe);
    Extent *extent = node ? g_tree_node_key(node) : NULL;
    return extent && object_equal(extent->range.object, object) ? extent : NULL;
}

Extent *memory_at(Memory *memory, const CacheRange *range, uint64_t *length)
{
    Extent *extent = memory_find(memory, range->object, range->offset);
    if (extent && extent->range.offset <= range->offset) {
        *length = MIN(range->length, extent_end(extent) - range->offset);
        return extent;
    }
    *length = extent ? MIN(range->length, extent->range.offset - range->offset) : range->length;
    return NULL;
}

static uint64_t bytes_up_to(const Memory *memory, ExtentState last)
{
    uint64_t bytes = 0;
    for (ExtentState state = 0; state <= last; state++)
        bytes += memory->bytes[state];
    return bytes;
}

uint64_t memory_total(const Memory *memory)
{
    return bytes_up_to(memory, EXTENT_SPENT);
}

static Extent *next_victim(Memory *memory)
{
    Extent *extent = NULL;
    for (ExtentState state = EXTENT_SPENT; !extent && state >= EXTENT_AWAITED; state--)
        extent = oldest(memory, state);
    return extent;
}

Extent *memory_add(Memory *memory, const CacheRange *range, ExtentState state)
{
    for (Extent *victim;
         memory_total(memory) + range->length > MEMORY_LIMIT && (victim = next_victim(memory));)
        memory_drop(memory, victim);

    Extent *extent = shared_new(sizeof(Extent));
    extent->range = *range;
    extent->range.object = object_ref(range->object);
    extent->state_link.data = extent;
    enlist(memory, extent, state);
    g_tree_insert(memory->extents, extent, NULL);
    return extent;
}

void memory_settle(Memory *memory, Extent *extent, bool is_on_disk)
{
    if (extent->loads)
        return;

    /* Readers skip the headers and padding between files. */
    bool used_up = extent->served >= extent->range.length - extent->range.length / 16;
    if (!extent->unwritten && (used_up || (is_on_disk && extent->state == EXTENT_LOADING)))
        memory_move(memory, extent, EXTENT_SPENT);
    else if (extent->served > 0 || extent->state == EXTENT_LOADING)
        memory_move(memory, extent, EXTENT_IDLE);

    while (memory->bytes[EXTENT_SPENT] > SPENT_LIMIT)
        memory_drop(memory, oldest(memory, EXTENT_SPENT));
}

void memory_serve(Memory *memory, Extent *extent, uint64_t count)
{
    uint64_t fresh = MIN(count, extent->range.length - extent->served);
    extent->served += fresh;
    if (extent->guessed)
        memory->guesses_read += fresh;
    memory_settle(memory, extent, false);
}

bool memory_can_prefetch(Memory *memory, uint64_t bytes)
{
    for (Extent *stale;
         (stale = oldest(memory, EXTENT_AWAITED)) &&
         overdue(memory, EXTENT_AWAITED, stale->is_kept ? KEPT_AWAITED_FOR : AWAITED_FOR);)
        memory_move(memory, stale, EXTENT_IDLE);
    if (bytes_up_to(memory, EXTENT_AWAITED) + bytes > CLAIM_LIMIT)
        return false;

    const Extent *victim = oldest(memory, EXTENT_IDLE);
    return bytes_up_to(memory, EXTENT_IDLE) + bytes <= MEMORY_LIMIT || !victim ||
           !victim->unwritten || g_get_monotonic_time() - victim->arrived > WRITER_GRACE;
}
