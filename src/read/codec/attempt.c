#include "read/codec/attempt.h"

#include "base/error.h"
#include "read/codec/pack_value.h"

#include <stdatomic.h>

typedef struct {
    Span span;
    uint8_t bytes[];
} Stored;

struct Attempt {
    Codecs *codecs;
    const CodecOps *ops;
    Descriptor descriptor;
    Read read;
    Done done;

    GSList *stored; /* of Stored: all that has been asked for, so each attempt gets further */
    bool has_asked_inner;
    bool late;     /* the bytes last asked for had not come at once */
    GError *error; /* why it will not come */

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
        pool_push(attempt->codecs->attempts, run_again, attempt);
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
    Span all = attempt->ops->locate(read->descriptor, read->offset, read->length + read->beyond);
    uint64_t all_end = MIN(all.offset + all.length, read->descriptor->object->size);
    return end >= all.offset && end < all_end ? all_end - end : 0;
}

/* The data of a sparse file in a pack is read through the pack's codec, which checks it. */
static bool start_stored(Attempt *attempt, Stored *stored)
{
    Span span = stored->span;
    WorkingSet set = attempt->read.set;
    uint64_t beyond = stored_beyond(attempt, span.offset + span.length);
    Done done = {arrived, attempt};
    const Descriptor *descriptor = &attempt->descriptor;
    if (descriptor->codec == CODEC_SPARSE && descriptor->object->managed) {
        Descriptor value = pack_value_of(descriptor);
        Read read = {&value, set, span.offset - value.offset, span.length, stored->bytes, beyond};
        return codec_ops(&value)->start(attempt->codecs, &read, done);
    }
    CacheRange range = {descriptor->object, span.offset, span.length, set};
    return object_reader_start(&attempt->codecs->objects, &range, beyond, stored->bytes, done);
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

    attempt->unfinished = 2;
    attempt->late = !start_stored(attempt, stored);
    return attempt->late || attempt->error ? NULL : stored->bytes;
}

static bool read_through(Attempt *attempt, const CodecOps *ops, const Descriptor *inner)
{
    if (attempt->has_asked_inner)
        return true;
    attempt->has_asked_inner = true;
    Read read = attempt->read;
    read.descriptor = inner;
    attempt->unfinished = 2;
    attempt->late = !ops->start(attempt->codecs, &read, (Done){arrived, attempt});
    return !attempt->late && !attempt->error;
}

bool attempt_read_inner(Attempt *attempt, const Descriptor *inner)
{
    return read_through(attempt, codec_ops(inner), inner);
}

bool attempt_read_plain(Attempt *attempt)
{
    return read_through(attempt, &codec_plain, &attempt->descriptor);
}

Codecs *attempt_codecs(const Attempt *attempt)
{
    return attempt->codecs;
}

static void attempt_free(Attempt *attempt)
{
    descriptor_clear(&attempt->descriptor);
    g_slist_free_full(attempt->stored, g_free);
    g_clear_error(&attempt->error);
    g_free(attempt);
}

/* Returns true if the read is done and took no waiting. */
static bool run(Attempt *attempt)
{
    const Read *read = &attempt->read;
    g_autoptr(GError) error = NULL;
    attempt->late = false;
    if (!attempt->error)
        attempt->ops->decode(attempt, read->descriptor, read->offset, read->length, read->out,
                             &error);
    if (attempt->late) {
        finish_one(attempt);
        return false;
    }
    g_prefix_error(&error, "%s: ", attempt->descriptor.object->uri);
    done_call(attempt->done, attempt->error ? attempt->error : error);
    attempt_free(attempt);
    return true;
}

bool attempt_start(Codecs *codecs, const Read *read, Done done)
{
    const Descriptor *descriptor = read->descriptor;
    Attempt *attempt = g_new(Attempt, 1);
    *attempt = (Attempt){codecs, codec_ops(descriptor), descriptor_copy(descriptor), *read, done};
    attempt->read.descriptor = &attempt->descriptor;
    return run(attempt);
}
