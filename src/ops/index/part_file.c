#include "ops/index/part_file.h"

#include "base/error.h"
#include "base/io.h"
#include "base/parallel.h"
#include "base/units.h"
#include "import/scan/scanner.h"
#include "ops/index/task.h"

#include <fcntl.h>
#include <stdio.h>

#define PIECE (256 * KIB)

/* For all threads together. */
#define COPY_WINDOW (64 * MIB)

typedef struct {
    uint64_t part_size, has_pack;
} Trailer;

static char *parcel_path(const char *directory, const char *task)
{
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA256, task, -1);
    return g_strconcat(directory, "/", name, ".part", NULL);
}

static bool copy_part(Spool *from, uint64_t size, Spool *to, GError **error)
{
    for (uint64_t offset = 0; offset < size; offset += PIECE) {
        size_t count = MIN(PIECE, size - offset);
        const uint8_t *bytes = spool_view(from, offset, count, error);
        if (!bytes || !spool_append(to, bytes, count, error))
            return false;
    }
    return true;
}

static bool copy_pack(const Pack *pack, Spool *parcel, GError **error)
{
    uint64_t size = pack_object(pack)->size;
    g_autofree uint8_t *bytes = g_malloc(PIECE);
    g_auto(Fd) fd = open(pack_staged_path(pack), O_RDONLY | O_CLOEXEC);
    for (uint64_t offset = PACK_FIRST_OFFSET; offset < size; offset += PIECE) {
        size_t count = MIN(PIECE, size - offset);
        if (fd < 0 || !read_at(fd, offset, count, bytes))
            return fail_errno(error, "%s", pack_staged_path(pack));
        if (!spool_append(parcel, bytes, count, error))
            return false;
    }
    return true;
}

typedef struct {
    const Indexer *indexer;
    const char *directory;
    char *scratch; /* this process's own, since another may be at the same task */
    WorkingSet set;
    uint64_t copy_window;
    atomic_bool stop;
} Job;

static bool scan_into(Spool *parcel, const Task *task, const char *stage, Job *job, GError **error)
{
    CopierOptions copying = {
        .reader = job->indexer->reader,
        .set = job->set,
        .directory = job->scratch,
        .stage = stage,
        .window = job->copy_window,
        .stop = &job->stop,
    };
    g_autoptr(Pack) pack = NULL;
    g_autoptr(Spool) part = spool_new(job->scratch);
    g_autoptr(Scanner) scanner =
        scanner_new(part, &task->source->options, &copying, job->indexer->progress);
    if (!scanner_run(scanner, task->source->format, task->object, task->name, error) ||
        !scanner_finish(scanner, &pack, error))
        return false;

    Trailer trailer = {spool_size(part), pack != NULL};
    return copy_part(part, trailer.part_size, parcel, error) &&
           (!pack || copy_pack(pack, parcel, error)) &&
           spool_append(parcel, &trailer, sizeof trailer, error) && spool_finish(parcel, error);
}

static bool make_parcel(void *item, void *data, GError **error)
{
    const Task *task = item;
    Job *job = data;
    g_autofree char *stage = g_uuid_string_random();
    g_autoptr(Spool) parcel = spool_new(job->scratch);
    if (!scan_into(parcel, task, stage, job, error))
        return false;

    g_autofree char *draft = g_build_filename(job->scratch, stage, NULL);
    g_autofree char *path = parcel_path(job->directory, task->line);
    return (spool_save(parcel, draft, g_str_hash(task->line)) && rename(draft, path) == 0) ||
           fail_errno(error, "%s", path);
}

bool part_files_make(const Indexer *indexer, const GPtrArray *tasks, const char *directory,
                     GError **error)
{
    g_autofree char *scratch = g_build_filename(directory, ".scan-XXXXXX", NULL);
    if (g_mkdir_with_parents(directory, 0777) != 0 || !g_mkdtemp(scratch))
        return fail_errno(error, "%s", directory);

    Job job = {indexer, directory, scratch};
    job.copy_window = COPY_WINDOW / CLAMP(tasks->len, 1, REMOTE_THREADS);
    for (size_t i = 0; i < tasks->len; i++) {
        const Object *object = ((const Task *)tasks->pdata[i])->object;
        job.set.id ^= object->key.high;
        job.set.bytes += object->size;
    }
    if (indexer->progress)
        indexer->progress->bytes_total += job.set.bytes;

    bool made = parallel_each(tasks, make_parcel, &job, error);
    rmdir(scratch);
    return made;
}

/* The pack gets an id of its own, since the same parcel may go into a catalog twice. */
static bool unpack_pack(Spool *parcel, uint64_t offset, uint64_t end, Pack *pack, GError **error)
{
    for (; offset < end; offset += PIECE) {
        size_t count = MIN(PIECE, end - offset);
        const uint8_t *bytes = spool_view(parcel, offset, count, error);
        if (!bytes || !pack_write_packed(pack, bytes, count, error))
            return false;
    }
    return pack_finish(pack, error);
}

/* `end` gets where the trailer starts. */
static bool read_trailer(Spool *parcel, Trailer *trailer, uint64_t *end)
{
    if (spool_size(parcel) < sizeof *trailer)
        return false;
    *end = spool_size(parcel) - sizeof *trailer;
    const uint8_t *bytes = spool_view(parcel, *end, sizeof *trailer, NULL);
    if (bytes)
        memcpy(trailer, bytes, sizeof *trailer);
    return bytes && trailer->part_size <= *end;
}

bool part_files_unpack(PartFiles *parcels, ScanJob *batch, const ScanContext *context,
                       GError **error)
{
    if (!source_has_tasks(batch->objects->source))
        return true;
    g_autofree char *task = task_line(batch->objects, error);
    if (!task)
        return false;

    g_autofree char *path = parcel_path(parcels->directory, task);
    g_autoptr(Spool) parcel = spool_load(path, g_str_hash(task));
    Trailer trailer;
    uint64_t end;
    if (!parcel || !read_trailer(parcel, &trailer, &end)) {
        parcels->missing++;
        return true;
    }

    batch->part = spool_new(context->directory);
    if (!copy_part(parcel, trailer.part_size, batch->part, error) ||
        !spool_finish(batch->part, error))
        return false;
    if (!trailer.has_pack)
        return true;
    batch->pack = pack_new(context->pack_directory, batch->key, error);
    return batch->pack && unpack_pack(parcel, trailer.part_size, end, batch->pack, error);
}
