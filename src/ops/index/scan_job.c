#include "ops/index/scan_job.h"

#include "base/error.h"
#include "base/units.h"
#include "import/part/part.h"
#include "import/scan/scanner.h"
#include "ops/index/part_file.h"
#include "ops/index/resume.h"

/* Loose files share a part, and a pack, up to these. */
#define MAX_FILES 1024
#define MAX_COPIED_BYTES (256 * MIB)

/* Less than this on a local disk is read again in no time. */
#define COSTLY_LOCAL_BYTES (64 * MIB)

ScanJob scan_job_starting_at(const Pending *objects, size_t count)
{
    const Source *source = objects[0].source;
    size_t most = MIN(count, source->format == &format_files ? MAX_FILES : 1);
    ScanJob batch = {.objects = objects, .preview = PREVIEW_INIT};
    while (batch.count < most && objects[batch.count].source == source &&
           (!source->options.copy || batch.bytes < MAX_COPIED_BYTES))
        batch.bytes += pending_object(&objects[batch.count++])->size;
    return batch;
}

void scan_job_clear(ScanJob *batch)
{
    g_clear_pointer(&batch->key, g_free);
    g_clear_pointer(&batch->part, spool_free);
    g_clear_pointer(&batch->pack, pack_free);
}

static void add_text(GChecksum *sum, const char *text)
{
    g_checksum_update(sum, (const uint8_t *)text, (gssize)strlen(text) + 1);
}

/* All that the part depends on. */
static char *make_key(const ScanJob *batch, const ScanContext *context, GError **error)
{
    g_autofree char *options = source_options_to_json(&batch->objects->source->options, error);
    if (!options)
        return NULL;
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    add_text(sum, PACKAGE_VERSION " " G_STRINGIFY(PART_VERSION));
    add_text(sum, context->catalog);
    add_text(sum, context->table);
    add_text(sum, options);
    for (const Pending *at = batch->objects; at < batch->objects + batch->count; at++) {
        g_checksum_update(sum, (const uint8_t *)&pending_object(at)->key, sizeof(ObjectKey));
        add_text(sum, pending_name(at));
    }
    return g_strdup(g_checksum_get_string(sum));
}

static bool is_costly(const ScanJob *batch)
{
    const Source *source = batch->objects->source;
    uint64_t copied = batch->pack ? pack_object(batch->pack)->size : 0;
    if (source->format == &format_files && copied == 0)
        return false;
    return !uri_is_local(source->uri) || MAX(batch->bytes, copied) >= COSTLY_LOCAL_BYTES;
}

CopierOptions scan_job_copier_options(const ScanContext *context, const char *stage)
{
    return (CopierOptions){
        .reader = context->indexer->reader,
        .set = context->set,
        .directory = context->pack_directory,
        .stage = stage,
        .window = context->copy_window,
        .stop = &context->stop,
    };
}

static bool read_objects(ScanJob *batch, const ScanContext *context, GError **error)
{
    const Indexer *indexer = context->indexer;
    const Source *source = batch->objects->source;
    CopierOptions copying = scan_job_copier_options(context, batch->key);
    batch->part = spool_new(context->directory);
    g_autoptr(Scanner) scanner =
        scanner_new(batch->part, &source->options, &copying, indexer->progress);
    if (batch->count == 1)
        scanner_set_preview(scanner, &batch->preview);
    for (const Pending *at = batch->objects; at < batch->objects + batch->count; at++)
        if (!scanner_run(scanner, source->format, pending_object(at), pending_name(at), error))
            return false;
    if (!scanner_finish(scanner, &batch->pack, error))
        return false;

    /* A part about as big as its objects would only crowd their bytes out of the cache's disk. */
    batch->resumable = is_costly(batch) && scanner_is_self_contained(scanner) &&
                       spool_size(batch->part) <= MAX(MIB, batch->bytes / 4);
    if (batch->resumable)
        resume_keep(indexer->cache_directory, batch->key, batch->part, batch->pack);
    return true;
}

bool scan_job_run(ScanJob *batch, const ScanContext *context, GError **error)
{
    const Indexer *indexer = context->indexer;
    batch->key = make_key(batch, context, error);
    if (!batch->key ||
        (indexer->parcels && !part_files_unpack(indexer->parcels, batch, context, error)))
        return false;
    if (!batch->part)
        batch->part = resume_find(indexer->cache_directory, batch->key, context->pack_directory,
                                  &batch->pack);
    if (!batch->part)
        return read_objects(batch, context, error);

    batch->resumable = true;
    if (indexer->progress)
        indexer->progress->bytes_done += batch->bytes;
    return true;
}

