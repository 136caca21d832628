#include "read/codec/partial_crcs.h"

#include "base/lock.h"
#include "base/units.h"

#include <string.h>
#include <zlib.h>

/* Beyond this many runs of partly read values, the oldest is forgotten. Each takes 130 bytes. */
#define MAX_RUNS 1'000'000

typedef struct {
    ObjectKey object;
    uint64_t offset, length;
} ValueKey;

typedef struct {
    ValueKey value;
    uint64_t start, end;
    uint32_t crc;
    GList link;
} Run;

struct PartialCrcs {
    pthread_mutex_t mutex; /* guards the rest; innermost */
    GTree *runs;           /* by value, then by end; no two overlap or adjoin */
    GQueue partial;        /* the runs that are not a whole value, oldest first */
};

static int compare_runs(const void *first, const void *second, void *)
{
    const Run *a = first;
    const Run *b = second;
    int order = memcmp(&a->value, &b->value, sizeof a->value);
    return order ? order : compare_numbers(a->end, b->end);
}

PartialCrcs *partial_crcs_new(void)
{
    PartialCrcs crcs = {PTHREAD_MUTEX_INITIALIZER,
                        g_tree_new_full(compare_runs, NULL, g_free, NULL)};
    return g_memdup2(&crcs, sizeof crcs);
}

void partial_crcs_free(PartialCrcs *crcs)
{
    g_tree_unref(crcs->runs);
    g_free(crcs);
}

static ValueKey key_of(const Descriptor *value)
{
    return (ValueKey){value->object->key, value->offset, value->length};
}

static bool is_whole(const Run *run)
{
    return run->end - run->start == run->value.length;
}

/* The value's first run that ends at or after `end`, or NULL. */
static Run *find(PartialCrcs *crcs, ValueKey value, uint64_t end)
{
    GTreeNode *node = g_tree_lower_bound(crcs->runs, &(Run){value, .end = end});
    Run *run = node ? g_tree_node_key(node) : NULL;
    return run && memcmp(&run->value, &value, sizeof value) == 0 ? run : NULL;
}

static void remove_partial(PartialCrcs *crcs, Run *run)
{
    g_queue_unlink(&crcs->partial, &run->link);
    g_tree_remove(crcs->runs, run);
}

static uint32_t combine(const Run *first, const Run *second)
{
    return (uint32_t)crc32_combine(first->crc, second->crc, (z_off_t)(second->end - second->start));
}

/* Joins a run to its neighbours. Does nothing if another thread has added a part of it. */
static void insert(PartialCrcs *crcs, Run run)
{
    Run *after = find(crcs, run.value, run.start + 1);
    if (after && after->start < run.end)
        return;
    Run *before = find(crcs, run.value, run.start);
    if (before && before->end == run.start) {
        run = (Run){run.value, before->start, run.end, combine(before, &run)};
        remove_partial(crcs, before);
    }
    if (after && after->start == run.end) {
        run = (Run){run.value, run.start, after->end, combine(&run, after)};
        remove_partial(crcs, after);
    }

    if (crcs->partial.length == MAX_RUNS)
        remove_partial(crcs, g_queue_peek_head(&crcs->partial));
    Run *added = g_memdup2(&run, sizeof run);
    added->link.data = added;
    g_tree_insert(crcs->runs, added, NULL);
    if (!is_whole(added))
        g_queue_push_tail_link(&crcs->partial, &added->link);
}

bool partial_crcs_add(PartialCrcs *crcs, const Descriptor *value, uint64_t offset,
                      const uint8_t *bytes, size_t length, uint32_t *crc)
{
    ValueKey key = key_of(value);
    uint64_t end = offset + length;
    g_autoptr(Lock) held = lock(&crcs->mutex);
    for (uint64_t at = offset; at < end;) {
        const Run *next = find(crcs, key, at + 1);
        if (next && is_whole(next)) {
            *crc = next->crc;
            return true;
        }
        if (next && next->start <= at) {
            at = next->end;
            continue;
        }
        Run unseen = {key, at, next ? MIN(next->start, end) : end};
        unlock(held);
        unseen.crc = (uint32_t)crc32_z(0, bytes + (at - offset), unseen.end - at);
        lock(held);
        insert(crcs, unseen);
    }
    return false;
}

void partial_crcs_forget(PartialCrcs *crcs, const Descriptor *value)
{
    g_autoptr(Lock) held = lock(&crcs->mutex);
    Run *run = find(crcs, key_of(value), value->length);
    if (run && is_whole(run))
        g_tree_remove(crcs->runs, run);
}
