#include "read/ahead/stream.h"

#include "base/units.h"
#include "read/object/window.h"

#include <string.h>

/* The start of a longer blob is enough: runs.c fetches the rest as it is read. */
#define MAX_ITEM (16 * MIB)
#define MAX_FIRST_WINDOW (16 * MIB)

/* How many items stay behind the furthest read, for readers that lag. */
#define KEPT_BEHIND 8192

/* A read of an item that was not fetched counts only if one just before it was read within this
 * many reads, or fewer in a short stream. Otherwise it may be chance, as under a wrong plan. */
#define RECENT_READS 128
#define ITEMS_PER_RECENT_READ 64

/* How many items a cautious stream fetches beyond its first object. */
#define CAUTIOUS_ITEMS 2

/* Once a reader has passed this many files, as many are read into the kernel's cache for it. Its
 * reads of those never reach the daemon, so some are left out to show how far it has come. */
#define PRIMED_ITEMS 64
#define UNPRIMED_ONE_IN 16

typedef struct Item Item;
struct Item {
    Blob blob;
    uint64_t offset, length;
    uint64_t index;
    uint64_t unfetched; /* `index` until it is fetched; then a later index to search on from */
    uint64_t read_at;
    uint64_t read_bytes;
    bool is_primed;
    Item *same_blob; /* the next */
    Item *last_same; /* valid in the first of a blob */
};

struct Stream {
    const ReadContext *context;
    unsigned rows;
    bool started;
    Window window;

    GPtrArray *items;    /* of Item, from index `first` */
    GHashTable *by_blob; /* blob id -> its first Item that is not yet read through */
    uint64_t first;
    uint64_t focus;    /* follows the latest read */
    uint64_t position; /* follows the furthest read */
    uint64_t fetched;  /* follows the furthest item that was fetched */
    uint64_t clock;

    bool cautious;
    ObjectKey first_object;
    unsigned beyond_first_object;
};

static void item_free(void *data)
{
    Item *item = data;
    blob_clear(&item->blob);
    g_free(item);
}

Stream *stream_new(const ReadContext *context, unsigned rows, bool cautious)
{
    Stream *stream = g_new(Stream, 1);
    *stream = (Stream){
        .context = context,
        .rows = rows,
        .items = g_ptr_array_new_with_free_func(item_free),
        .by_blob = g_hash_table_new(NULL, NULL),
        .clock = RECENT_READS + 1,
        .cautious = cautious,
    };
    return stream;
}

void stream_free(Stream *stream)
{
    g_hash_table_unref(stream->by_blob);
    g_ptr_array_unref(stream->items);
    g_free(stream);
}

static uint64_t end_of(const Stream *stream)
{
    return stream->first + stream->items->len;
}

static Item *item_at(const Stream *stream, uint64_t index)
{
    return index >= stream->first && index < end_of(stream)
               ? stream->items->pdata[index - stream->first]
               : NULL;
}

static Item *first_of_blob(const Stream *stream, int64_t blob)
{
    return g_hash_table_lookup(stream->by_blob, GSIZE_TO_POINTER(blob));
}

static bool is_in_first_object(const Stream *stream, const Item *item)
{
    const Object *object = item->blob.descriptor.object;
    return !object || memcmp(&object->key, &stream->first_object, sizeof object->key) == 0;
}

void stream_append(Stream *stream, Blob *blob, uint64_t offset, uint64_t length)
{
    Item *item = g_new(Item, 1);
    uint64_t index = end_of(stream);
    *item = (Item){*blob, offset, MIN(length, MAX_ITEM), index, .unfetched = index};
    *blob = (Blob){};
    g_ptr_array_add(stream->items, item);
    if (index == 0 && item->blob.descriptor.object)
        stream->first_object = item->blob.descriptor.object->key;

    Item *head = first_of_blob(stream, item->blob.id);
    if (head) {
        head->last_same->same_blob = item;
        head->last_same = item;
    } else {
        item->last_same = item;
        g_hash_table_insert(stream->by_blob, GSIZE_TO_POINTER(item->blob.id), item);
    }
}

/* Only the first of a blob's items is ever taken out. */
static void unlist(Stream *stream, Item *item)
{
    if (first_of_blob(stream, item->blob.id) != item)
        return;
    if (item->same_blob) {
        item->same_blob->last_same = item->last_same;
        g_hash_table_insert(stream->by_blob, GSIZE_TO_POINTER(item->blob.id), item->same_blob);
    } else {
        g_hash_table_remove(stream->by_blob, GSIZE_TO_POINTER(item->blob.id));
    }
}

static void forget_old_items(Stream *stream)
{
    if (stream->position - stream->first < 2 * KEPT_BEHIND)
        return;
    for (unsigned i = 0; i < KEPT_BEHIND; i++)
        unlist(stream, stream->items->pdata[i]);
    g_ptr_array_remove_range(stream->items, 0, KEPT_BEHIND);
    stream->first += KEPT_BEHIND;
}

static uint64_t overlap(const Item *item, const ReadEvent *event)
{
    uint64_t start = MAX(item->offset, event->offset);
    uint64_t end = MIN(item->offset + item->length, event->offset + event->length);
    return end > start ? end - start : 0;
}

