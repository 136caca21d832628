#include "read/codec/codec.h"

#include "read/codec/pack_value.h"
#include "read/codec/partial_crcs.h"
#include "read/codec/unit_pass.h"

#define ATTEMPT_THREADS 4

Codecs *codecs_new(ObjectReader objects)
{
    Codecs codecs = {objects, pool_new("decode", ATTEMPT_THREADS), passes_new(objects),
                     partial_crcs_new(), pack_checks_new()};
    return g_memdup2(&codecs, sizeof codecs);
}

void codecs_free(Codecs *codecs)
{
    pack_checks_free(codecs->pack_checks);
    pool_free(codecs->attempts);
    passes_free(codecs->passes);
    partial_crcs_free(codecs->crcs);
    g_free(codecs);
}

static Span locate_plain(const Descriptor *descriptor, uint64_t offset, uint64_t length)
{
    return (Span){descriptor->offset + offset, length};
}

static bool start_plain(Codecs *codecs, const Read *read, Done done)
{
    const Descriptor *value = read->descriptor;
    CacheRange range = {value->object, value->offset + read->offset, read->length, read->set};
    return object_reader_start(&codecs->objects, &range, read->beyond, read->out, done);
}

const CodecOps codec_plain = {locate_plain, start_plain};

const CodecOps *codec_ops(const Descriptor *descriptor)
{
    static const CodecOps *const all[] = {
        [CODEC_NONE] = &codec_plain,
        [CODEC_DEFLATE... CODEC_SNAPPY] = &codec_unit,
        [CODEC_SNAPPY_SLICE] = &codec_snappy_slice,
        [CODEC_SPARSE] = &codec_sparse,
        [CODEC_ZIP_MEMBER] = &codec_zip_member,
        [CODEC_SQLITE] = &codec_sqlite,
    };
    if (descriptor->codec == CODEC_NONE && descriptor->object && descriptor->object->managed)
        return descriptor->object->managed == 1 ? &codec_pack_1 : &codec_pack;
    return all[descriptor->codec];
}
