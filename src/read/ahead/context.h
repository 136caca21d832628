/* context.h - what the parts of look-ahead share. Any thread may use it. */
#pragma once

#include "base/units.h"
#include "catalog/db/blob.h"
#include "read/reader.h"

/* A blob up to this size is simply fetched to its end. */
#define SMALL_BLOB (512 * KIB)

/* A blob of this size is streamed or sought in, rather than taken at once. */
#define BULK_BLOB (64 * MIB)

/* A callback that is given small files which a reader will soon come to, so that it can read them
 * into the kernel's cache. Its own reads must not set `may_prime`. */
typedef struct {
    void (*call)(void *data, const Blob *const *blobs, size_t count);
    void *data;
} Prime;

typedef struct {
    Reader *reader;
    CatalogPool *catalogs;
    struct KnownColumns *columns;
    Prime prime;
} ReadContext;

typedef struct {
    WorkingSet set; /* its table */
    uint64_t blob_count;
} ColumnFacts;

void read_context_init(ReadContext *context, Reader *reader, CatalogPool *catalogs);

/* Reads the sizes of the tables from a connection of the pool. */
bool read_context_update(const ReadContext *context, Catalog *catalog, GError **error);

void read_context_clear(ReadContext *context);

/* All zero for a column that the catalog does not list. */
ColumnFacts read_context_column(const ReadContext *context, int64_t column);

WorkingSet read_context_set(const ReadContext *context, const Blob *blob);

/* reader_locate() for a blob. */
void read_context_locate(const ReadContext *context, const Blob *blob, uint64_t offset,
                         uint64_t length, GArray *ranges);

/* A read of a blob, as look-ahead is told of it. */
typedef struct {
    int64_t blob, column;
    uint64_t blob_length;
    uint64_t entry;
    uint64_t offset, length;
    bool exact; /* the caller says what comes next, so only plans take note of it */
    bool may_prime;
    bool waited;
} ReadEvent;