static bool is_read_through(const Item *item)
{
    return item->read_bytes >= item->length;
}

static bool follows_recent_read(const Stream *stream, const Item *item)
{
    uint64_t recent = CLAMP(stream->items->len / ITEMS_PER_RECENT_READ, 4, RECENT_READS);
    for (uint64_t back = 1; back <= 2; back++) {
        const Item *earlier = item_at(stream, item->index - back);
        if (earlier && stream->clock - earlier->read_at <= recent)
            return true;
    }
    return false;
}

static bool is_worth_priming(const Item *item)
{
    return !item->is_primed && item->read_bytes == 0 && item->unfetched != item->index &&
           item->index % UNPRIMED_ONE_IN != 0 && item->length == item->blob.descriptor.length &&
           item->length <= SMALL_BLOB;
}

static void prime_after(const Stream *stream, uint64_t index)
{
    const Blob *blobs[PRIMED_ITEMS];
    size_t count = 0;
    uint64_t end = MIN(index + PRIMED_ITEMS, end_of(stream));
    for (uint64_t at = index + 1; at < end; at++) {
        Item *item = item_at(stream, at);
        if (is_worth_priming(item)) {
            item->is_primed = true;
            blobs[count++] = &item->blob;
        }
    }
    if (count > 0)
        stream->context->prime.call(stream->context->prime.data, blobs, count);
}

bool stream_notice(Stream *stream, const ReadEvent *event)
{
    Item *item = first_of_blob(stream, event->blob);
    while (item && (is_read_through(item) || overlap(item, event) == 0))
        item = item->same_blob;
    stream->clock++;
    if (!item)
        return false;

    item->read_at = stream->clock;
    if (item->unfetched == item->index && !follows_recent_read(stream, item))
        return false;

    uint64_t bytes = overlap(item, event);
    item->read_bytes += bytes;
    for (Item *head; (head = first_of_blob(stream, event->blob)) && is_read_through(head);)
        unlist(stream, head);

    window_read(&stream->window, bytes, event->waited);
    item->unfetched = MAX(item->unfetched, item->index + 1);
    stream->cautious = stream->cautious && is_in_first_object(stream, item);
    stream->focus = item->index + 1;
    stream->position = MAX(stream->position, stream->focus);
    if (event->may_prime && event->entry == item->blob.entry && item->index >= PRIMED_ITEMS)
        prime_after(stream, item->index);
    forget_old_items(stream);
    return true;
}

static Item *first_unfetched(Stream *stream, uint64_t from)
{
    uint64_t index = MAX(from, stream->first);
    for (const Item *item; (item = item_at(stream, index)) && item->unfetched != index;)
        index = item->unfetched;

    /* Compresses the path, so that the next search is short. */
    for (Item *item; (item = item_at(stream, from)) && from < index;) {
        from = item->unfetched;
        item->unfetched = index;
    }
    return item_at(stream, index);
}

static bool may_fetch(Stream *stream, const Item *item)
{
    return !stream->cautious || is_in_first_object(stream, item) ||
           stream->beyond_first_object++ < CAUTIOUS_ITEMS;
}

/* Asks for about `due` bytes. False if there is nothing to ask for, or the cache refuses. */
static bool fetch_step(Stream *stream, uint64_t due)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    g_autoptr(GArray) ranges = g_array_new(false, false, sizeof(CacheRange));
    uint64_t bytes = 0;
    for (Item *item = first_unfetched(stream, stream->focus); item;
         item = first_unfetched(stream, item->index + 1)) {
        /* Stay under `due`, or a step of full requests would end in a small one. */
        if ((items->len > 0 && bytes + item->length > due - due / 16) || !may_fetch(stream, item))
            break;
        read_context_locate(stream->context, &item->blob, item->offset, item->length, ranges);
        g_ptr_array_add(items, item);
        bytes += MAX(item->length, 1);
    }

    Cache *cache = reader_cache(stream->context->reader);
    if (items->len == 0 ||
        !window_spend(&stream->window, bytes,
                      cache_prefetch(cache, (CacheRange *)ranges->data, ranges->len)))
        return false;
    for (unsigned i = 0; i < items->len; i++) {
        Item *item = items->pdata[i];
        item->unfetched = item->index + 1;
        stream->fetched = MAX(stream->fetched, item->unfetched);
    }
    return true;
}

static uint64_t first_window(const Stream *stream)
{
    uint64_t bytes = 0;
    for (unsigned i = 0; i < stream->items->len; i++)
        bytes += ((const Item *)stream->items->pdata[i])->length;
    return MIN(bytes / stream->items->len * stream->rows, MAX_FIRST_WINDOW);
}

void stream_run_ahead(Stream *stream)
{
    if (!stream->started && stream->items->len > 0) {
        stream->window = window_start(first_window(stream));
        stream->started = true;
    }
    for (uint64_t due; (due = window_due(&stream->window)) > 0 && fetch_step(stream, due);)
        continue;
}

uint64_t stream_position(const Stream *stream)
{
    return stream->position;
}

uint64_t stream_unfetched(const Stream *stream)
{
    return end_of(stream) - MAX(stream->position, stream->fetched);
}
