/* library.h - zlib, bzip2, zstd, Brotli and our LZ4 behind one interface, for decoder.c.
 * Threads: one at a time for each state. */
#pragma once

#include "read/codec/codec_source.h"

typedef struct {
    uint8_t *next;
    size_t space;
    bool ended; /* a whole stream has been decoded and checked; another may follow */
} CodecOutput;

typedef struct {
    void *(*open)(Codec codec); /* NULL: out of memory */

    /* Turns some of what is available into output. Moves neither only if it lacks input. */
    bool (*step)(void *state, CodecSource *source, CodecOutput *output, GError **error);

    void (*close)(void *state);
} CodecLibrary;

extern const CodecLibrary codec_lz4;

/* NULL for a codec that no library decodes. */
const CodecLibrary *codec_library(Codec codec);
