#include "cache/index.h"

#include "base/error.h"
#include "base/units.h"

#include <fcntl.h>
#include <lmdb.h>
#include <string.h>
#include <sys/stat.h>

/* Address space only: room for the index of some 20 TB. */
#define MAP_SIZE (32 * GIB)
#define MAX_READERS 2048

struct Index {
    MDB_env *env;
    MDB_dbi extents;  /* ExtentKey -> Record, less its unused sums */
    MDB_dbi places;   /* PlaceKey -> ExtentKey: what goes with a segment */
    MDB_dbi segments; /* id -> Segment */
    MDB_dbi totals;   /* one Totals */

    MDB_txn *change;
    int status; /* the change's first failure */
};

/* Numbers in keys are big-endian, so that they sort. */
typedef struct {
    ObjectKey object;
    uint64_t end;
} ExtentKey;

typedef struct {
    uint64_t segment, position;
} PlaceKey;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MDB_env, mdb_env_close)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MDB_txn, mdb_txn_abort)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(MDB_cursor, mdb_cursor_close)

#define VAL(variable) (&(MDB_val){sizeof(variable), (void *)&(variable)})

static const uint64_t totals_key = 0;

/* LMDB does not align what it stores. */
static void copy_value(void *out, size_t size, MDB_val value)
{
    memcpy(out, value.mv_data, MIN(size, value.mv_size));
}

static int open_env(const char *directory, unsigned flags, MDB_env **env)
{
    int status = mdb_env_create(env);
    if (status != 0)
        return status;
    mdb_env_set_mapsize(*env, MAP_SIZE);
    mdb_env_set_maxreaders(*env, MAX_READERS);
    mdb_env_set_maxdbs(*env, 4);
    return mdb_env_open(*env, directory, flags | MDB_NOTLS | MDB_NORDAHEAD, 0600);
}

static uint64_t stated_size(MDB_env *env)
{
    MDB_envinfo info;
    MDB_stat pages;
    mdb_env_info(env, &info);
    mdb_env_stat(env, &pages);
    return (uint64_t)(info.me_last_pgno + 1) * pages.ms_psize;
}

bool index_is_whole(const char *directory)
{
    g_autoptr(MDB_env) env = NULL;
    int fd;
    struct stat file;
    return open_env(directory, MDB_RDONLY | MDB_NOLOCK, &env) == 0 &&
           mdb_env_get_fd(env, &fd) == 0 && fstat(fd, &file) == 0 &&
           (uint64_t)file.st_size >= stated_size(env);
}

/* Notes a step of the change, and says whether it found or did what it should. */
static bool step(Index *index, int status)
{
    if (index->status == 0 && status != MDB_NOTFOUND)
        index->status = status;
    return status == 0;
}

static void begin(Index *index)
{
    /* The slot of a killed reader would keep old pages from being used again. */
    mdb_reader_check(index->env, NULL);
    index->status = mdb_txn_begin(index->env, NULL, 0, &index->change);
}

static bool finish(Index *index, GError **error)
{
    MDB_txn *change = g_steal_pointer(&index->change);
    if (index->status == 0)
        index->status = mdb_txn_commit(change);
    else if (change)
        mdb_txn_abort(change);
    return index->status == 0 ||
           fail(error, ERROR_FAILED, "the cache's index: %s", mdb_strerror(index->status));
}

Index *index_open(const char *directory, GError **error)
{
    g_autoptr(MDB_env) env = NULL;
    int fd;
    int status = open_env(directory, MDB_NOSYNC, &env);
    if (status != 0 || (status = mdb_env_get_fd(env, &fd)) != 0) {
        fail(error, ERROR_FAILED, "%s: %s", directory, mdb_strerror(status));
        return NULL;
    }
    fcntl(fd, F_SETFD, FD_CLOEXEC);

    Index index = {.env = env};
    begin(&index);
    step(&index, mdb_dbi_open(index.change, "extents", MDB_CREATE, &index.extents));
    step(&index, mdb_dbi_open(index.change, "places", MDB_CREATE, &index.places));
    step(&index, mdb_dbi_open(index.change, "segments", MDB_CREATE, &index.segments));
    step(&index, mdb_dbi_open(index.change, "totals", MDB_CREATE, &index.totals));
    if (!finish(&index, error))
        return NULL;
    index.env = g_steal_pointer(&env);
    return g_memdup2(&index, sizeof index);
}

void index_close(Index *index)
{
    mdb_env_close(index->env);
    g_free(index);
}

static size_t record_size(const Record *record)
{
    size_t pieces = (record->length + PIECE_SIZE - 1) / PIECE_SIZE;
    return offsetof(Record, sums) + pieces * sizeof *record->sums;
}

