/* segment.h - the files that hold extents' bytes, and their checksums. A checksum covers the
 * object's key and the offset too, so bytes that are in the wrong place fail it. */
#pragma once

#include "cache/index.h"

/* Opens segment `id` in the directory `home`, as openat() does. */
int segment_open(int home, uint64_t id, int flags);

void segment_remove(int home, uint64_t id);

/* Fills in the record's sums for its bytes. */
void segment_sum(ObjectKey object, const uint8_t *bytes, Record *record);

/* Reads a range that lies within the record. False if it is missing or damaged. */
bool segment_read(int home, ObjectKey object, const Record *record, uint64_t offset, size_t length,
                  uint8_t *out);
