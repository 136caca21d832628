/* lz4.c - LZ4 decoded through a window. liblz4 decodes only whole blocks, and a Parquet page is one
 * block however large it is: at its defaults pyarrow writes pages of up to 2 GiB.
 *
 * A block is a series of: a token with two lengths, a literal, and a copy, which the last one
 * lacks. Hadoop cuts a unit into frames: each is its decoded size, then blocks, each behind its
 * stored size, until that much has come out. */
#include "base/units.h"
#include "read/codec/library.h"
#include "read/codec/lz77.h"

#define HISTORY (64 * KIB) /* a distance has 16 bits */
#define WINDOW (4 * HISTORY)
#define LONG_LENGTH 15 /* in a token: further bytes add to the length */
#define MIN_COPY 4

typedef struct {
    bool framed;
    uint64_t made;                   /* all output so far */
    uint64_t frame_end, block_start; /* in the output */
    uint64_t block_end;              /* in the stored bytes */

    uint8_t token;
    bool after_literal;
    uint64_t left;   /* of the current element */
    size_t distance; /* of the current copy; 0 in a literal */

    size_t filled;
    uint8_t *window;
} Lz4;

static void *lz4_open(Codec)
{
    return g_memdup2(&(Lz4){.window = g_malloc(WINDOW)}, sizeof(Lz4));
}

static void lz4_close(void *state)
{
    g_free(((Lz4 *)state)->window);
    g_free(state);
}

static inline bool read_byte(CodecSource *source, uint8_t *byte, GError **error)
{
    if (source->available == 0)
        return codec_source_read(source, 1, byte, error);
    *byte = *source->next;
    codec_source_advance(source, 1);
    return true;
}

static inline bool read_length(CodecSource *source, unsigned code, uint64_t *length, GError **error)
{
    *length = code;
    for (uint8_t more = UINT8_MAX; code == LONG_LENGTH && more == UINT8_MAX; *length += more)
        if (!read_byte(source, &more, error))
            return false;
    return true;
}

/* Adds Hadoop's big-endian size to `start`. */
static bool read_end(CodecSource *source, uint64_t start, uint64_t *end, GError **error)
{
    uint32_t size = 0;
    if (!codec_source_read(source, sizeof size, &size, error))
        return false;
    *end = start + GUINT32_FROM_BE(size);
    return true;
}

/* A bare block's first token has a literal, which as the top of a frame's size would mean 256 MiB
 * or more. Only writers that make the whole unit one frame have frames so large. */
static bool starts_with_frame(const CodecSource *source)
{
    return source->codec == CODEC_LZ4_HADOOP && source->available > 0 &&
           (*source->next >> 4 == 0 || *source->next == source->decoded >> 24);
}

static bool begin_block(Lz4 *lz4, CodecSource *source, GError **error)
{
    lz4->block_start = lz4->made;
    lz4->after_literal = false;
    if (lz4->block_end == 0)
        lz4->framed = starts_with_frame(source);
    if (!lz4->framed) {
        lz4->block_end = source->stored;
        return true;
    }
    if (lz4->made >= lz4->frame_end && !read_end(source, lz4->made, &lz4->frame_end, error))
        return false;
    return read_end(source, codec_source_position(source) + sizeof(uint32_t), &lz4->block_end,
                    error);
}

static bool begin_literal(Lz4 *lz4, CodecSource *source, GError **error)
{
    lz4->distance = 0;
    return read_byte(source, &lz4->token, error) &&
           read_length(source, lz4->token >> 4, &lz4->left, error);
}

static bool begin_copy(Lz4 *lz4, CodecSource *source, GError **error)
{
    uint8_t low = 0;
    uint8_t high = 0;
    if (!read_byte(source, &low, error) || !read_byte(source, &high, error) ||
        !read_length(source, lz4->token & 15, &lz4->left, error))
        return false;
    lz4->left += MIN_COPY;
    lz4->distance = low | high << 8;
    if (lz4->distance == 0 || lz4->distance > lz4->made - lz4->block_start)
        return codec_damaged(source->codec, "a copy has no source", error);
    return true;
}

static bool begin_element(Lz4 *lz4, CodecSource *source, GError **error)
{
    uint64_t position = codec_source_position(source);
    if (position > lz4->block_end)
        return codec_damaged(source->codec, "a block passes its end", error);
    if (position == lz4->block_end && !begin_block(lz4, source, error))
        return false;
    lz4->after_literal = !lz4->after_literal;
    return lz4->after_literal ? begin_literal(lz4, source, error) : begin_copy(lz4, source, error);
}

/* Stops at `end` of the window, or where a literal needs the next pull. */
static bool fill_window(Lz4 *lz4, CodecSource *source, size_t end, GError **error)
{
    while (lz4->filled < end) {
        if (lz4->left == 0 && !begin_element(lz4, source, error))
            return false;
        uint8_t *out = lz4->window + lz4->filled;
        size_t space = end - lz4->filled;
        size_t count = 0;
        if (lz4->distance > 0) {
            count = lz77_copy(out, lz4->distance, lz4->left, space);
        } else if (source->available > 0) {
            count = lz77_literal(out, source->next, lz4->left, MIN(space, source->available));
            codec_source_advance(source, count);
        } else {
            break;
        }
        lz4->left -= count;
        lz4->filled += count;
        lz4->made += count;
    }
    return true;
}

static bool lz4_step(void *state, CodecSource *source, CodecOutput *output, GError **error)
{
    Lz4 *lz4 = state;
    if (lz4->filled == WINDOW) {
        memcpy(lz4->window, lz4->window + WINDOW - HISTORY, HISTORY);
        lz4->filled = HISTORY;
    }
    size_t start = lz4->filled;
    if (!fill_window(lz4, source, start + MIN(output->space, WINDOW - start), error))
        return false;

    size_t count = lz4->filled - start;
    output->next = mempcpy(output->next, lz4->window + start, count);
    output->space -= count;
    output->ended = lz4->made == source->decoded && lz4->left == 0 &&
                    codec_source_position(source) == lz4->block_end;
    return true;
}

const CodecLibrary codec_lz4 = {lz4_open, lz4_step, lz4_close};
