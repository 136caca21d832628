/* upkeep.h - compact, gc and verify. None disturbs a reader, or touches a file that the catalog did
 * not write. */
#pragma once

#include "base/progress.h"
#include "catalog/provenance/object_info.h"
#include "read/blob/session.h"

typedef struct {
    int64_t commit; /* 0: there was nothing to do */
    uint64_t packs; /* whose live values were copied */
    uint64_t bytes;
} Compaction;

/* Copies the live values of small and half-dead packs into new ones, in one commit. Files keep
 * their inodes and mtimes. The old packs stay until gc. */
bool compact(Reader *reader, const char *catalog, Progress *progress, Compaction *done,
             GError **error);

typedef struct {
    int64_t oldest; /* the oldest commit that is retained */
    bool is_held;   /* by a reader, which alone kept it from expiring */
    uint64_t packs, bytes;
    uint64_t copies; /* that only earlier publications needed */
    uint64_t shared; /* objects whose URLs have all expired */
} Collection;

/* Frees what was needed only more than `keep` microseconds ago, and by no reader or publication;
 * and the objects of expired URLs. Of a replica it frees only those, and `oldest` is 0. */
bool collect_garbage(Store *store, const char *path, const char *cache_directory, int64_t keep,
                     Collection *done, GError **error);

typedef void (*FaultVisit)(void *data, const BlobOwner *owner, const char *fault);

/* Fails if the catalog itself is damaged, and otherwise visits each blob that cannot be read.
 * `deep` also reads every managed byte and every vector. */
bool verify(Session *session, bool deep, Progress *progress, FaultVisit visit, void *data,
            GError **error);
