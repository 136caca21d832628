#include "cache/disk.h"

#include "base/error.h"
#include "base/io.h"
#include "base/units.h"
#include "cache/home.h"
#include "cache/segment.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/statvfs.h>

#define MAX_SEGMENT_SIZE (64 * MIB)
#define SEGMENTS_IN_BUDGET 64
#define PAUSE_AFTER_FAILURE (10 * SECOND)

/* Lets an `rm -r` finish, and the other processes notice it. */
#define PAUSE_AFTER_DELETION (2 * SECOND)

/* What readers have done since the last write. */
typedef struct {
    uint64_t bytes;
    GHashTable *segments; /* id -> the id of the WorkingSet that read it */
    GHashTable *damaged;  /* of segment ids */
} Reads;

struct Disk {
    char *directory;
    uint64_t process; /* marks this one's guesses */
    uint64_t wanted;  /* the budget that was asked for, or 0 */
    _Atomic uint64_t guesses_read;
    _Atomic bool warned;

    /* Set with each opening. */
    _Atomic uint64_t budget;
    _Atomic uint64_t room; /* the part of it for the segments and the index */

    /* The writer's own. */
    Bypass bypass;
    int64_t paused_until;

    pthread_mutex_t mutex; /* guards the rest, and the first opening */
    _Atomic bool tried;
    Home *home; /* NULL while there is no disk to use */
    Reads reads;
};

