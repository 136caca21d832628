/* storage.h - the catalog's side of compact, gc and verify. Threads: as the Catalog. */
#pragma once

#include "catalog/db/blob.h"
#include "catalog/db/draft.h"

typedef struct {
    int64_t id;
    Object *object;
    uint64_t live_values, live_bytes;
} PackUse;

/* The packs that hold a live value, oldest first: an array of PackUse that clears its elements. */
GArray *upkeep_list_packs(Catalog *catalog, GError **error);

typedef bool (*ValueVisit)(void *data, const PackUse *pack, const Descriptor *value,
                           GError **error);

/* Visits the live values of those packs, pack by pack and by offset, each once however many blobs
 * share it. A descriptor has only its object, stored range and codec. */
bool upkeep_each_value(Catalog *catalog, const GArray *packs, ValueVisit visit, void *data,
                       GError **error);

/* Notes where a value has been copied to; upkeep_apply_moves() then points its blobs there. They
 * keep their ids and times. */
bool upkeep_note_move(Catalog *catalog, int64_t pack, uint64_t offset, int64_t new_pack,
                      uint64_t new_offset, GError **error);
bool upkeep_apply_moves(Draft *draft, GError **error);

/* Marks the commits before `oldest`, so that no reader starts on them. */
bool upkeep_expire(Catalog *catalog, int64_t oldest, GError **error);

/* Deletes what only commits before `oldest` had. Returns the packs (Object) that nothing names any
 * more, not even a publication. */
GPtrArray *upkeep_purge(Catalog *catalog, int64_t oldest, GError **error);

bool upkeep_names_uri(Catalog *catalog, const char *uri, bool *named, GError **error);

/* Checks the file's structure, and that its records agree with each other; if `deep`, the
 * sketches with their vectors too. */
bool upkeep_check(Catalog *catalog, bool deep, GError **error);

typedef bool (*BlobVisit)(void *data, const Blob *blob, GError **error);

/* Visits each live blob that lies in an object, and each managed one of a retained commit, by
 * object and offset. `with_inline` adds the live inline ones that have a checksum. */
bool upkeep_each_blob(Catalog *catalog, bool with_inline, BlobVisit visit, void *data,
                      GError **error);