static bool find(const Index *index, MDB_txn *txn, ObjectKey object, uint64_t offset,
                 Record *record)
{
    ExtentKey wanted = {object, GUINT64_TO_BE(offset + 1)};
    MDB_val key = *VAL(wanted);
    MDB_val value;
    g_autoptr(MDB_cursor) cursor = NULL;
    if (mdb_cursor_open(txn, index->extents, &cursor) != 0 ||
        mdb_cursor_get(cursor, &key, &value, MDB_SET_RANGE) != 0 ||
        memcmp(key.mv_data, &object, sizeof object) != 0 || value.mv_size < offsetof(Record, sums))
        return false;
    copy_value(record, sizeof *record, value);
    return record->length <= CACHE_MAX_EXTENT && value.mv_size == record_size(record) &&
           record->offset + record->length > offset;
}

bool index_find(Index *index, ObjectKey object, uint64_t offset, Record *record)
{
    g_autoptr(MDB_txn) txn = NULL;
    return mdb_txn_begin(index->env, NULL, MDB_RDONLY, &txn) == 0 &&
           find(index, txn, object, offset, record);
}

static Totals get_totals(const Index *index, MDB_txn *txn)
{
    Totals totals = {0};
    MDB_val value;
    if (mdb_get(txn, index->totals, VAL(totals_key), &value) == 0)
        copy_value(&totals, sizeof totals, value);
    return totals;
}

Totals index_totals(Index *index)
{
    g_autoptr(MDB_txn) txn = NULL;
    return mdb_txn_begin(index->env, NULL, MDB_RDONLY, &txn) == 0 ? get_totals(index, txn)
                                                                  : (Totals){0};
}

uint64_t index_file_size(Index *index)
{
    return stated_size(index->env);
}

Totals index_begin(Index *index)
{
    begin(index);
    return get_totals(index, index->change);
}

static ExtentKey extent_key(ObjectKey object, const Record *record)
{
    return (ExtentKey){object, GUINT64_TO_BE(record->offset + record->length)};
}

static PlaceKey place_key(const Record *record)
{
    return (PlaceKey){GUINT64_TO_BE(record->segment), GUINT64_TO_BE(record->position)};
}

static bool holds(const Record *outer, const Record *inner)
{
    return outer->offset <= inner->offset &&
           inner->offset + inner->length <= outer->offset + outer->length;
}

void index_add(Index *index, ObjectKey object, const Record *record)
{
    Record old;
    for (uint64_t at = record->offset;
         at < record->offset + record->length && find(index, index->change, object, at, &old);
         at = old.offset + old.length) {
        if (holds(&old, record))
            return;
        if (holds(record, &old)) {
            ExtentKey key = extent_key(object, &old);
            PlaceKey place = place_key(&old);
            step(index, mdb_del(index->change, index->extents, VAL(key), NULL));
            step(index, mdb_del(index->change, index->places, VAL(place), NULL));
        }
    }

    ExtentKey key = extent_key(object, record);
    PlaceKey place = place_key(record);
    MDB_val value = {record_size(record), (void *)record};
    step(index, mdb_put(index->change, index->extents, VAL(key), &value, 0));
    step(index, mdb_put(index->change, index->places, VAL(place), VAL(key), MDB_APPEND));
}

bool index_get_segment(Index *index, uint64_t id, Segment *segment)
{
    uint64_t key = GUINT64_TO_BE(id);
    MDB_val value;
    if (!step(index, mdb_get(index->change, index->segments, VAL(key), &value)))
        return false;
    copy_value(segment, sizeof *segment, value);
    return true;
}

void index_put_segment(Index *index, const Segment *segment)
{
    uint64_t key = GUINT64_TO_BE(segment->id);
    step(index, mdb_put(index->change, index->segments, VAL(key), VAL(*segment), 0));
}

bool index_least_recent_segment(Index *index, Segment *segment)
{
    g_autoptr(MDB_cursor) cursor = NULL;
    if (!step(index, mdb_cursor_open(index->change, index->segments, &cursor)))
        return false;

    bool found = false;
    for (MDB_val key, value; step(index, mdb_cursor_get(cursor, &key, &value, MDB_NEXT));) {
        Segment candidate = {0};
        copy_value(&candidate, sizeof candidate, value);
        if (!found || candidate.used_at < segment->used_at)
            *segment = candidate;
        found = true;
    }
    return found && index->status == 0;
}

void index_drop_segment(Index *index, uint64_t id)
{
    PlaceKey first = {.segment = GUINT64_TO_BE(id)};
    g_autoptr(MDB_cursor) cursor = NULL;
    step(index, mdb_cursor_open(index->change, index->places, &cursor));
    while (index->status == 0) {
        MDB_val place = *VAL(first);
        MDB_val extent;
        if (!step(index, mdb_cursor_get(cursor, &place, &extent, MDB_SET_RANGE)) ||
            memcmp(place.mv_data, &first.segment, sizeof first.segment) != 0)
            break;
        step(index, mdb_del(index->change, index->extents, &extent, NULL));
        step(index, mdb_cursor_del(cursor, 0));
    }
    step(index, mdb_del(index->change, index->segments, VAL(first.segment), NULL));
}

bool index_commit(Index *index, const Totals *totals, GError **error)
{
    step(index, mdb_put(index->change, index->totals, VAL(totals_key), VAL(*totals), 0));
    return finish(index, error);
}
