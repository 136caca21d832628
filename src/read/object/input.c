#include "read/object/input.h"

#include "base/error.h"
#include "base/units.h"
#include "read/object/window.h"

#include <inttypes.h>

#define FIRST_WINDOW (32 * MIB)

/* What a miss in a span brings along, so that reading goes on when the cache refuses guesses. */
#define MISS_BEYOND (1 * MIB)

typedef struct {
    uint64_t offset, end;
    uint64_t fetched; /* how far it has been asked for */
} Expected;

struct Input {
    ObjectReader objects;
    Object *object;
    WorkingSet set;
    Progress *progress;
    uint64_t reported;

    GQueue spans;      /* of Expected; the first begins where reading has come to */
    GList *unfetched;  /* the first that has more to ask for */
    uint64_t released; /* in the first span */
    Window window;
};

Input *input_new(ObjectReader objects, Object *object, WorkingSet set, Progress *progress)
{
    Input *input = g_new(Input, 1);
    *input = (Input){
        .objects = objects,
        .object = object_ref(object),
        .set = set,
        .progress = progress,
        .window = window_start(FIRST_WINDOW),
    };
    return input;
}

Object *input_object(const Input *input)
{
    return input->object;
}

static void report(Input *input, uint64_t bytes)
{
    bytes = MIN(bytes, input->object->size - input->reported);
    input->reported += bytes;
    if (input->progress)
        input->progress->bytes_done += bytes;
}

static CacheRange range_of(const Input *input, uint64_t offset, uint64_t end)
{
    return (CacheRange){input->object, offset, end - offset, input->set};
}

static bool is_remote(const Input *input)
{
    return !uri_is_local(input->object->uri);
}

static void release_up_to(Input *input, uint64_t end)
{
    /* Only whole extents are released, so go back over the one that the last call cut. */
    uint64_t start = input->released - MIN(input->released, CACHE_MAX_EXTENT);
    CacheRange passed = range_of(input, start, end);
    if (is_remote(input))
        cache_release(input->objects.cache, &passed);
    input->released = end;
}

/* Returns how many of its bytes had not been read. */
static uint64_t drop_first_span(Input *input)
{
    if (input->unfetched == input->spans.head)
        input->unfetched = input->unfetched->next;
    g_autofree Expected *span = g_queue_pop_head(&input->spans);
    release_up_to(input, span->fetched);

    const Expected *next = g_queue_peek_head(&input->spans);
    input->released = next ? next->offset : 0;
    return span->end - span->offset;
}

void input_expect_nothing(Input *input)
{
    while (input->spans.head)
        drop_first_span(input);
    input->window = window_start(FIRST_WINDOW);
}

void input_free(Input *input)
{
    input_expect_nothing(input);
    report(input, input->object->size);
    object_unref(input->object);
    g_free(input);
}

static void run_ahead(Input *input)
{
    for (uint64_t due;
         input->unfetched && is_remote(input) && (due = window_due(&input->window));) {
        Expected *span = input->unfetched->data;
        CacheRange next = range_of(input, span->fetched, MIN(span->fetched + due, span->end));
        if (!window_spend(&input->window, next.length,
                          cache_prefetch(input->objects.cache, &next, 1)))
            return;
        span->fetched += next.length;
        if (span->fetched == span->end)
            input->unfetched = input->unfetched->next;
    }
}

void input_expect(Input *input, uint64_t offset, uint64_t length)
{
    uint64_t size = input->object->size;
    if (offset >= size || length == 0)
        return;
    Expected span = {offset, offset + MIN(length, size - offset), offset};
    if (!input->spans.head)
        input->released = offset;
    g_queue_push_tail(&input->spans, g_memdup2(&span, sizeof span));
    if (!input->unfetched)
        input->unfetched = input->spans.tail;
    run_ahead(input);
}

static bool overlaps(const Expected *span, uint64_t offset, uint64_t end)
{
    return end > span->offset && offset < span->end;
}

/* Moves on to a read, and returns its span, or NULL if it lies in none. */
static Expected *advance_to(Input *input, uint64_t offset, uint64_t end, uint64_t *passed)
{
    GList *link = input->spans.head;
    while (link && !overlaps(link->data, offset, end))
        link = link->next;
    if (!link)
        return NULL;
    while (input->spans.head != link)
        *passed += drop_first_span(input);

    Expected *span = link->data;
    if (offset > input->released + CACHE_MAX_EXTENT)
        release_up_to(input, offset);
    *passed += MIN(end, span->end) - span->offset;
    span->offset = MIN(end, span->end);
    span->fetched = MAX(span->fetched, span->offset);
    return span;
}

bool input_read(Input *input, uint64_t offset, size_t length, void *out, GError **error)
{
    const Object *object = input->object;
    if (offset > object->size || length > object->size - offset)
        return fail(error, ERROR_INVALID,
                    "%s: ends at byte %" PRIu64 ", but %zu bytes are needed from %" PRIu64,
                    object->uri, object->size, length, offset);

    uint64_t passed = 0;
    const Expected *span = advance_to(input, offset, offset + length, &passed);
    uint64_t beyond = span ? MIN(span->end - span->offset, MISS_BEYOND) : 0;
    CacheRange range = range_of(input, offset, offset + length);

    Latch latch = LATCH_INIT;
    bool waited = !object_reader_start(&input->objects, &range, beyond, out, latch_add(&latch));
    if (span) {
        window_read(&input->window, passed, waited);
        run_ahead(input);
    }
    report(input, span ? passed : length);
    return latch_wait(&latch, error);
}
