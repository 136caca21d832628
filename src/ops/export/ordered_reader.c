/* Keeps a window of reads under way, and delivers them in the order in which they were added. */
#include "ops/export/ordered_reader.h"

#include "base/units.h"

#define PART_BYTES MIB

/* The window is enough to fill a fast link that has a long delay. It starts small and grows by what
 * is received, so that a job that fails or is cut short at its start has fetched little. */
#define FIRST_WINDOW_BYTES (16 * MIB)
#define MAX_WINDOW_BYTES (96 * MIB)
#define MAX_PARTS 4096

/* Remote reads start in batches, so that neighbours share a request. */
#define BATCH_BYTES (2 * MIB)
#define BATCH_PARTS 256

typedef struct {
    GList link;
    OrderedReader *ordered;
    OrderedPart part;
    Blob blob;
    BlobRead read;
    bool has_arrived; /* guarded by the OrderedReader's mutex */
    GError *error;
    uint8_t bytes[];
} Slot;

struct OrderedReader {
    Reader *reader;
    BlobReader *blobs;
    OrderedReceive receive;
    void *data;
    GDestroyNotify free_item;

    GQueue batch; /* of Slot: not yet started */
    uint64_t batch_bytes;
    GQueue slots; /* started */
    uint64_t queued_bytes, window_bytes;
    void *unqueued_item; /* one whose last part was never queued, because a failure came first */

    pthread_mutex_t mutex; /* innermost */
    pthread_cond_t arrived;
};

OrderedReader *ordered_reader_new(Reader *reader, BlobReader *blobs, OrderedReceive receive,
                                  void *data, GDestroyNotify free_item)
{
    OrderedReader *ordered = g_new(OrderedReader, 1);
    *ordered = (OrderedReader){
        .reader = reader,
        .blobs = blobs,
        .receive = receive,
        .data = data,
        .free_item = free_item,
        .window_bytes = FIRST_WINDOW_BYTES,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .arrived = PTHREAD_COND_INITIALIZER,
    };
    return ordered;
}

static void arrive(void *data, const GError *error)
{
    Slot *slot = data;
    g_autoptr(Lock) held = lock(&slot->ordered->mutex);
    slot->error = error ? g_error_copy(error) : NULL;
    slot->has_arrived = true;
    pthread_cond_signal(&slot->ordered->arrived);
}

/* The oldest slot once it has arrived. NULL if there is none, or it is late and `wait` is false. */
static Slot *take_slot(OrderedReader *ordered, bool wait)
{
    Slot *slot = g_queue_peek_head(&ordered->slots);
    if (!slot)
        return NULL;

    g_autoptr(Lock) held = lock(&ordered->mutex);
    while (wait && !slot->has_arrived)
        pthread_cond_wait(&ordered->arrived, &ordered->mutex);
    if (!slot->has_arrived)
        return NULL;
    g_queue_pop_head_link(&ordered->slots);
    ordered->queued_bytes -= slot->part.count;
    return slot;
}

static void slot_free(Slot *slot)
{
    if (slot->part.is_last && slot->ordered->free_item)
        slot->ordered->free_item(slot->part.item);
    blob_clear(&slot->blob);
    g_clear_error(&slot->error);
    g_free(slot);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slot, slot_free)

/* Hands over what has arrived, while it is still in the processor's cache, and waits for more as
 * long as the window is full or `all` is asked for. */
static bool deliver(OrderedReader *ordered, bool all, GError **error)
{
    for (;;) {
        bool is_full =
            ordered->queued_bytes >= ordered->window_bytes || ordered->slots.length >= MAX_PARTS;
        g_autoptr(Slot) slot = take_slot(ordered, all || is_full);
        if (!slot)
            return true;
        slot->part.error = slot->error;
        if (!ordered->receive(ordered->data, &slot->part, error))
            return false;
        ordered->window_bytes = MIN(ordered->window_bytes + slot->part.count, MAX_WINDOW_BYTES);
    }
}

static void start_batch(OrderedReader *ordered)
{
    BlobRead reads[BATCH_PARTS];
    size_t count = 0;
    for (GList *link = ordered->batch.head; link; link = link->next)
        if (!((Slot *)link->data)->has_arrived)
            reads[count++] = ((Slot *)link->data)->read;
    blob_reader_expect(ordered->blobs, reads, count);

    for (GList *link; (link = g_queue_pop_head_link(&ordered->batch));) {
        Slot *slot = link->data;
        g_queue_push_tail_link(&ordered->slots, link);
        if (slot->part.count > 0)
            blob_reader_start(ordered->blobs, &slot->read, (Done){arrive, slot});
    }
    ordered->queued_bytes += ordered->batch_bytes;
    ordered->batch_bytes = 0;
}

static void add_part(OrderedReader *ordered, const OrderedPart *part, const Blob *blob,
                     uint64_t offset)
{
    Slot *slot = g_malloc(sizeof *slot + part->count);
    *slot = (Slot){
        .link.data = slot,
        .ordered = ordered,
        .part = *part,
        .blob = {blob->id, blob->column, descriptor_copy(&blob->descriptor)},
        .read = {&slot->blob, offset, part->count, slot->bytes, .exact = true},
        .has_arrived = part->count == 0,
    };
    slot->part.bytes = slot->bytes;
    g_queue_push_tail_link(&ordered->batch, &slot->link);
    ordered->batch_bytes += part->count;
    ordered->unqueued_item = part->is_last ? NULL : part->item;
}

/* A local read has no request to share, and when it is started alone it reuses the last read's
 * memory. */
static bool is_batch_due(const OrderedReader *ordered)
{
    const Object *first = ((const Slot *)ordered->batch.head->data)->blob.descriptor.object;
    return !first || uri_is_local(first->uri) || ordered->batch_bytes >= BATCH_BYTES ||
           ordered->batch.length == BATCH_PARTS;
}

bool ordered_reader_add(OrderedReader *ordered, void *item, const Blob *blob, uint64_t offset,
                        uint64_t length, GError **error)
{
    for (OrderedPart part = {item}; !part.is_last; offset += part.count, length -= part.count) {
        part.count = MIN(length, PART_BYTES);
        part.is_last = part.count == length;
        add_part(ordered, &part, blob, offset);
        if (!is_batch_due(ordered))
            continue;
        start_batch(ordered);
        if (!deliver(ordered, false, error))
            return false;
    }
    return true;
}

bool ordered_reader_finish(OrderedReader *ordered, GError **error)
{
    start_batch(ordered);
    return deliver(ordered, true, error);
}

void ordered_reader_free(OrderedReader *ordered)
{
    if (ordered->slots.length > 0)
        reader_stop(ordered->reader);
    for (Slot *slot; (slot = take_slot(ordered, true));)
        slot_free(slot);
    for (GList *link; (link = g_queue_pop_head_link(&ordered->batch));)
        slot_free(link->data);
    if (ordered->free_item)
        g_clear_pointer(&ordered->unqueued_item, ordered->free_item);
    g_free(ordered);
}
