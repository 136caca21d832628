#include "ops/relay.h"

#include "base/units.h"

#define PART_BYTES MIB

/* The window is enough to fill a fast link that has a long delay. It starts small and grows by what
 * is received, so that a job that fails or is cut short at its start has fetched little. */
#define FIRST_WINDOW_BYTES (16 * MIB)
#define MAX_WINDOW_BYTES (96 * MIB)
#define MAX_PARTS 4096

typedef struct {
    GList link;
    Relay *relay;
    RelayPart part;
    bool has_arrived; /* guarded by the relay's mutex */
    GError *error;
    uint8_t bytes[];
} Slot;

struct Relay {
    BlobReader *blobs;
    RelayReceive receive;
    void *data;
    GDestroyNotify free_item;

    GQueue slots;
    uint64_t queued_bytes, window_bytes;
    void *unqueued_item; /* one whose last part was never queued, for a failure came first */

    pthread_mutex_t mutex; /* innermost */
    pthread_cond_t arrived;
};

Relay *relay_new(BlobReader *blobs, RelayReceive receive, void *data, GDestroyNotify free_item)
{
    Relay *relay = g_new(Relay, 1);
    *relay = (Relay){
        .blobs = blobs,
        .receive = receive,
        .data = data,
        .free_item = free_item,
        .window_bytes = FIRST_WINDOW_BYTES,
        .mutex = PTHREAD_MUTEX_INITIALIZER,
        .arrived = PTHREAD_COND_INITIALIZER,
    };
    return relay;
}

static void arrive(void *data, const GError *error)
{
    Slot *slot = data;
    g_autoptr(Lock) held = lock(&slot->relay->mutex);
    slot->error = error ? g_error_copy(error) : NULL;
    slot->has_arrived = true;
    pthread_cond_signal(&slot->relay->arrived);
}

/* The oldest slot once it has arrived. NULL if there is none, or it is late and `wait` is false. */
static Slot *take_slot(Relay *relay, bool wait)
{
    Slot *slot = g_queue_peek_head(&relay->slots);
    if (!slot)
        return NULL;

    g_autoptr(Lock) held = lock(&relay->mutex);
    while (wait && !slot->has_arrived)
        pthread_cond_wait(&relay->arrived, &relay->mutex);
    if (!slot->has_arrived)
        return NULL;
    g_queue_pop_head_link(&relay->slots);
    relay->queued_bytes -= slot->part.count;
    return slot;
}

static void slot_free(Slot *slot)
{
    if (slot->part.is_last && slot->relay->free_item)
        slot->relay->free_item(slot->part.item);
    g_clear_error(&slot->error);
    g_free(slot);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Slot, slot_free)

/* Hands over what has arrived, while it is still in the processor's cache, and waits for more as
 * long as the window is full or `all` is asked for. */
static bool deliver(Relay *relay, bool all, GError **error)
{
    for (;;) {
        bool is_full =
            relay->queued_bytes >= relay->window_bytes || relay->slots.length >= MAX_PARTS;
        g_autoptr(Slot) slot = take_slot(relay, all || is_full);
        if (!slot)
            return true;
        slot->part.error = slot->error;
        if (!relay->receive(relay->data, &slot->part, error))
            return false;
        relay->window_bytes = MIN(relay->window_bytes + slot->part.count, MAX_WINDOW_BYTES);
    }
}

static Slot *queue_slot(Relay *relay, const RelayPart *part)
{
    Slot *slot = g_malloc(sizeof *slot + part->count);
    *slot = (Slot){.link.data = slot, .relay = relay, .part = *part, .has_arrived = !part->count};
    slot->part.bytes = slot->bytes;
    g_queue_push_tail_link(&relay->slots, &slot->link);
    relay->queued_bytes += part->count;
    relay->unqueued_item = part->is_last ? NULL : part->item;
    return slot;
}

bool relay_add(Relay *relay, void *item, const Blob *blob, uint64_t entry, uint64_t offset,
               uint64_t length, GError **error)
{
    uint64_t done = 0;
    do {
        size_t count = MIN(length - done, PART_BYTES);
        RelayPart part = {item, .count = count, .is_last = done + count == length};
        Slot *slot = queue_slot(relay, &part);
        BlobRead read = {blob, entry, offset + done, count, slot->bytes};
        if (count > 0)
            blob_reader_start(relay->blobs, &read, (Done){arrive, slot});
        if (!deliver(relay, false, error))
            return false;
        done += count;
    } while (done < length);
    return true;
}

bool relay_finish(Relay *relay, GError **error)
{
    return deliver(relay, true, error);
}

void relay_free(Relay *relay)
{
    for (Slot *slot; (slot = take_slot(relay, true));)
        slot_free(slot);
    if (relay->free_item)
        g_clear_pointer(&relay->unqueued_item, relay->free_item);
    g_free(relay);
}
