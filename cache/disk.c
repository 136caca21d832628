#include "cache/disk.h"

#include "base/error.h"
#include "base/units.h"
#include "cache/disk_writer.h"
#include "cache/eviction.h"

#include <stdatomic.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PAUSE_AFTER_FAILURE (10 * SECOND)

/* Lets an `rm -r` finish, and the other processes notice it. */
#define PAUSE_AFTER_DELETION (2 * SECOND)

struct Disk {
    char *path;
    Fetcher fetcher;
    _Atomic uint64_t guesses_read;
    _Atomic bool warned;

    uint64_t other_bytes; /* set with each opening */

    /* Set with each opening and each write. */
    _Atomic uint64_t budget;
    DiskWriter writer;

    int64_t paused_until; /* the writer's own */

    pthread_mutex_t mutex; /* guards the rest, and the first opening */
    _Atomic bool tried;
    CacheDirectory *directory; /* NULL while there is no disk to use */
    Reads reads;
};

Disk *disk_new(const char *path, uint64_t budget, Fetcher fetcher)
{
    Disk *disk = g_new(Disk, 1);
    *disk = (Disk){
        .path = g_strdup(path),
        .fetcher = fetcher,
        .writer.process = (uint64_t)g_random_int() << 32 | (uint32_t)getpid(),
        .writer.chosen_size = budget,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .reads = reads_new(),
    };
    return disk;
}

void disk_free(Disk *disk)
{
    g_clear_pointer(&disk->directory, directory_unref);
    reads_clear(&disk->reads);
    g_free(disk->path);
    g_free(disk);
}

ObjectKey disk_key(const Disk *disk, const Object *object)
{
    return object_key_at(object, disk->fetcher.endpoint(disk->fetcher.data, object));
}

static void warn_once(Disk *disk, const GError *error, const char *outcome)
{
    if (!atomic_exchange(&disk->warned, true))
        g_warning("%s; %s", error->message, outcome);
}

/* A process that was given no size takes half of the space, but evicts nothing that the size last
 * given to another would keep. */
static uint64_t default_budget(const CacheDirectory *directory)
{
    Totals totals = index_totals(directory_index(directory));
    struct statvfs space = {};
    fstatvfs(directory_fd(directory), &space);
    uint64_t half = ((uint64_t)space.f_bavail * space.f_frsize + totals.segment_bytes) / 2;
    return MAX(half, totals.chosen_size);
}

static void update_budget(Disk *disk, const CacheDirectory *directory)
{
    uint64_t budget =
        disk->writer.chosen_size ? disk->writer.chosen_size : default_budget(directory);

    /* For the index's growth within one write, its lock file and partly used blocks. */
    uint64_t margin = budget / 128 + 512 * KIB;
    disk->writer.limit = budget - MIN(disk->other_bytes + margin, budget / 2);
    disk->budget = budget;
}

static CacheDirectory *open_directory(Disk *disk)
{
    g_autoptr(GError) error = NULL;
    CacheDirectory *directory = directory_open(disk->path, disk->writer.chosen_size, &error);
    if (!directory) {
        warn_once(disk, error, "reading without a disk cache (see --cache-dir)");
        return NULL;
    }

    disk->other_bytes = directory_other_bytes(directory);
    update_budget(disk, directory);
    return directory;
}

/* A reference, or NULL. `opens` says whether this counts as a first use. */
static CacheDirectory *get_directory(Disk *disk, bool opens)
{
    g_autoptr(Lock) held = lock(&disk->mutex);
    if (opens && !disk->tried) {
        disk->directory = open_directory(disk);
        disk->tried = true;
    }
    return disk->directory ? directory_ref(disk->directory) : NULL;
}

/* Takes `directory`, which may be NULL. */
static void set_directory(Disk *disk, CacheDirectory *directory)
{
    lock(&disk->mutex);
    g_autoptr(CacheDirectory) old = disk->directory;
    disk->directory = directory;
    unlock(&disk->mutex);
}

uint64_t disk_capacity(Disk *disk)
{
    g_autoptr(CacheDirectory) directory = get_directory(disk, true);
    return directory ? eviction_capacity(disk->writer.limit) : 0;
}

DiskStats disk_stats(Disk *disk)
{
    g_autoptr(CacheDirectory) directory = get_directory(disk, false);
    if (!directory)
        return (DiskStats){.guesses_read = disk->guesses_read};
    return (DiskStats){
        .bytes = index_totals(directory_index(directory)).segment_bytes +
                 index_file_size(directory_index(directory)),
        .budget = disk->budget,
        .guesses_read = disk->guesses_read,
    };
}

