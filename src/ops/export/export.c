/* The walk of the catalog runs ahead, and queues a step for each entry in an OrderedReader. The
 * steps come out in order with their bytes, and are carried out in the destination. */
#include "ops/export/export.h"

#include "base/error.h"
#include "base/units.h"
#include "catalog/db/query.h"
#include "ops/export/destination.h"
#include "ops/export/ordered_reader.h"

#include <sys/stat.h>

/* Entries are looked up this many at a time; fewer if they are large, as they may be inline. */
#define LIST_BATCH 256
#define LIST_BATCH_BYTES (16 * MIB)

#define MAX_DEPTH (PATH_MAX / 2) /* no path could name anything deeper */

typedef enum {
    STEP_ENTER,
    STEP_LEAVE,
    STEP_FILE,
    STEP_LINK,
} StepKind;

typedef struct {
    StepKind kind;
    Entry entry;
    char *name;
    Blob blob;    /* of a file, once it is looked up */
    char *target; /* of a link, likewise */
} Step;

static Step *step_new(StepKind kind, const char *name, const Entry *entry)
{
    Step *step = g_new(Step, 1);
    *step = (Step){kind, *entry, g_strdup(name)};
    return step;
}

static void step_free(void *data)
{
    Step *step = data;
    g_free(step->name);
    blob_clear(&step->blob);
    g_free(step->target);
    g_free(step);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Step, step_free)

typedef struct Export Export;
struct Export {
    const Exporter *exporter;
    Destination *destination;
    OrderedReader *queue;                                      /* NULL while the tree is measured */
    bool (*visit)(Export *export, Step *step, GError **error); /* owns the step */
    unsigned depth;
    uint64_t total;
};

typedef struct {
    GQueue *steps;
    uint64_t bytes;
    bool is_full;
} Collector;

static bool collect_step(void *data, const char *name, const Entry *entry)
{
    Collector *collector = data;
    StepKind kind = S_ISDIR(entry->mode)   ? STEP_ENTER
                    : S_ISLNK(entry->mode) ? STEP_LINK
                                           : STEP_FILE;
    g_queue_push_tail(collector->steps, step_new(kind, name, entry));
    collector->bytes += entry->size;
    collector->is_full =
        collector->steps->length == LIST_BATCH || collector->bytes >= LIST_BATCH_BYTES;
    return !collector->is_full;
}

static bool look_up(Catalog *catalog, Step *step, GError **error)
{
    if (step->kind == STEP_LINK)
        return (step->target = tree_readlink(catalog, step->entry.id, error)) != NULL;
    return step->kind != STEP_FILE || blob_get(catalog, step->entry.blob, &step->blob, error);
}

/* In one transaction: starting one takes more system calls than writing a file. */
static bool look_up_all(Catalog *catalog, const GQueue *steps, GError **error)
{
    bool found = query_run(catalog, "BEGIN", NULL, error);
    for (const GList *link = steps->head; found && link; link = link->next)
        found = look_up(catalog, link->data, error);
    query_run(catalog, "ROLLBACK", NULL, NULL);
    return found;
}

static bool walk_contents(Export *export, uint64_t directory, GError **error);

static bool walk_step(Export *export, Step *step, GError **error)
{
    if (step->kind != STEP_ENTER)
        return export->visit(export, step, error);

    g_autoptr(Step) leave = step_new(STEP_LEAVE, step->name, &step->entry);
    if (!export->visit(export, step, error))
        return false;
    if (++export->depth > MAX_DEPTH)
        return fail(error, ERROR_UNSUPPORTED, "%s: directories nest more than %d deep", leave->name,
                    MAX_DEPTH);
    if (!walk_contents(export, leave->entry.id, error))
        return false;
    export->depth--;
    return export->visit(export, g_steal_pointer(&leave), error);
}

static bool walk_contents(Export *export, uint64_t directory, GError **error)
{
    Catalog *catalog = export->exporter->catalog;
    uint64_t after = 0;
    for (bool more = true; more;) {
        g_autoqueue(Step) steps = g_queue_new();
        Collector collector = {steps};
        if (!tree_list(catalog, directory, after, collect_step, &collector, error) ||
            (export->queue && !look_up_all(catalog, steps, error)))
            return false;
        more = collector.is_full;
        for (Step *step; (step = g_queue_pop_head(steps));) {
            after = step->entry.id;
            if (!walk_step(export, step, error))
                return false;
        }
    }
    return true;
}

static bool walk(Export *export, const char *name, const Entry *top, GError **error)
{
    if (S_ISDIR(top->mode))
        return walk_contents(export, top->id, error);
    g_autoptr(Step) step = step_new(STEP_FILE, name, top);
    return look_up(export->exporter->catalog, step, error) &&
           export->visit(export, g_steal_pointer(&step), error);
}

static bool measure_step(Export *export, Step *step, GError **)
{
    if (step->kind == STEP_FILE)
        export->total += step->entry.size;
    step_free(step);
    return true;
}

static bool queue_step(Export *export, Step *step, GError **error)
{
    /* The queue may free the step at once. */
    g_auto(Blob) blob = step->blob;
    step->blob = (Blob){};
    return ordered_reader_add(export->queue, step, &blob, 0, blob.descriptor.length, error);
}

static bool write_part(Export *export, const OrderedPart *part, GError **error)
{
    const Step *step = part->item;
    Destination *destination = export->destination;
    if (part->error) {
        g_autofree char *path = destination_path(destination, step->name);
        return fail(error, part->error->code, "%s: %s", path, part->error->message);
    }
    export->exporter->progress->bytes_done += part->count;
    return destination_write(destination, step->name, part->bytes, part->count, error) &&
           (!part->is_last || destination_end_file(destination, step->name, &step->entry, error));
}

static bool take_step(void *data, const OrderedPart *part, GError **error)
{
    Export *export = data;
    const Step *step = part->item;
    switch (step->kind) {
    case STEP_ENTER:
        return destination_enter(export->destination, step->name, error);
    case STEP_LEAVE:
        return destination_leave(export->destination, &step->entry, error);
    case STEP_LINK:
        return destination_put_link(export->destination, step->name, step->target, &step->entry,
                                    error);
    default:
        return write_part(export, part, error);
    }
}

bool export_path(const Exporter *exporter, uint64_t root, const char *path, const char *directory,
                 GError **error)
{
    Entry top;
    g_autofree char *name = g_path_get_basename(path);
    Export export = {.exporter = exporter, .visit = measure_step};
    if (!tree_resolve(exporter->catalog, root, path, &top, error) ||
        !walk(&export, name, &top, error))
        return false;
    exporter->progress->bytes_total = export.total;

    g_autoptr(Destination) destination = destination_open(directory, error);
    if (!destination)
        return false;
    g_autoptr(OrderedReader) queue =
        ordered_reader_new(exporter->reader, exporter->blobs, take_step, &export, step_free);
    export = (Export){exporter, destination, queue, queue_step};
    return walk(&export, name, &top, error) && ordered_reader_finish(queue, error);
}
