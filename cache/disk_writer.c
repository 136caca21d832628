#include "cache/disk_writer.h"

#include "base/error.h"
#include "base/units.h"
#include "cache/eviction.h"

#include <fcntl.h>
#include <unistd.h>

#define MAX_SEGMENT_SIZE (64 * MIB)
#define SEGMENTS_IN_BUDGET 64

Reads reads_new(void)
{
    return (Reads){0, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL),
                   g_array_new(false, false, sizeof(DiskLocation))};
}

void reads_clear(Reads *reads)
{
    g_hash_table_unref(reads->segments);
    g_hash_table_unref(reads->damaged);
    g_array_unref(reads->forgotten);
}

/* One change of the index, and the segment that it appends to. */
typedef struct {
    DiskWriter *writer;
    CacheDirectory *directory;
    Index *index;
    Totals totals;
    Segment head;
    int head_fd; /* -1: none is open */
} Change;

static void close_head(Change *change)
{
    if (change->head_fd >= 0)
        close(g_steal_fd(&change->head_fd));
}

/* The file goes first: after a crash, a record of nothing is found out by the next read, but a
 * file with no record would stay for ever. */
static void evict(Change *change, const Segment *segment)
{
    if (segment->id == change->head.id)
        close_head(change);
    segment_remove(directory_fd(change->directory), segment->id);
    index_drop_segment(change->index, segment->id);
    change->totals.segment_bytes -= segment->size - segment->holes;
}

static void record_reads(Change *change, const Reads *reads)
{
    Index *index = change->index;
    change->totals.clock += reads->bytes;

    GHashTableIter each;
    Segment segment;
    void *id;
    void *set;
    for (g_hash_table_iter_init(&each, reads->segments); g_hash_table_iter_next(&each, &id, &set);)
        if (index_get_segment(index, GPOINTER_TO_SIZE(id), &segment)) {
            segment.used_at = change->totals.clock;
            segment.used_by = GPOINTER_TO_SIZE(set);
            index_put_segment(index, &segment);
        }
    for (g_hash_table_iter_init(&each, reads->damaged); g_hash_table_iter_next(&each, &id, NULL);)
        if (index_get_segment(index, GPOINTER_TO_SIZE(id), &segment))
            evict(change, &segment);
}

/* Evicts until `bytes` more of `set` fit. False if the eviction rule does not allow that. */
static bool evict_for(Change *change, WorkingSet set, uint64_t bytes)
{
    DiskWriter *writer = change->writer;
    while (change->totals.segment_bytes + index_file_size(change->index) + bytes > writer->limit) {
        Segment victim;
        if (bytes > writer->limit ||
            !eviction_choose(change->index, writer->limit, change->totals.clock, set, &victim))
            return false;
        evict(change, &victim);
    }
    return true;
}

/* All processes append to the newest segment, each while it holds the lock on the index. */
static bool open_head(Change *change)
{
    DiskWriter *writer = change->writer;
    uint64_t full = MIN(writer->limit / SEGMENTS_IN_BUDGET, MAX_SEGMENT_SIZE);
    if (change->head_fd >= 0 && change->head.size < full)
        return true;
    close_head(change);

    int flags = O_WRONLY | O_CREAT;
    if (!index_get_segment(change->index, change->totals.newest_segment, &change->head) ||
        change->head.size >= full) {
        change->head = (Segment){.id = ++change->totals.newest_segment};
        flags |= O_TRUNC;
    }
    change->head_fd = segment_open(directory_fd(change->directory), change->head.id, flags);
    return change->head_fd >= 0;
}

