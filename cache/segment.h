/* segment.h - the files that hold extents' bytes, and their checksums. A checksum covers the
 * object's key and the offset too, so bytes that are at the wrong position fail it. */
#pragma once

#include "cache/index.h"

/* Opens segment `id` in the directory `directory`, as openat() does. */
int segment_open(int directory, uint64_t id, int flags);

void segment_remove(int directory, uint64_t id);

/* Frees the disk space of a range, and returns how much the file system has freed. */
uint64_t segment_punch(int directory, uint64_t id, uint64_t position, uint64_t length);

/* Writing past the kernel's cache saves a copy and the memory for it. It is given up on a disk that
 * is too slow to keep up with a link, where that cache is needed as a buffer. */
typedef struct {
    uint64_t bytes;
    int64_t microseconds;
    bool given_up;
} Bypass;

/* `bypass` may be NULL, and is used only if the bytes, position and length are whole pages. */
bool segment_write(int fd, uint64_t position, const uint8_t *bytes, size_t length, Bypass *bypass);

/* Fills in the record's sums for its bytes. */
void segment_sum(ObjectKey object, const uint8_t *bytes, Record *record);

/* Reads a range that lies within the record. False if it is missing or damaged. */
bool segment_read(int directory, ObjectKey object, const Record *record, uint64_t offset,
                  size_t length, uint8_t *out);
