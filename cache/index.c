#include "cache/index.h"

#include "base/error.h"

#include <string.h>

/* The databases:
 *     extents    ExtentKey -> Record, less its unused sums
 *     places     PositionKey -> ExtentKey: the extents in each segment
 *     segments   id -> Segment
 *     totals     one Totals */
struct Index {
    const Environment *lmdb;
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
} PositionKey;

G_DEFINE_AUTOPTR_CLEANUP_FUNC(MDB_cursor, mdb_cursor_close)

#define VAL(variable) (&(MDB_val){sizeof(variable), (void *)&(variable)})

static const uint64_t totals_key = 0;

/* LMDB does not align what it stores. */
static void copy_value(void *out, size_t size, MDB_val value)
{
    memcpy(out, value.mv_data, MIN(size, value.mv_size));
}

/* Notes a step of the change, and says whether it found or did what it should. */
static bool step(Index *index, int status)
{
    if (index->status == 0 && status != MDB_NOTFOUND)
        index->status = status;
    return status == 0;
}

static bool report(const Index *index, GError **error)
{
    return index->status == 0 ||
           fail(error, ERROR_FAILED, "the cache's index: %s", mdb_strerror(index->status));
}

Index *index_open(const char *directory, bool is_alone, GError **error)
{
    Index index = {environment_open(directory, is_alone, error)};
    return index.lmdb ? g_memdup2(&index, sizeof index) : NULL;
}

