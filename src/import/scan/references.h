/* references.h - turns the references in a batch of rows, each a path or URI and a range, into
 * blobs. Threads: one at a time. */
#pragma once

#include "import/scan/scan.h"

#define TO_THE_END UINT64_MAX

typedef struct {
    uint64_t line;   /* for messages */
    const char *uri; /* as the source has it; NULL: there is nothing to resolve */
    uint64_t offset, length;
    BlobValue blob; /* on entry, only the extension that the row's other columns give */
} Reference;

/* Remembers the objects of recent batches, so that each is looked up once. */
typedef struct Resolver Resolver;

/* All is borrowed. */
typedef struct {
    Store *store;
    const char *referrer; /* as for store_resolve() */
    const char *noun;     /* what a reference's `line` counts: "line" or "row" */
    bool samples;         /* it may read a few values' first bytes to learn their extension */
    Scan *confining;      /* if set, references must stay in the data set of this scan's object */
} ResolverOptions;

Resolver *resolver_new(const ResolverOptions *options);
void resolver_free(Resolver *resolver);

/* Whether a call costs round trips or reads, which a large batch would share. */
bool resolver_wants_many(const Resolver *resolver);

/* Fills in each `blob`, which borrows from the resolver until its next call. An error names the
 * line and the object. */
bool resolver_resolve(Resolver *resolver, Reference *references, size_t count, GError **error);