static bool append(Change *change, const Offer *offer, GError **error)
{
    DiskWriter *writer = change->writer;
    const CacheRange *range = &offer->range;
    bool is_open = open_head(change);
    Bypass *bypass = range->set.is_bulk ? &writer->bypass : NULL;
    uint64_t position =
        range->set.is_bulk ? round_up_to_page(change->head.size) : change->head.size;
    if (!is_open ||
        !segment_write(change->head_fd, position, offer->bytes, range->length, bypass)) {
        fail_errno(error, "%s", directory_path(change->directory));
        /* This removes what was half written, and frees some of a full disk. */
        evict(change, &change->head);
        return false;
    }

    Record record = {
        .offset = range->offset,
        .segment = change->head.id,
        .position = position,
        .length = range->length,
        .guesser = offer->guessed ? writer->process : 0,
    };
    segment_sum(offer->key, offer->bytes, &record);
    index_add(change->index, offer->key, &record);

    change->totals.segment_bytes += position + range->length - change->head.size;
    change->head.size = position + range->length;
    change->head.used_at = change->totals.clock;
    change->head.used_by = range->set.id;
    index_put_segment(change->index, &change->head);
    return true;
}

static bool holds_all(Change *change, const Offer *offer)
{
    Record record;
    for (uint64_t at = 0; at < offer->range.object->size; at = record.offset + record.length)
        if (!index_find_latest(change->index, offer->key, at, &record) || record.offset > at)
            return false;
    return true;
}

/* Drops the pieces that lie wholly within a range. */
static void drop(Change *change, const DiskLocation *location)
{
    uint64_t end = location->offset + location->length;
    Record record;
    Segment segment;
    for (uint64_t at = location->offset;
         index_find_latest(change->index, location->object, at, &record) && record.offset < end;
         at = record.offset + record.length) {
        uint64_t lead = MAX(location->offset, record.offset) - record.offset;
        size_t from = (lead + PIECE_SIZE - 1) / PIECE_SIZE * PIECE_SIZE;
        size_t to = end - record.offset >= record.length
                        ? record.length
                        : (end - record.offset) / PIECE_SIZE * PIECE_SIZE;
        if (from >= to || !index_get_segment(change->index, record.segment, &segment))
            continue;

        index_cut(change->index, location->object, &record, from, to);
        uint64_t freed = segment_punch(directory_fd(change->directory), segment.id,
                                       record.position + from, to - from);
        segment.holes += freed;
        change->totals.segment_bytes -= freed;
        index_put_segment(change->index, &segment);
        if (segment.id == change->head.id)
            change->head = segment;
    }
}

static bool take_offers(Change *change, Offer *offers, size_t count, GError **error)
{
    const WorkingSet *refused = NULL;
    for (Offer *offer = offers; offer < offers + count; offer++) {
        const CacheRange *range = &offer->range;
        change->totals.clock += range->length;
        if (refused && refused->id == range->set.id && refused->bytes == range->set.bytes)
            continue;
        if (!evict_for(change, range->set, range->length))
            refused = &range->set;
        else if (!(offer->taken = append(change, offer, error)))
            return false;
        if (offer->replaces.length > 0 && holds_all(change, offer))
            drop(change, &offer->replaces);
    }
    return true;
}

static bool make_change(Change *change, const Reads *reads, Offer *offers, size_t count,
                        GError **error)
{
    if (!index_begin(change->index, &change->totals, error))
        return false;
    if (change->writer->chosen_size > 0)
        change->totals.chosen_size = change->writer->chosen_size;
    record_reads(change, reads);
    evict_for(change, (WorkingSet){}, 0); /* the budget may be smaller than the last process's */
    bool stored = take_offers(change, offers, count, error);
    for (guint i = 0; i < reads->forgotten->len; i++)
        drop(change, &g_array_index(reads->forgotten, DiskLocation, i));
    close_head(change);
    return index_commit(change->index, &change->totals, stored ? error : NULL) && stored;
}

bool disk_writer_change(DiskWriter *writer, CacheDirectory *directory, const Reads *reads,
                        Offer *offers, size_t count, GError **error)
{
    if (!directory_lock_index(directory, error))
        return false;
    Change change = {writer, directory, directory_index(directory), .head_fd = -1};
    bool stored = make_change(&change, reads, offers, count, error);
    directory_unlock_index(directory);
    return stored;
}