static Stretch locate(const CacheDirectory *directory, ObjectKey key, const CacheRange *range,
                      Record *record)
{
    if (!directory || !index_find(directory_index(directory), key, range->offset, record))
        return (Stretch){false, range->length};
    if (record->offset > range->offset)
        return (Stretch){false, MIN(range->length, record->offset - range->offset)};
    return (Stretch){true, MIN(range->length, record->offset + record->length - range->offset)};
}

Stretch disk_probe(Disk *disk, const CacheRange *range)
{
    g_autoptr(CacheDirectory) directory = get_directory(disk, true);
    Record record;
    return locate(directory, disk_key(disk, range->object), range, &record);
}

static void note_read(Disk *disk, GHashTable **segments, uint64_t segment, WorkingSet set,
                      uint64_t bytes)
{
    g_autoptr(Lock) held = lock(&disk->mutex);
    disk->reads.bytes += bytes;
    g_hash_table_insert(*segments, GSIZE_TO_POINTER(segment), GSIZE_TO_POINTER(set.id));
}

Stretch disk_read(Disk *disk, const CacheRange *range, uint8_t *out)
{
    g_autoptr(CacheDirectory) directory = get_directory(disk, true);
    Record record;
    ObjectKey key = disk_key(disk, range->object);
    Stretch stretch = locate(directory, key, range, &record);
    if (!stretch.held)
        return stretch;
    stretch.held =
        segment_read(directory_fd(directory), key, &record, range->offset, stretch.length, out);
    if (stretch.held && record.guesser == disk->writer.process)
        disk->guesses_read += stretch.length;

    note_read(disk, stretch.held ? &disk->reads.segments : &disk->reads.damaged, record.segment,
              range->set, stretch.length);
    return stretch;
}

bool disk_keep(Disk *disk, CacheRange range)
{
    g_autoptr(CacheDirectory) directory = get_directory(disk, true);
    bool is_whole = true;
    for (Stretch stretch; range.length > 0; range_advance(&range, stretch.length)) {
        Record record;
        stretch = locate(directory, disk_key(disk, range.object), &range, &record);
        if (stretch.held)
            note_read(disk, &disk->reads.segments, record.segment, range.set, 1);
        is_whole &= stretch.held;
    }
    return is_whole;
}

/* Only whole pieces are dropped, so the range is widened to cover those that it touches. */
void disk_forget(Disk *disk, const CacheRange *range)
{
    uint64_t before = MIN(range->offset, PIECE_SIZE);
    DiskLocation wider = {range->object->key, range->offset - before,
                          before + range->length + PIECE_SIZE};
    g_autoptr(Lock) held = lock(&disk->mutex);
    g_array_append_val(disk->reads.forgotten, wider);
}

static Reads take_reads(Disk *disk)
{
    g_autoptr(Lock) held = lock(&disk->mutex);
    Reads reads = disk->reads;
    disk->reads = reads_new();
    return reads;
}

static bool is_paused(const Disk *disk)
{
    return g_get_monotonic_time() < disk->paused_until;
}

/* Closes a directory that was deleted or whose index is broken, and opens a new one while readers
 * go on without. Even an idle process must close it, or no other can make it again. */
static void reopen_if_needed(Disk *disk)
{
    bool was_tried = disk->tried;
    g_autoptr(CacheDirectory) directory = get_directory(disk, false);
    if (directory &&
        (!directory_is_intact(directory) || index_is_broken(directory_index(directory)))) {
        set_directory(disk, NULL);
        disk->paused_until = g_get_monotonic_time() + PAUSE_AFTER_DELETION;
    } else if (!directory && was_tried && !is_paused(disk)) {
        CacheDirectory *found = open_directory(disk);
        set_directory(disk, found);
        if (!found)
            disk->paused_until = g_get_monotonic_time() + PAUSE_AFTER_FAILURE;
    }
}

void disk_write(Disk *disk, Offer *offers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        offers[i].key = disk_key(disk, offers[i].range.object);
    g_auto(Reads) reads = take_reads(disk);
    reopen_if_needed(disk);
    if ((count == 0 && reads.bytes == 0 && reads.forgotten->len == 0) || is_paused(disk))
        return;

    g_autoptr(GError) error = NULL;
    g_autoptr(CacheDirectory) directory = get_directory(disk, true);
    if (!directory)
        return;
    update_budget(disk, directory);
    if (disk_writer_change(&disk->writer, directory, &reads, offers, count, &error))
        return;

    for (size_t i = 0; i < count; i++)
        offers[i].taken = false;
    disk->paused_until = g_get_monotonic_time() + PAUSE_AFTER_FAILURE;
    warn_once(disk, error, "what is read will not be kept while this lasts");
}