static Reads reads_new(void)
{
    return (Reads){0, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
}

static void reads_clear(Reads *reads)
{
    g_hash_table_unref(reads->segments);
    g_hash_table_unref(reads->damaged);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Reads, reads_clear)

Disk *disk_new(const char *directory, uint64_t budget)
{
    Disk *disk = g_new(Disk, 1);
    *disk = (Disk){
        .directory = g_strdup(directory),
        .process = (uint64_t)g_random_int() << 32 | (uint32_t)getpid(),
        .wanted = budget,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .reads = reads_new(),
    };
    return disk;
}

void disk_free(Disk *disk)
{
    g_clear_pointer(&disk->home, home_unref);
    reads_clear(&disk->reads);
    g_free(disk->directory);
    g_free(disk);
}

static void warn_once(Disk *disk, const GError *error, const char *outcome)
{
    if (!atomic_exchange(&disk->warned, true))
        g_warning("%s; %s", error->message, outcome);
}

static Home *open_home(Disk *disk)
{
    g_autoptr(GError) error = NULL;
    Home *home = home_enter(disk->directory, disk->wanted, &error);
    if (!home) {
        warn_once(disk, error, "reading without a disk cache (see --cache-dir)");
        return NULL;
    }

    uint64_t budget = disk->wanted;
    struct statvfs space;
    if (budget == 0 && fstatvfs(home_fd(home), &space) == 0) {
        uint64_t held = index_totals(home_index(home)).segment_bytes;
        budget = ((uint64_t)space.f_bavail * space.f_frsize + held) / 2;
    }

    /* For the index's growth within one write, its lock file and partly used blocks. */
    uint64_t margin = budget / 128 + 512 * KIB;
    uint64_t others = home_other_bytes(home);
    disk->room = budget - MIN(others + margin, budget / 2);
    disk->budget = budget;
    return home;
}

/* A reference, or NULL. `opens` says whether this counts as a first use. */
static Home *get_home(Disk *disk, bool opens)
{
    g_autoptr(Lock) held = lock(&disk->mutex);
    if (opens && !disk->tried) {
        disk->home = open_home(disk);
        disk->tried = true;
    }
    return disk->home ? home_ref(disk->home) : NULL;
}

/* Takes `home`, which may be NULL. */
static void set_home(Disk *disk, Home *home)
{
    lock(&disk->mutex);
    g_autoptr(Home) old = disk->home;
    disk->home = home;
    unlock(&disk->mutex);
}

/* Eviction goes by whole segments, and the index takes its share. */
static uint64_t capacity(Disk *disk)
{
    uint64_t room = disk->room;
    return room - room / 32;
}

uint64_t disk_capacity(Disk *disk)
{
    g_autoptr(Home) home = get_home(disk, true);
    return home ? capacity(disk) : 0;
}

DiskStats disk_stats(Disk *disk)
{
    g_autoptr(Home) home = get_home(disk, false);
    if (!home)
        return (DiskStats){.guesses_read = disk->guesses_read};
    return (DiskStats){
        .bytes = index_totals(home_index(home)).segment_bytes + index_file_size(home_index(home)),
        .budget = disk->budget,
        .guesses_read = disk->guesses_read,
    };
}

static Stretch locate(const Home *home, const CacheRange *range, Record *record)
{
    if (!home || !index_find(home_index(home), range->object->key, range->offset, record))
        return (Stretch){false, range->length};
    if (record->offset > range->offset)
        return (Stretch){false, MIN(range->length, record->offset - range->offset)};
    return (Stretch){true, MIN(range->length, record->offset + record->length - range->offset)};
}

Stretch disk_probe(Disk *disk, const CacheRange *range)
{
    g_autoptr(Home) home = get_home(disk, true);
    Record record;
    return locate(home, range, &record);
}

Stretch disk_read(Disk *disk, const CacheRange *range, uint8_t *out)
{
    g_autoptr(Home) home = get_home(disk, true);
    Record record;
    Stretch stretch = locate(home, range, &record);
    if (!stretch.held)
        return stretch;
    stretch.held = segment_read(home_fd(home), range->object->key, &record, range->offset,
                                stretch.length, out);
    if (stretch.held && record.guesser == disk->process)
        disk->guesses_read += stretch.length;

    g_autoptr(Lock) held = lock(&disk->mutex);
    disk->reads.bytes += stretch.length;
    g_hash_table_insert(stretch.held ? disk->reads.segments : disk->reads.damaged,
                        GSIZE_TO_POINTER(record.segment), GSIZE_TO_POINTER(range->set.id));
    return stretch;
}

/* One change of the index, and the segment that it appends to. */
typedef struct {
    Disk *disk;
    Home *home;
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
    segment_remove(home_fd(change->home), segment->id);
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
static uint64_t patience(Disk *disk, WorkingSet set, const Segment *segment)
{
    if (set.bytes <= capacity(disk))
        return 0;
    return segment->used_by == set.id ? MIN(2 * set.bytes, 4 * disk->room) : disk->room / 4;
}

static bool make_room(Change *change, WorkingSet set, uint64_t bytes)
{
    Disk *disk = change->disk;
    while (change->totals.segment_bytes + index_file_size(change->index) + bytes > disk->room) {
        Segment victim;
        if (bytes > disk->room || !index_least_recent_segment(change->index, &victim) ||
            change->totals.clock - victim.used_at < patience(disk, set, &victim))
            return false;
        evict(change, &victim);
    }
    return true;
}

/* Processes take turns at the newest segment, each within its change of the index. */
static bool open_head(Change *change)
{
    Disk *disk = change->disk;
    uint64_t full = MIN(disk->room / SEGMENTS_IN_BUDGET, MAX_SEGMENT_SIZE);
    if (change->head_fd >= 0 && change->head.size < full)
        return true;
    close_head(change);

    int flags = O_WRONLY | O_CREAT;
    if (!index_get_segment(change->index, change->totals.newest_segment, &change->head) ||
        change->head.size >= full) {
        change->head = (Segment){.id = ++change->totals.newest_segment};
        flags |= O_TRUNC;
    }
    change->head_fd = segment_open(home_fd(change->home), change->head.id, flags);
    return change->head_fd >= 0;
}

static bool append(Change *change, const Offer *offer, GError **error)
{
    Disk *disk = change->disk;
    const CacheRange *range = &offer->range;
    bool is_open = open_head(change);
    Bypass *bypass = range->set.is_bulk ? &disk->bypass : NULL;
    uint64_t position =
        range->set.is_bulk ? round_up_to_page(change->head.size) : change->head.size;
    if (!is_open ||
        !segment_write(change->head_fd, position, offer->bytes, range->length, bypass)) {
        fail_errno(error, "%s", home_path(change->home));
        /* This takes what was half written with it, and gives a full disk some air. */
        evict(change, &change->head);
        return false;
    }

    Record record = {
        .offset = range->offset,
        .segment = change->head.id,
        .position = position,
        .length = range->length,
        .guesser = offer->guessed ? disk->process : 0,
    };
    segment_sum(range->object->key, offer->bytes, &record);
    index_add(change->index, range->object->key, &record);

    change->totals.segment_bytes += position + range->length - change->head.size;
    change->head.size = position + range->length;
    change->head.used_at = change->totals.clock;
    change->head.used_by = range->set.id;
    index_put_segment(change->index, &change->head);
    return true;
}

static bool holds_all(Change *change, const Object *object)
{
    Record record;
    for (uint64_t at = 0; at < object->size; at = record.offset + record.length)
        if (!index_find_latest(change->index, object->key, at, &record) || record.offset > at)
            return false;
    return true;
}

/* Drops the pieces that lie wholly within a place. */
static void drop(Change *change, const Place *place)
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
        uint64_t freed =
            segment_punch(home_fd(change->home), segment.id, record.position + from, to - from);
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
        if (offer->replaces.length > 0 && holds_all(change, range->object))
            drop(change, &offer->replaces);
    }
    return true;
}

