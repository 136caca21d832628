/* partial_crcs.h - the CRC-32 of values that are read in ranges, in any order and by any threads.
 *
 * It keeps the CRC of each run of bytes that has been read, and combines runs as they meet. So the
 * read that brings a value's last unseen byte learns the CRC of the whole, and nothing is fetched
 * or held back for it. Threads: any thread may call. */
#pragma once

#include "catalog/db/descriptor.h"

typedef struct PartialCrcs PartialCrcs;

PartialCrcs *partial_crcs_new(void);
void partial_crcs_free(PartialCrcs *crcs);

/* Takes the bytes at `offset` of a value that is a plain range of its object. Once all of the value
 * has been seen, this and every later call for it returns true and sets `crc`. */
bool partial_crcs_add(PartialCrcs *crcs, const Descriptor *value, uint64_t offset,
                      const uint8_t *bytes, size_t length, uint32_t *crc);

/* Starts afresh with a value that has been seen whole. */
void partial_crcs_forget(PartialCrcs *crcs, const Descriptor *value);
