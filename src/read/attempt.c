#include "read/attempt.h"

#include "base/error.h"

#include <stdatomic.h>

typedef struct {
    Span span;
    uint8_t bytes[];
} Stored;

struct Attempt {
    Reader *reader;
    Pool *pool;
    const Layout *layout;
    Descriptor descriptor;
    Read read;
    Done done;

    GSList *stored; /* of Stored: all that has been asked for, so each attempt gets further */
    bool late;      /* the newest of them had not come when this attempt asked */
    GError *error;  /* why it will not come */

    /* The attempt that found bytes late, and their arrival. The last to end starts the next. */
    _Atomic int unfinished;
};

static bool run(Attempt *attempt);

static void run_again(void *attempt)
{
    run(attempt);
}

static void finish_one(Attempt *attempt)
{
    if (--attempt->unfinished == 0)
        pool_push(attempt->pool, run_again, attempt);
}

static void arrived(void *data, const GError *error)
{
    Attempt *attempt = data;
    attempt->error = error ? g_error_copy(error) : NULL;
    finish_one(attempt);
}

/* How many stored bytes after `end` belong to what the read wants brought along. */
static uint64_t stored_beyond(const Attempt *attempt, uint64_t end)
{
    const Read *read = &attempt->read;
    if (read->beyond == 0 && !attempt->layout->unwrap)
        return 0;
    Span all = attempt->layout->locate(read->descriptor, read->offset, read->length + read->beyond);
    uint64_t all_end = MIN(all.offset + all.length, read->descriptor->object->size);
    return end >= all.offset && end < all_end ? all_end - end : 0;
}

const uint8_t *attempt_bytes(Attempt *attempt, uint64_t offset, size_t length, GError **error)
{
    for (GSList *link = attempt->stored; link; link = link->next) {
        const Stored *stored = link->data;
        if (stored->span.offset == offset && stored->span.length == length)
            return stored->bytes;
    }

    Object *object = attempt->descriptor.object;
    if (offset > object->size || length > object->size - offset) {
        fail(error, ERROR_INVALID, "a value's stored bytes pass the object's end");
        return NULL;
    }
    Stored *stored = g_malloc(sizeof *stored + length);
    stored->span = (Span){offset, length};
    attempt->stored = g_slist_prepend(attempt->stored, stored);

    Descriptor whole = descriptor_of_range(object, 0, object->size);
    Read read = {&whole, attempt->read.set, offset,
                 length, stored->bytes,     stored_beyond(attempt, offset + length)};
    attempt->unfinished = 2;
    attempt->late = !reader_start(attempt->reader, &read, (Done){arrived, attempt});
    return attempt->late || attempt->error ? NULL : stored->bytes;
}

static void attempt_free(Attempt *attempt)
{
    descriptor_clear(&attempt->descriptor);
    g_slist_free_full(attempt->stored, g_free);
    g_clear_error(&attempt->error);
    g_free(attempt);
}

static bool try_layout(Attempt *attempt, Descriptor *inner, GError **error)
{
    const Read *read = &attempt->read;
    if (attempt->layout->unwrap)
        return attempt->layout->unwrap(attempt, read->descriptor, inner, error);
    return attempt->layout->read(attempt, read->descriptor, read->offset, read->length, read->out,
                                 error);
}

/* Returns true if the read is done and took no waiting. */
static bool run(Attempt *attempt)
{
    g_autoptr(GError) error = NULL;
    Descriptor inner = {};
    attempt->late = false;
    bool worked = !attempt->error && try_layout(attempt, &inner, &error);
    if (attempt->late) {
        finish_one(attempt);
        return false;
    }

    bool at_once = true;
    if (worked && attempt->layout->unwrap) {
        Read read = attempt->read;
        read.descriptor = &inner;
        at_once = reader_start(attempt->reader, &read, attempt->done);
    } else {
        g_prefix_error(&error, "%s: ", attempt->descriptor.object->uri);
        done_call(attempt->done, attempt->error ? attempt->error : error);
    }
    attempt_free(attempt);
    return at_once;
}

bool attempt_start(Reader *reader, Pool *pool, const Layout *layout, const Read *read, Done done)
{
    Attempt *attempt = g_new(Attempt, 1);
    *attempt = (Attempt){reader, pool, layout, descriptor_copy(read->descriptor), *read, done};
    attempt->read.descriptor = &attempt->descriptor;
    return run(attempt);
}
