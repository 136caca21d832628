#include "read/codec/codec_source.h"

#include "base/error.h"

#include <string.h>

bool codec_damaged(Codec codec, const char *cause, GError **error)
{
    return fail(error, ERROR_INVALID, "damaged %s data: %s", codec_name(codec), cause);
}

bool codec_cut_short(Codec codec, GError **error)
{
    return codec_damaged(codec, "it ends too early", error);
}

bool codec_source_fill(CodecSource *source, GError **error)
{
    if (source->available > 0 || source->pulled == source->stored)
        return true;

    const uint8_t *bytes = NULL;
    size_t count = 0;
    if (!source->pull(source->data, &bytes, &count, error))
        return false;
    if (count == 0)
        return codec_cut_short(source->codec, error);
    source->next = bytes;
    source->available = MIN(count, source->stored - source->pulled);
    source->pulled += source->available;
    return true;
}

void codec_source_seek(CodecSource *source, uint64_t position)
{
    source->seek(source->data, position);
    source->available = 0;
    source->pulled = position;
}

bool codec_source_read(CodecSource *source, size_t count, void *out, GError **error)
{
    for (size_t done = 0; done < count;) {
        if (!codec_source_fill(source, error))
            return false;
        if (source->available == 0)
            return codec_cut_short(source->codec, error);
        size_t part = MIN(count - done, source->available);
        memcpy((uint8_t *)out + done, source->next, part);
        codec_source_advance(source, part);
        done += part;
    }
    return true;
}
