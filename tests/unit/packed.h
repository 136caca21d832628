/* packed.h - seeded data, compressed by the stock encoders, for the tests of decoding. */
#pragma once

#include "read/reader.h"

typedef enum {
    TEXTURE_NOISE,  /* incompressible */
    TEXTURE_PHOTOS, /* noise, with the same few hundred bytes now and then */
    TEXTURE_TEXT,   /* short matches throughout */
    TEXTURE_RUNS,   /* copies that overlap their output */
    TEXTURE_COUNT,
} Texture;

GByteArray *make_plain(Texture texture, size_t size);

/* Appends one stream. For CODEC_LZ4_HADOOP it has several frames of several blocks. */
void append_encoded(GByteArray *stored, Codec codec, const uint8_t *plain, size_t size);

/* A unit in memory, and in a file of its own behind a few other bytes. */
typedef struct {
    GByteArray *plain, *stored;
    Descriptor unit; /* all of `plain` */
} Packed;

/* Takes both arrays. `stored` may be NULL, for the stock encoder's. */
Packed *packed_new(Codec codec, GByteArray *plain, GByteArray *stored);

void packed_free(Packed *packed);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Packed, packed_free)

Reader *test_reader_new(void);

/* g_test_run(), with a directory for the units' files and the readers' cache. */
int run_in_scratch_directory(void);

/* A number from 0 up to, but without, `limit`. */
size_t random_below(size_t limit);

/* Asserts that a range of a value reads as that range of `expected`. */
void assert_reads(Reader *reader, const Descriptor *value, const uint8_t *expected, size_t offset,
                  size_t length);
