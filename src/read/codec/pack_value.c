/* The codecs of the values in packs: one for each version. pack_layout.h has the layouts. */
#include "read/codec/pack_value.h"

#include "base/error.h"
#include "read/codec/attempt.h"
#include "read/codec/pack_layout.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

/* A value is scanned in parts of this size. */
#define PART_SIZE (256 * KIB)

/* Checksums up to this size are read together with the start of their value. */
#define MAX_ATTACHED_SUMS MIB

/* Otherwise they are read in pages, so that one fetch serves many reads. */
#define SUMS_PAGE_SIZE (4 * KIB)

/* A value of version 1 up to this size is read into memory to check a part of it. */
#define MAX_BUFFERED_VALUE MIB

#define CHECK_THREADS 16
#define PASSED_SLOTS 65536

G_DEFINE_AUTOPTR_CLEANUP_FUNC(XXH3_state_t, XXH3_freeState)

struct PackChecks {
    Pool *threads;
    pthread_mutex_t turns[CHECK_THREADS]; /* by key, so that reads of one value share one scan */
    _Atomic uint64_t *passed;             /* keys, each in the slot of its low bits */
};

PackChecks *pack_checks_new(void)
{
    PackChecks *checks = g_new(PackChecks, 1);
    checks->threads = pool_new("check", CHECK_THREADS);
    for (size_t i = 0; i < CHECK_THREADS; i++)
        pthread_mutex_init(&checks->turns[i], NULL);
    checks->passed = g_malloc0_n(PASSED_SLOTS, sizeof *checks->passed);
    return checks;
}

void pack_checks_free(PackChecks *checks)
{
    pool_free(checks->threads);
    g_free((void *)checks->passed);
    g_free(checks);
}

Descriptor pack_value_of(const Descriptor *blob)
{
    uint64_t padding = blob->codec == CODEC_SPARSE ? PACK_SPARSE_PADDING : 0;
    return descriptor_of_range(blob->object, blob->offset, blob->stored + padding);
}

uint64_t pack_record_start(const Descriptor *value)
{
    uint64_t sums = value->object->managed > 1 ? pack_sums_size(value->stored) : 0;
    return value->offset - MIN(sums, value->offset);
}

/* `data` holds what has failed. The checksums are dropped too, since they may be what is wrong. */
static bool fail_check(Cache *cache, const Descriptor *value, Span data, Span sums, GError **error)
{
    if (!uri_is_local(value->object->uri)) {
        cache_forget(cache, &(CacheRange){value->object, data.offset, data.length});
        cache_forget(cache, &(CacheRange){value->object, sums.offset, sums.length});
    }
    return fail(error, ERROR_INVALID, "the value at byte %" PRIu64 " fails its checksum",
                value->offset);
}

/* Version 2. */

/* The whole blocks that hold a range of the value, as a part of the pack. */
static Span blocks_of(const Descriptor *value, uint64_t offset, uint64_t length)
{
    uint64_t start = offset - offset % PACK_BLOCK_SIZE;
    uint64_t end = (offset + length + PACK_BLOCK_SIZE - 1) / PACK_BLOCK_SIZE * PACK_BLOCK_SIZE;
    return (Span){value->offset + start, MIN(end, value->stored) - start};
}

/* A damaged catalog may leave no room for the checksums. They then lie past the pack's end. */
static Span sums_of(const Descriptor *value, Span blocks)
{
    return (Span){value->offset - pack_sums_size(value->stored) +
                      pack_sums_size(blocks.offset - value->offset),
                  pack_sums_size(blocks.length)};
}

static bool blocks_are_sound(Span blocks, const uint8_t *bytes, const uint8_t *sums)
{
    for (uint64_t done = 0; done < blocks.length; done += PACK_BLOCK_SIZE) {
        uint64_t hash = XXH3_64bits(bytes + done, MIN(PACK_BLOCK_SIZE, blocks.length - done));
        PackSum sum = pack_sum(hash, blocks.offset + done);
        if (memcmp(&sum, sums + pack_sums_size(done), sizeof sum) != 0)
            return false;
    }
    return true;
}