typedef struct {
    const Replay *replay;
    PartReader *part;
    Object *pack;         /* the part's */
    PartRecord *record;   /* being put */
    const Pending *begun; /* the writer's current input */
    bool is_preview;      /* more of the object may follow */
} Player;

static void player_clear(Player *player)
{
    g_clear_pointer(&player->part, part_reader_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Player, player_clear)

static bool copy_accepted_row(void *data, GError **error)
{
    const Player *player = data;
    for (size_t i = 0; i < player->record->blobs->len; i++) {
        Descriptor *value = &g_array_index(player->record->blobs, BlobValue, i).descriptor;
        if (value->object != player->pack && !copier_take(player->replay->copier, value, error))
            return false;
    }
    return true;
}

/* `constants` fill the last columns of each row. */
static bool play_records(Player *player, const GArray *constants, GError **error)
{
    const Replay *replay = player->replay;
    Progress *progress = replay->context->indexer->progress;
    while (!replay->context->stop) {
        PartRecord *record = player->record = part_next_record(player->part, error);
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
        if (!table_writer_put_row(replay->table, &record->row, error))
            return false;
        if (progress)
            progress->rows_done++;
    }
    return fail(error, ERROR_FAILED, "stopped");
}

static bool play_object(Player *player, const Pending *pending, GError **error)
{
    const Replay *replay = player->replay;
    const Source *source = pending->source;
    Object *object = pending_object(pending);
    const PartObject *scanned = part_next_object(player->part, object, error);
    if (!scanned)
        return false;
    for (size_t i = 0; i < scanned->notes->len; i++)
        if (g_hash_table_add(replay->notes, g_strdup(scanned->notes->pdata[i])))
            g_message("%s", (const char *)scanned->notes->pdata[i]);
    for (size_t i = 0; i < scanned->absent->len; i++)
        g_hash_table_add(replay->absent, g_strdup(scanned->absent->pdata[i]));

    const GArray *constants =
        path_columns_append(replay->context->paths, object, pending_name(pending),
                            source->format == &format_files, scanned->columns);
    bool copies_late = source->options.copy && !options_copy_early(&source->options);
    InputSpec input = {
        .source = source->id,
        .object = object,
        .columns = (const Column *)scanned->columns->data,
        .column_count = scanned->columns->len,
        .has_last_columns = player->begun && source->format == &format_files,
        .key = scanned->key,
        .where = source->options.where,
        .accept = copies_late ? copy_accepted_row : NULL,
        .accept_data = player,
    };
    /* Where a column that is yet to come would bear on these rows, they wait for the whole part. */
    if (player->is_preview && source->format->has_late_columns &&
        (constants->len > 0 || !table_writer_can_extend(replay->table, &input)))
        return true;
    if (player->begun == pending ? !table_writer_extend_input(replay->table, &input, error)
                                 : !table_writer_begin_input(replay->table, &input, error))
        return false;
    player->begun = pending;
    return play_records(player, constants, error);
}

/* Plays what `part` holds beyond the preview before it. */
static bool play_part(Player *player, const ScanJob *batch, Spool *part, GError **error)
{
    if (player->part ? !part_reader_move(player->part, part, player->pack, error)
                     : !(player->part = part_reader_new(part, player->pack, error)))
        return false;
    for (const Pending *at = batch->objects; at < batch->objects + batch->count; at++) {
        if (!play_object(player, at, error)) {
            error_name_object(error, pending_object(at));
            return false;
        }
    }
    return true;
}

bool scan_job_replay(ScanJob *batch, const Replay *replay, GError **error)
{
    g_auto(Player) player = {replay, .is_preview = true};
    for (;;) {
        g_autoptr(Spool) so_far = preview_take(&batch->preview);
        if (!so_far)
            break;
        if (!play_part(&player, batch, so_far, error))
            return false;
    }
    if (replay->context->stop)
        return fail(error, ERROR_FAILED, "stopped");
    player.is_preview = false;
    player.pack = batch->pack ? pack_object(batch->pack) : NULL;
    return play_part(&player, batch, batch->part, error);
}
