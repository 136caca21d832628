/* replay.c - reads a job's part, and puts its rows into a table or its values into a pack. */
#include "ops/index/replay.h"

#include "base/parallel.h"
#include "import/part/part.h"
#include "import/scan/scanner.h"

/* A place in a job's part. */
typedef struct {
    ScanJob *job;
    Spool *spool;
    PartReader *part;
    Object *pack;  /* the part's own; may be NULL */
    uint64_t row;  /* the number of the one at hand */
    uint64_t next; /* where `job->copies` has the next wanted value */
    Replay *replay;
} Cursor;

static void cursor_clear(Cursor *cursor)
{
    g_clear_pointer(&cursor->part, part_reader_free);
    g_clear_pointer(&cursor->spool, spool_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Cursor, cursor_clear)

static bool cursor_open(Cursor *cursor, GError **error)
{
    const StoredPart *stored = &cursor->job->part;
    cursor->pack = stored->pack ? pack_object(stored->pack) : NULL;
    cursor->next = PACK_FIRST_OFFSET;
    return (cursor->spool = stored_part_open(stored, error)) &&
           (cursor->part = part_reader_new(cursor->spool, cursor->pack, error));
}

static bool is_wanted(const Cursor *cursor)
{
    const GByteArray *bits = cursor->job->wanted;
    return bits && cursor->row / 8 < bits->len &&
           bits->data[cursor->row / 8] >> cursor->row % 8 & 1;
}

/* Called by the writer for a row that meets --where. */
static bool mark_wanted(void *data, GError **)
{
    const Cursor *cursor = data;
    ScanJob *job = cursor->job;
    cursor->replay->lacks_copies |= !is_wanted(cursor);
    if (!job->wanted)
        job->wanted = g_byte_array_new();
    while (job->wanted->len <= cursor->row / 8)
        g_byte_array_append(job->wanted, &(uint8_t){}, 1);
    job->wanted->data[cursor->row / 8] |= 1 << cursor->row % 8;
    return true;
}

/* Makes the descriptors of a wanted row point to its copies. `copier` makes those, or is NULL if
 * they have been made. */
static bool move_to_copies(Cursor *cursor, PartRecord *record, Copier *copier, GError **error)
{
    Object *copies = cursor->job->copies ? pack_object(cursor->job->copies) : NULL;
    for (size_t i = 0; is_wanted(cursor) && i < record->blobs->len; i++) {
        Descriptor *value = &g_array_index(record->blobs, BlobValue, i).descriptor;
        if (!value->object || value->object == cursor->pack)
            continue;
        if (!copier)
            copier_describe(copies, &cursor->next, value);
        else if (!copier_take(copier, value, error))
            return false;
    }
    return true;
}

/* `constants` fill the last columns of each row. */
static bool put_records(Cursor *cursor, const GArray *constants, GError **error)
{
    const Replay *replay = cursor->replay;
    while (!replay->is_trial || cursor->row == 0) {
        PartRecord *record = part_next_record(cursor->part, error);
        if (!record || record->type == RECORD_END)
            return record != NULL;
        if (record->type == RECORD_NODE) {
            if (!table_writer_put_node(replay->table, &record->node, error))
                return false;
            continue;
        }
        if (constants->len > 0)
            memcpy(record->values + record->row.count - constants->len, constants->data,
                   constants->len * sizeof(Value));
        if (!move_to_copies(cursor, record, NULL, error) ||
            !table_writer_put_row(replay->table, &record->row, error))
            return false;
        cursor->row++;
        if (replay->progress)
            replay->progress->rows_done++;
    }
    return true;
}

static bool put_object(Cursor *cursor, const Pending *pending, GError **error)
{
    const Replay *replay = cursor->replay;
    const Source *source = pending->source;
    Object *object = pending_object(pending);
    const PartObject *scanned = part_next_object(cursor->part, object, error);
    if (!scanned)
        return false;
    for (size_t i = 0; i < scanned->notes->len; i++)
        if (g_hash_table_add(replay->notes, g_strdup(scanned->notes->pdata[i])))
            g_message("%s", (const char *)scanned->notes->pdata[i]);
    for (size_t i = 0; i < scanned->absent->len; i++)
        g_hash_table_add(replay->absent, g_strdup(scanned->absent->pdata[i]));

    const GArray *constants =
        path_columns_append(replay->paths, object, pending_name(pending),
                            source->format == &format_files, scanned->columns);
    bool copies_late = source->options.copy && !options_copy_early(&source->options);
    InputSpec input = {
        .source = source->id,
        .object = scanned->object,
        .columns = (const Column *)scanned->columns->data,
        .column_count = scanned->columns->len,
        .has_last_columns = pending != cursor->job->objects,
        .has_stable_ids = source->lake && lake_has_lasting_ids(source->lake),
        .key = scanned->key,
        .where = source->options.where,
        .accept = copies_late && !replay->is_trial ? mark_wanted : NULL,
        .accept_data = cursor,
    };
    return table_writer_begin_input(replay->table, &input, error) &&
           put_records(cursor, constants, error);
}

bool replay_job(Replay *replay, ScanJob *job, GError **error)
{
    g_auto(Cursor) cursor = {job, .replay = replay};
    const Pending *at = job->objects, *end = at + (replay->is_trial ? 1 : job->count);
    bool is_put = cursor_open(&cursor, error);
    while (is_put && at < end && (is_put = put_object(&cursor, at, error)))
        at++;
    if (!is_put)
        error_name_object(error, pending_object(at));
    return is_put;
}

static bool copy_rows(Cursor *cursor, Object *object, Copier *copier, GError **error)
{
    if (!part_next_object(cursor->part, object, error))
        return false;
    for (PartRecord *record; (record = part_next_record(cursor->part, error));) {
        if (record->type == RECORD_END)
            return true;
        if (record->type == RECORD_ROW && !move_to_copies(cursor, record, copier, error))
            return false;
        cursor->row += record->type == RECORD_ROW;
    }
    return false;
}

static bool copy_job(void *item, void *data, GError **error)
{
    ScanJob *job = item;
    const ScanRun *run = data;
    if (!job->wanted)
        return true;
    g_autofree char *name = g_uuid_string_random();
    g_autofree char *stage = part_store_stage(run->store, name);
    CopierOptions copying = run->copying;
    copying.stage = stage;
    g_auto(Cursor) cursor = {job};
    g_autoptr(Copier) copier = copier_new(&copying);
    if (!cursor_open(&cursor, error))
        return false;
    for (const Pending *at = job->objects; at < job->objects + job->count; at++)
        if (!copy_rows(&cursor, pending_object(at), copier, error))
            return false;
    return copier_finish(copier, &job->copies, error);
}

bool replay_copy_wanted(const GPtrArray *jobs, ScanRun *run, GError **error)
{
    return parallel_each_on(run->threads, jobs, copy_job, run, error);
}