static Span locate_blocks(const Descriptor *value, uint64_t offset, uint64_t length)
{
    Span blocks = blocks_of(value, offset, length);
    uint64_t start = offset < PACK_BLOCK_SIZE ? pack_record_start(value) : blocks.offset;
    return (Span){start, blocks.offset + blocks.length - start};
}

static const uint8_t *read_sums(Attempt *attempt, const Descriptor *value, Span sums,
                                GError **error)
{
    uint64_t before =
        (sums.offset - (value->offset - pack_sums_size(value->stored))) % SUMS_PAGE_SIZE;
    uint64_t start = sums.offset - before;
    uint64_t pages = (before + sums.length + SUMS_PAGE_SIZE - 1) / SUMS_PAGE_SIZE;
    const uint8_t *bytes =
        attempt_bytes(attempt, start, MIN(pages * SUMS_PAGE_SIZE, value->offset - start), error);
    return bytes ? bytes + before : NULL;
}

/* One read brings the checksums and the first blocks, which spares a remote pack a request. For a
 * large part of a local pack a second read costs less than a copy. */
static bool has_attached_sums(const Descriptor *value, Span blocks)
{
    return blocks.offset == value->offset && pack_sums_size(value->stored) <= MAX_ATTACHED_SUMS &&
           (!uri_is_local(value->object->uri) || value->stored <= PACK_BLOCK_SIZE);
}

static bool decode_blocks(Attempt *attempt, const Descriptor *value, uint64_t offset, size_t length,
                          uint8_t *out, GError **error)
{
    Span blocks = blocks_of(value, offset, length);
    Span sums = sums_of(value, blocks);
    const uint8_t *sum_bytes, *bytes = NULL;
    if (has_attached_sums(value, blocks)) {
        uint64_t all_sums = pack_sums_size(value->stored);
        sum_bytes = attempt_bytes(attempt, sums.offset, all_sums + blocks.length, error);
        bytes = sum_bytes ? sum_bytes + all_sums : NULL;
    } else if ((sum_bytes = read_sums(attempt, value, sums, error))) {
        if (blocks.length > length)
            bytes = attempt_bytes(attempt, blocks.offset, blocks.length, error);
        else if (attempt_read_plain(attempt))
            bytes = out;
    }
    if (!bytes)
        return false;
    if (!blocks_are_sound(blocks, bytes, sum_bytes))
        return fail_check(attempt_codecs(attempt)->objects.cache, value, blocks, sums, error);
    if (bytes != out)
        memcpy(out, bytes + offset % PACK_BLOCK_SIZE, length);
    return true;
}

const CodecOps codec_pack = {locate_blocks, attempt_start, decode_blocks};

/* Version 1. */

static bool trailer_agrees(const uint8_t *bytes, uint64_t length, uint64_t hash)
{
    PackTrailer expected = {GUINT64_TO_LE(length), GUINT64_TO_LE(hash)};
    return memcmp(bytes, &expected, sizeof expected) == 0;
}

static Span record_of(const Descriptor *value)
{
    return (Span){value->offset, value->stored + sizeof(PackTrailer)};
}

static Span locate_whole(const Descriptor *value, uint64_t offset, uint64_t length)
{
    if (value->stored <= MAX_BUFFERED_VALUE) {
        offset = 0;
        length = value->stored;
    }
    uint64_t start = value->offset + offset;
    length += offset + length == value->stored ? sizeof(PackTrailer) : 0;
    return (Span){start, MIN(length, value->object->size - start)};
}

static bool decode_whole(Attempt *attempt, const Descriptor *value, uint64_t offset, size_t length,
                         uint8_t *out, GError **error)
{
    Span record = record_of(value);
    const uint8_t *bytes = attempt_bytes(attempt, record.offset, record.length, error);
    if (!bytes)
        return false;
    if (!trailer_agrees(bytes + value->stored, value->stored, XXH3_64bits(bytes, value->stored)))
        return fail_check(attempt_codecs(attempt)->objects.cache, value, record, record, error);
    memcpy(out, bytes + offset, length);
    return true;
}