void index_close(Index *index)
{
    environment_close(index->lmdb);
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
    if (mdb_cursor_open(txn, index->lmdb->extents, &cursor) != 0 ||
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
    return mdb_txn_begin(index->lmdb->env, NULL, MDB_RDONLY, &txn) == 0 &&
           find(index, txn, object, offset, record);
}

static Totals get_totals(const Index *index, MDB_txn *txn)
{
    Totals totals = {};
    MDB_val value;
    if (mdb_get(txn, index->lmdb->totals, VAL(totals_key), &value) == 0)
        copy_value(&totals, sizeof totals, value);
    return totals;
}

Totals index_totals(Index *index)
{
    g_autoptr(MDB_txn) txn = NULL;
    return mdb_txn_begin(index->lmdb->env, NULL, MDB_RDONLY, &txn) == 0 ? get_totals(index, txn)
                                                                        : (Totals){};
}

uint64_t index_file_size(Index *index)
{
    return environment_size(index->lmdb);
}

uint64_t index_version(Index *index)
{
    MDB_envinfo info;
    mdb_env_info(index->lmdb->env, &info);
    return info.me_last_txnid;
}

bool index_is_broken(const Index *index)
{
    return index->status == MDB_PANIC;
}

bool index_begin(Index *index, Totals *totals, GError **error)
{
    /* The slot of a killed reader would keep old pages from being used again. */
    mdb_reader_check(index->lmdb->env, NULL);
    index->status = mdb_txn_begin(index->lmdb->env, NULL, 0, &index->change);
    if (index->status == 0)
        *totals = get_totals(index, index->change);
    return report(index, error);
}

static ExtentKey extent_key(ObjectKey object, const Record *record)
{
    return (ExtentKey){object, GUINT64_TO_BE(record->offset + record->length)};
}

static PositionKey position_key(const Record *record)
{
    return (PositionKey){GUINT64_TO_BE(record->segment), GUINT64_TO_BE(record->position)};
}

static bool holds(const Record *outer, const Record *inner)
{
    return outer->offset <= inner->offset &&
           inner->offset + inner->length <= outer->offset + outer->length;
}

static void remove_record(Index *index, ObjectKey object, const Record *record)
{
    ExtentKey key = extent_key(object, record);
    PositionKey position = position_key(record);
    step(index, mdb_del(index->change, index->lmdb->extents, VAL(key), NULL));
    step(index, mdb_del(index->change, index->lmdb->places, VAL(position), NULL));
}

/* `flags` are for putting its PositionKey. */
static void add_record(Index *index, ObjectKey object, const Record *record, unsigned flags)
{
    Record old;
    for (uint64_t at = record->offset;
         at < record->offset + record->length && find(index, index->change, object, at, &old);
         at = old.offset + old.length) {
        if (holds(&old, record))
            return;
        if (holds(record, &old))
            remove_record(index, object, &old);
    }

    ExtentKey key = extent_key(object, record);
    PositionKey position = position_key(record);
    MDB_val value = {record_size(record), (void *)record};
    step(index, mdb_put(index->change, index->lmdb->extents, VAL(key), &value, 0));
    step(index, mdb_put(index->change, index->lmdb->places, VAL(position), VAL(key), flags));
}

void index_add(Index *index, ObjectKey object, const Record *record)
{
    add_record(index, object, record, MDB_APPEND);
}

bool index_find_latest(Index *index, ObjectKey object, uint64_t offset, Record *record)
{
    return find(index, index->change, object, offset, record);
}

void index_cut(Index *index, ObjectKey object, const Record *record, size_t from, size_t to)
{
    remove_record(index, object, record);
    Record rest = *record;
    rest.length = from;
    if (from > 0)
        add_record(index, object, &rest, 0);
    if (to == record->length)
        return;

    size_t passed = to / PIECE_SIZE;
    rest.offset += to;
    rest.position += to;
    rest.length = record->length - to;
    memcpy(rest.sums, record->sums + passed, sizeof rest.sums - passed * sizeof *rest.sums);
    add_record(index, object, &rest, 0);
}

bool index_get_segment(Index *index, uint64_t id, Segment *segment)
{
    uint64_t key = GUINT64_TO_BE(id);
    MDB_val value;
    if (!step(index, mdb_get(index->change, index->lmdb->segments, VAL(key), &value)))
        return false;
    copy_value(segment, sizeof *segment, value);
    return true;
}

void index_put_segment(Index *index, const Segment *segment)
{
    uint64_t key = GUINT64_TO_BE(segment->id);
    step(index, mdb_put(index->change, index->lmdb->segments, VAL(key), VAL(*segment), 0));
}

bool index_least_recent_segment(Index *index, Segment *segment)
{
    g_autoptr(MDB_cursor) cursor = NULL;
    if (!step(index, mdb_cursor_open(index->change, index->lmdb->segments, &cursor)))
        return false;

    bool found = false;
    for (MDB_val key, value; step(index, mdb_cursor_get(cursor, &key, &value, MDB_NEXT));) {
        Segment candidate = {};
        copy_value(&candidate, sizeof candidate, value);
        if (!found || candidate.used_at < segment->used_at)
            *segment = candidate;
        found = true;
    }
    return found && index->status == 0;
}

void index_drop_segment(Index *index, uint64_t id)
{
    PositionKey first = {.segment = GUINT64_TO_BE(id)};
    g_autoptr(MDB_cursor) cursor = NULL;
    step(index, mdb_cursor_open(index->change, index->lmdb->places, &cursor));
    while (index->status == 0) {
        MDB_val position = *VAL(first);
        MDB_val extent;
        if (!step(index, mdb_cursor_get(cursor, &position, &extent, MDB_SET_RANGE)) ||
            memcmp(position.mv_data, &first.segment, sizeof first.segment) != 0)
            break;
        /* What LMDB returns lasts only until the next update begins. */
        ExtentKey key = {};
        copy_value(&key, sizeof key, extent);
        step(index, mdb_del(index->change, index->lmdb->extents, VAL(key), NULL));
        step(index, mdb_cursor_del(cursor, 0));
    }
    step(index, mdb_del(index->change, index->lmdb->segments, VAL(first.segment), NULL));
}

bool index_commit(Index *index, const Totals *totals, GError **error)
{
    step(index, mdb_put(index->change, index->lmdb->totals, VAL(totals_key), VAL(*totals), 0));
    g_autoptr(MDB_txn) change = g_steal_pointer(&index->change);
    if (index->status == 0)
        index->status = mdb_txn_commit(g_steal_pointer(&change));
    return report(index, error);
}
