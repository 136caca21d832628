/* fuzz.h - the fuzz targets, and what they share. A target takes any bytes, and aborts on a fault.
 * It works in the current directory, which holds the sample catalog that seeds.py makes.
 * Threads: one at a time. */
#pragma once

#include "read/reader.h"

#define SAMPLE_CATALOG "sample.rowfs"

/* What is left of an input. Past its end it gives zeros. */
typedef struct {
    const uint8_t *next;
    size_t left;
} Bytes;

/* A little-endian number of `size` bytes. */
uint64_t take_number(Bytes *input, size_t size);

/* Up to `size` bytes. */
Bytes take_bytes(Bytes *input, size_t size);

typedef void Target(Bytes input);

Target fuzz_catalog, fuzz_control, fuzz_manifest, fuzz_parquet, fuzz_snappy, fuzz_tar,
    fuzz_template, fuzz_zip;

/* Prepares the process for the target of this name. Call it once. */
Target *target_start(const char *name);

/* Reads only below the current directory. Remote objects are all zeros, and need no network. */
Reader *sandbox_reader(void);

/* Replaces a file of the current directory, and gives it a version of its own. */
Object *sandbox_write(const char *name, Bytes content);

/* Reads the start of a value, and checks that a part of that reads alike on its own. */
bool read_twice(const Descriptor *value, GError **error);