/* A read that waits for a large value to be scanned. */
typedef struct {
    Codecs *codecs;
    Descriptor value;
    uint64_t key;
    Read read;
    Done done;
} Waiting;

static bool has_passed(const PackChecks *checks, uint64_t key)
{
    return checks->passed[key % PASSED_SLOTS] == key;
}

static bool scan_once(const Waiting *waiting, GError **error)
{
    PackChecks *checks = waiting->codecs->pack_checks;
    g_autoptr(Lock) held = lock(&checks->turns[waiting->key % CHECK_THREADS]);
    if (has_passed(checks, waiting->key))
        return true;
    ObjectReader objects = waiting->codecs->objects;
    g_autoptr(Input) input = input_new(objects, waiting->value.object, waiting->read.set, NULL);
    Span record = record_of(&waiting->value);
    input_expect(input, record.offset, record.length);
    if (!pack_value_scan(objects, input, &waiting->value, NULL, NULL, error))
        return false;
    checks->passed[waiting->key % PASSED_SLOTS] = waiting->key;
    return true;
}

static void scan_and_read(void *data)
{
    g_autofree Waiting *waiting = data;
    g_autoptr(GError) error = NULL;
    waiting->read.descriptor = &waiting->value;
    if (scan_once(waiting, &error))
        codec_plain.start(waiting->codecs, &waiting->read, waiting->done);
    else
        done_call(waiting->done, error);
    descriptor_clear(&waiting->value);
}

static bool start_whole(Codecs *codecs, const Read *read, Done done)
{
    const Descriptor *value = read->descriptor;
    if (value->stored <= MAX_BUFFERED_VALUE || read->length == value->stored)
        return attempt_start(codecs, read, done);

    uint64_t identity[] = {value->object->key.high, value->object->key.low, value->offset,
                           value->stored};
    uint64_t key = XXH3_64bits(identity, sizeof identity);
    if (has_passed(codecs->pack_checks, key))
        return codec_plain.start(codecs, read, done);
    Waiting waiting = {codecs, descriptor_copy(value), key, *read, done};
    pool_push(codecs->pack_checks->threads, scan_and_read, g_memdup2(&waiting, sizeof waiting));
    return false;
}

const CodecOps codec_pack_1 = {locate_whole, start_whole, decode_whole};

/* Both versions. */

bool pack_value_scan(ObjectReader objects, Input *input, const Descriptor *value,
                     PackValueWrite write, void *data, GError **error)
{
    bool has_blocks = value->object->managed > 1;
    Span all = {value->offset, value->stored};
    Span sums =
        has_blocks ? sums_of(value, all) : (Span){all.offset + all.length, sizeof(PackTrailer)};
    g_autofree uint8_t *sum_bytes = g_malloc(sums.length);
    g_autofree uint8_t *bytes = g_malloc(MIN(all.length, PART_SIZE));
    g_autoptr(XXH3_state_t) hash = XXH3_createState();
    XXH3_64bits_reset(hash);
    if (has_blocks && !input_read(input, sums.offset, sums.length, sum_bytes, error))
        return false;

    bool is_sound = true;
    for (uint64_t done = 0; is_sound && done < all.length; done += PART_SIZE) {
        Span part = {all.offset + done, MIN(all.length - done, PART_SIZE)};
        if (!input_read(input, part.offset, part.length, bytes, error))
            return false;
        if (has_blocks)
            is_sound = blocks_are_sound(part, bytes, sum_bytes + pack_sums_size(done));
        else
            XXH3_64bits_update(hash, bytes, part.length);
        if (write && !write(data, bytes, part.length, error))
            return false;
    }
    if (!has_blocks && !input_read(input, sums.offset, sums.length, sum_bytes, error))
        return false;
    if (has_blocks ? is_sound : trailer_agrees(sum_bytes, all.length, XXH3_64bits_digest(hash)))
        return true;
    fail_check(objects.cache, value, all, sums, error);
    g_prefix_error(error, "%s: ", value->object->uri);
    return false;
}
