/* binary.c - decides for each byte array whether it is kept, left where it lies, or copied. */
#include "import/parquet/binary.h"

#include "import/parquet/bounds.h"
#include "import/scan/ext.h"

#include <inttypes.h>

/* A blob this small is no larger in the catalog than its descriptor would be. */
#define MAX_INLINE EXT_SNIFF_BYTES

/* The longest shared prefix that the catalog keeps. A JPEG's standard tables fit in it. */
#define MAX_HEAD 640

/* Text that --blob names stays in its row up to this size. */
#define MAX_ROW_TEXT (4 * KIB)

/* A smaller page costs no more than the request for it. */
#define MIN_COSTLY_PAGE (64 * KIB)

#define MEGABYTE 1000000

struct Binary {
    Scan *scan;
    PageStream *stream;
    Scratch *triplets;
    GByteArray *start;    /* as much of the last value as was needed */
    GHashTable *packs;    /* the set of Objects that copied values went to */
    Descriptor costliest; /* only its codec and its stored size */
};

Binary *binary_new(Scan *scan, PageStream *stream, Scratch *triplets)
{
    Binary *binary = g_new(Binary, 1);
    *binary = (Binary){
        .scan = scan,
        .stream = stream,
        .triplets = triplets,
        .start = g_byte_array_sized_new(MAX_ROW_TEXT),
        .packs = g_hash_table_new_full(NULL, NULL, (GDestroyNotify)object_unref, NULL),
    };
    return binary;
}

void binary_free(Binary *binary)
{
    g_byte_array_unref(binary->start);
    g_hash_table_unref(binary->packs);
    g_free(binary);
}

static bool stays_in_row(const Field *leaf, uint64_t length)
{
    return !leaf->is_blob ||
           (leaf->type.logical != LOGICAL_NONE && leaf->list_depth == 0 && length <= MAX_ROW_TEXT);
}

static void put_blob(Binary *binary, const Field *leaf, const Descriptor *descriptor,
                     const uint8_t *start)
{
    const char *ext = leaf->type.logical == LOGICAL_JSON ? ".json" : ".txt";
    if (leaf->type.logical == LOGICAL_NONE)
        ext = ext_from_bytes(start, MIN(descriptor->length, EXT_SNIFF_BYTES));
    triplets_put_blob(binary->triplets, descriptor, ext,
                      stays_in_row(leaf, descriptor->length) ? start : NULL);
}

static void put_inline(Binary *binary, const Field *leaf, const uint8_t *bytes, size_t size)
{
    g_auto(Descriptor) descriptor = {.length = size, .head = g_bytes_new_static(bytes, size)};
    put_blob(binary, leaf, &descriptor, bytes);
}

/* Copies `size` bytes, and `rest` more from the stream. */
static bool put_copy(Binary *binary, const Field *leaf, const uint8_t *start, size_t size,
                     uint64_t rest, GError **error)
{
    if (!scan_copy_begin(binary->scan, size + rest, error) ||
        !scan_copy_write(binary->scan, start, size, error))
        return false;
    for (size_t count = 0; rest > 0; rest -= count) {
        uint8_t part[16 * KIB];
        count = MIN(rest, sizeof part);
        page_stream_read(binary->stream, count, part);
        if (!page_stream_check(binary->stream, error) ||
            !scan_copy_write(binary->scan, part, count, error))
            return false;
    }

    g_auto(Descriptor) descriptor = {};
    if (!scan_copy_finish(binary->scan, &descriptor, error))
        return false;
    if (descriptor.object && !g_hash_table_contains(binary->packs, descriptor.object))
        g_hash_table_add(binary->packs, object_ref(descriptor.object));
    put_blob(binary, leaf, &descriptor, start);
    return true;
}

/* The stream is marked at the end of the prefix, and `rest` bytes short of the value's end. */
static void put_location(Binary *binary, const Field *leaf, size_t prefix, uint64_t rest)
{
    page_stream_skip(binary->stream, rest);
    g_auto(Descriptor) descriptor = page_stream_describe(binary->stream);
    if (prefix > 0) {
        descriptor.head = g_bytes_new_static(binary->start->data, prefix);
        descriptor.length += prefix;
    }
    if (descriptor.codec != CODEC_SNAPPY_SLICE && descriptor.stored > 2 * descriptor.length &&
        descriptor.stored > binary->costliest.stored)
        binary->costliest = (Descriptor){.codec = descriptor.codec, .stored = descriptor.stored};
    put_blob(binary, leaf, &descriptor, binary->start->data);
}

bool binary_put(Binary *binary, const Field *leaf, const uint8_t *bytes, size_t size,
                GError **error)
{
    if (leaf->type.logical == LOGICAL_DECIMAL && size > MAX_DECIMAL_SIZE)
        return fail(error, ERROR_UNSUPPORTED, "a decimal has more than %d bytes", MAX_DECIMAL_SIZE);
    if (!leaf->is_blob)
        triplets_put_value(binary->triplets, leaf, bytes, size);
    else if (size <= MAX_HEAD)
        put_inline(binary, leaf, bytes, size);
    else
        return put_copy(binary, leaf, bytes, size, 0, error);
    return true;
}

bool binary_read(Binary *binary, const Field *leaf, BinarySizes sizes, GError **error)
{
    GByteArray *start = binary->start;
    uint64_t length = (uint64_t)sizes.prefix + sizes.suffix;
    if (sizes.next_prefix > length || (leaf->type.width > 0 && length != leaf->type.width))
        page_stream_fail(binary->stream, "the lengths of its values disagree");
    if (!page_stream_require(binary->stream, sizes.suffix))
        return page_stream_check(binary->stream, error);

    uint64_t needed = stays_in_row(leaf, length) ? length : MIN(length, EXT_SNIFF_BYTES);
    needed = MAX(needed, MAX(sizes.prefix, sizes.next_prefix));
    if (needed > MAX_VALUE_SIZE)
        return fail(error, ERROR_UNSUPPORTED,
                    "a value passes the limit of %d MiB; --blob leaves text in place",
                    (int)(MAX_VALUE_SIZE / MIB));

    bool stays_in_page = leaf->is_blob && length > MAX_INLINE && sizes.suffix > 0;
    if (stays_in_page)
        page_stream_mark(binary->stream);
    g_byte_array_set_size(start, needed);
    page_stream_read(binary->stream, needed - sizes.prefix, start->data + sizes.prefix);
    if (!page_stream_check(binary->stream, error))
        return false;

    if (!stays_in_page)
        return binary_put(binary, leaf, start->data, length, error);
    if (sizes.prefix > MAX_HEAD)
        return put_copy(binary, leaf, start->data, needed, length - needed, error);
    put_location(binary, leaf, sizes.prefix, length - needed);
    return page_stream_check(binary->stream, error);
}

void binary_note_cost(const Binary *binary)
{
    if (binary->costliest.stored < MIN_COSTLY_PAGE || scan_options(binary->scan)->copy)
        return;
    /* Rounded coarsely, so that the shards of a table say the same. */
    uint64_t megabytes = 1;
    while (megabytes * MEGABYTE < binary->costliest.stored)
        megabytes *= 10;
    scan_note(binary->scan,
              "values lie in %s-compressed Parquet pages, so a random read fetches and decodes a "
              "whole page, of up to %" PRIu64 " MB, and caches it; --copy avoids that",
              codec_name(binary->costliest.codec), megabytes);
}
