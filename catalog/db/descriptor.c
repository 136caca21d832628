#include "catalog/db/descriptor.h"

#include "base/checksum.h"

#include <string.h>

Descriptor descriptor_copy(const Descriptor *descriptor)
{
    Descriptor copy = *descriptor;
    if (copy.head)
        g_bytes_ref(copy.head);
    if (copy.object)
        object_ref(copy.object);
    if (copy.detail)
        g_bytes_ref(copy.detail);
    return copy;
}

void descriptor_clear(Descriptor *descriptor)
{
    g_clear_pointer(&descriptor->head, g_bytes_unref);
    g_clear_pointer(&descriptor->object, object_unref);
    g_clear_pointer(&descriptor->detail, g_bytes_unref);
}

static size_t size_of(GBytes *bytes)
{
    return bytes ? g_bytes_get_size(bytes) : 0;
}

static bool lies_within(uint64_t offset, uint64_t length, uint64_t size)
{
    return size <= INT64_MAX && offset <= size && length <= size - offset;
}

bool descriptor_is_valid(const Descriptor *descriptor)
{
    if (!codec_name(descriptor->codec) ||
        !lies_within(0, size_of(descriptor->head), descriptor->length))
        return false;
    uint64_t rest = descriptor->length - size_of(descriptor->head);
    if (!descriptor->object)
        return rest == 0 && descriptor->codec == CODEC_NONE;
    if (!lies_within(descriptor->offset, descriptor->stored, descriptor->object->size))
        return false;
    if (descriptor->codec == CODEC_NONE)
        return rest == descriptor->stored;
    return descriptor->codec > CODEC_SNAPPY ||
           lies_within(descriptor->skip, rest, descriptor->decoded);
}

/* 31 bits take four bytes in SQLite. */
uint32_t descriptor_inline_checksum(const Descriptor *descriptor)
{
    GBytes *head = descriptor->head;
    uint64_t hash = XXH3_64bits(head ? g_bytes_get_data(head, NULL) : NULL, size_of(head));
    return MAX(hash >> 33, 1);
}

static bool bytes_equal(GBytes *a, GBytes *b)
{
    return size_of(a) == size_of(b) && (size_of(a) == 0 || g_bytes_equal(a, b));
}

static bool same_object(const Descriptor *a, const Descriptor *b)
{
    if (!a->object || !b->object)
        return a->object == b->object;

    /* A live database changes under its values, whose hashes are in `detail`. */
    if (a->codec == CODEC_SQLITE)
        return strcmp(a->object->uri, b->object->uri) == 0;
    return object_matches(a->object, b->object) && a->object->confined == b->object->confined &&
           a->object->managed == b->object->managed;
}

static bool is_copy_with_token(const Descriptor *descriptor)
{
    return descriptor->object && descriptor->object->managed && descriptor->codec == CODEC_NONE &&
           size_of(descriptor->detail) > 0;
}

bool descriptor_equal(const Descriptor *a, const Descriptor *b)
{
    if (is_copy_with_token(a) && is_copy_with_token(b))
        return a->length == b->length && bytes_equal(a->detail, b->detail);
    return a->length == b->length && a->offset == b->offset && a->stored == b->stored &&
           a->codec == b->codec && a->decoded == b->decoded && a->skip == b->skip &&
           same_object(a, b) && bytes_equal(a->head, b->head) && bytes_equal(a->detail, b->detail);
}

static void add_number(GChecksum *sum, uint64_t number)
{
    uint64_t portable = GUINT64_TO_LE(number);
    g_checksum_update(sum, (const uint8_t *)&portable, sizeof portable);
}

static void add_bytes(GChecksum *sum, const void *bytes, size_t size)
{
    add_number(sum, size);
    g_checksum_update(sum, bytes, (gssize)size);
}

char *descriptor_fingerprint(const Descriptor *descriptor)
{
    const Object *object = descriptor->object ? descriptor->object : &(Object){.uri = ""};
    const char *etag = object->etag ? object->etag : "";
    const uint64_t numbers[] = {
        descriptor->length,  descriptor->offset,
        descriptor->stored,  descriptor->codec,
        descriptor->decoded, descriptor->skip,
        object->size,        object->etag ? 0 : (uint64_t)object->mtime,
    };
    GBytes *const parts[] = {descriptor->head, descriptor->detail};

    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    add_bytes(sum, object->uri, strlen(object->uri));
    add_bytes(sum, etag, strlen(etag));
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        add_number(sum, numbers[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        add_bytes(sum, parts[i] ? g_bytes_get_data(parts[i], NULL) : NULL, size_of(parts[i]));
    return g_strdup(g_checksum_get_string(sum));
}

const char *codec_name(Codec codec)
{
    static const char *const names[] = {
        [CODEC_NONE] = "none",     [CODEC_DEFLATE] = "deflate",
        [CODEC_GZIP] = "gzip",     [CODEC_BZIP2] = "bzip2",
        [CODEC_ZSTD] = "zstd",     [CODEC_BROTLI] = "brotli",
        [CODEC_LZ4] = "lz4",       [CODEC_LZ4_HADOOP] = "lz4-hadoop",
        [CODEC_SNAPPY] = "snappy", [CODEC_SNAPPY_SLICE] = "snappy-slice",
        [CODEC_SPARSE] = "sparse", [CODEC_ZIP_MEMBER] = "zip-member",
        [CODEC_SQLITE] = "sqlite",
    };
    return (size_t)codec < G_N_ELEMENTS(names) ? names[codec] : NULL;
}