static Reads take_reads(Disk *disk)
{
    g_autoptr(Lock) held = lock(&disk->mutex);
    Reads reads = disk->reads;
    disk->reads = reads_new();
    return reads;
}

static bool make_change(Change *change, const Reads *reads, Offer *offers, size_t count,
                        GError **error)
{
    if (!index_begin(change->index, &change->totals, error))
        return false;
    record_reads(change, reads);
    make_room(change, (WorkingSet){0}, 0); /* the budget may be smaller than the last user's */
    bool stored = take_offers(change, offers, count, error);
    close_head(change);
    return index_commit(change->index, &change->totals, stored ? error : NULL) && stored;
}

static bool store(Disk *disk, Home *home, const Reads *reads, Offer *offers, size_t count,
                  GError **error)
{
    if (!home_take_turn(home, error))
        return false;
    Change change = {disk, home, home_index(home), .head_fd = -1};
    bool stored = make_change(&change, reads, offers, count, error);
    home_end_turn(home);
    return stored;
}

static bool is_paused(const Disk *disk)
{
    return g_get_monotonic_time() < disk->paused_until;
}

/* Leaves a home that is of no more use, and looks for a new one while the readers go on without.
 * Even an idle process must leave, or no other can make it anew. */
static void tend_home(Disk *disk)
{
    bool was_tried = disk->tried;
    g_autoptr(Home) home = get_home(disk, false);
    if (home && (!home_is_intact(home) || index_is_broken(home_index(home)))) {
        set_home(disk, NULL);
        disk->paused_until = g_get_monotonic_time() + PAUSE_AFTER_DELETION;
    } else if (!home && was_tried && !is_paused(disk)) {
        Home *found = open_home(disk);
        set_home(disk, found);
        if (!found)
            disk->paused_until = g_get_monotonic_time() + PAUSE_AFTER_FAILURE;
    }
}

void disk_write(Disk *disk, Offer *offers, size_t count)
{
    g_auto(Reads) reads = take_reads(disk);
    tend_home(disk);
    if ((count == 0 && reads.bytes == 0) || is_paused(disk))
        return;

    g_autoptr(GError) error = NULL;
    g_autoptr(Home) home = get_home(disk, true);
    if (!home || store(disk, home, &reads, offers, count, &error))
        return;

    for (size_t i = 0; i < count; i++)
        offers[i].taken = false;
    disk->paused_until = g_get_monotonic_time() + PAUSE_AFTER_FAILURE;
    warn_once(disk, error, "what is read will not be kept while this lasts");
}
