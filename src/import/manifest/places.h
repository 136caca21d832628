/* places.h - turns the places that a batch of manifest rows name into blobs.
 * Threads: those of the scan. */
#pragma once

#include "import/scan.h"

#define TO_THE_END UINT64_MAX

typedef struct {
    uint64_t line;
    const char *reference; /* as the manifest has it; NULL for a null value */
    uint64_t offset, length;
    BlobValue blob; /* on entry, only the extension that the row's other columns give */
} Place;

/* Remembers the objects of recent batches, so that each is looked up once. */
typedef struct Resolver Resolver;

Resolver *resolver_new(Scan *scan);
void resolver_free(Resolver *resolver);

/* Fills in each `blob`, which borrows from the resolver until its next call. An error names the
 * line and the object. */
bool resolver_resolve(Resolver *resolver, Place *places, size_t count, GError **error);
