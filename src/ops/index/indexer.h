/* indexer.h - what all steps of indexing work with. */
#pragma once

#include "import/scan/scan.h"
#include "write/writer.h"

#include <stdatomic.h>

/* The parts that `rowfs scan` has made of shards, perhaps on other machines. */
typedef struct {
    const char *directory;
    atomic_size_t missing; /* how many were looked for in vain */
} ExportedParts;

typedef struct {
    Reader *reader;
    const char *cache_directory;
    Progress *progress;      /* may be NULL */
    ExportedParts *exported; /* may be NULL */
    MergeOptions merge;
} Indexer;
