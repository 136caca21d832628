#include "cache/eviction.h"

#include "base/error.h"
#include "base/units.h"

#include <fcntl.h>
#include <unistd.h>

#define MAX_SEGMENT_SIZE (64 * MIB)
#define SEGMENTS_IN_BUDGET 64

/* Eviction goes by whole segments, and the index takes its share. */
uint64_t room_capacity(const Room *room)
{
    uint64_t bytes = room->bytes;
    return bytes - bytes / 32;
}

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
    Room *room;
    CacheDirectory *home;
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
    segment_remove(directory_fd(change->home), segment->id);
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

/* How long a segment must have lain unread before `set` may take its room.
 *
 * A set that fits gets plain LRU. One that does not would only chase its own tail: with room for
 * half, reshuffled passes hit 15% under LRU and 50% if the cache stays as it is. So its own
 * segments are safe for two passes, and another set's until that seems to have ended. */
static uint64_t patience(const Room *room, WorkingSet set, const Segment *segment)
{
    if (set.bytes <= room_capacity(room))
        return 0;
    return segment->used_by == set.id ? MIN(2 * set.bytes, 4 * room->bytes) : room->bytes / 4;
}

static bool make_room(Change *change, WorkingSet set, uint64_t bytes)
{
    Room *room = change->room;
    while (change->totals.segment_bytes + index_file_size(change->index) + bytes > room->bytes) {
        Segment victim;
        if (bytes > room->bytes || !index_least_recent_segment(change->index, &victim) ||
            change->totals.clock - victim.used_at < patience(room, set, &victim))
            return false;
        evict(change, &victim);
    }
    return true;
}

/* Processes take turns at the newest segment, each within its change of the index. */
static bool open_head(Change *change)
{
    Room *room = change->room;
    uint64_t full = MIN(room->bytes / SEGMENTS_IN_BUDGET, MAX_SEGMENT_SIZE);
    if (change->head_fd >= 0 && change->head.size < full)
        return true;
    close_head(change);

    int flags = O_WRONLY | O_CREAT;
    if (!index_get_segment(change->index, change->totals.newest_segment, &change->head) ||
        change->head.size >= full) {
        change->head = (Segment){.id = ++change->totals.newest_segment};
        flags |= O_TRUNC;
    }
    change->head_fd = segment_open(directory_fd(change->home), change->head.id, flags);
    return change->head_fd >= 0;
}

static bool append(Change *change, const Offer *offer, GError **error)
{
    Room *room = change->room;
    const CacheRange *range = &offer->range;
    bool is_open = open_head(change);
    Bypass *bypass = range->set.is_bulk ? &room->bypass : NULL;
    uint64_t position =
        range->set.is_bulk ? round_up_to_page(change->head.size) : change->head.size;
    if (!is_open ||
        !segment_write(change->head_fd, position, offer->bytes, range->length, bypass)) {
        fail_errno(error, "%s", directory_path(change->home));
        /* This takes what was half written with it, and gives a full disk some air. */
        evict(change, &change->head);
        return false;
    }

    Record record = {
        .offset = range->offset,
        .segment = change->head.id,
        .position = position,
        .length = range->length,
        .guesser = offer->guessed ? room->process : 0,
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

/* Drops the pieces that lie wholly within a place. */
static void drop(Change *change, const DiskLocation *place)
{
    uint64_t end = place->offset + place->length;
    Record record;
    Segment segment;
    for (uint64_t at = place->offset;
         index_find_latest(change->index, place->object, at, &record) && record.offset < end;
         at = record.offset + record.length) {
        uint64_t lead = MAX(place->offset, record.offset) - record.offset;
        size_t from = (lead + PIECE_SIZE - 1) / PIECE_SIZE * PIECE_SIZE;
        size_t to = end - record.offset >= record.length
                        ? record.length
                        : (end - record.offset) / PIECE_SIZE * PIECE_SIZE;
        if (from >= to || !index_get_segment(change->index, record.segment, &segment))
            continue;

        index_cut(change->index, place->object, &record, from, to);
        uint64_t freed = segment_punch(directory_fd(change->home), segment.id,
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
        if (!make_room(change, range->set, range->length))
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
    if (change->room->chosen_size > 0)
        change->totals.chosen_size = change->room->chosen_size;
    record_reads(change, reads);
    make_room(change, (WorkingSet){}, 0); /* the budget may be smaller than the last user's */
    bool stored = take_offers(change, offers, count, error);
    for (guint i = 0; i < reads->forgotten->len; i++)
        drop(change, &g_array_index(reads->forgotten, DiskLocation, i));
    close_head(change);
    return index_commit(change->index, &change->totals, stored ? error : NULL) && stored;
}

bool room_change(Room *room, CacheDirectory *home, const Reads *reads, Offer *offers, size_t count,
                 GError **error)
{
    if (!directory_take_turn(home, error))
        return false;
    Change change = {room, home, directory_index(home), .head_fd = -1};
    bool stored = make_change(&change, reads, offers, count, error);
    directory_end_turn(home);
    return stored;
}
