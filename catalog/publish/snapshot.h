/* snapshot.h - the copy of a catalog that `publish` changes and uploads.
 *
 * Its blobs are pointed to copies in the bucket. A local file that is one value is copied whole. Of
 * any other local file or pack, only the values that blobs name are copied, into new packs.
 * Threads: as the Catalog. */
#pragma once

#include "catalog/upkeep/storage.h"

/* Copies `source` to a new file at `path`. Its objects still lie where the source's do. */
Catalog *snapshot_begin(Catalog *source, const char *path, GError **error);

typedef enum {
    NEED_REMOTE, /* a pack in a table's storage, which stays there */
    NEED_WHOLE,  /* a local file that is one value */
    NEED_VALUES, /* a local file or pack that holds values */
} Need;

typedef bool (*NeedVisit)(void *data, int64_t id, Object *object, Need need, GError **error);

/* Visits each pack that a blob lies in, and each other local file that a live one does.
 * ERROR_UNSUPPORTED: there are values that only this machine can read. */
bool snapshot_each_need(Catalog *snapshot, NeedVisit visit, void *data, GError **error);

/* After that, visits the blobs in the objects of NEED_VALUES, by object and offset. Blobs that
 * share a value follow each other. */
bool snapshot_each_blob_to_pack(Catalog *snapshot, BlobVisit visit, void *data, GError **error);

/* Notes that a blob will lie at `offset` of the new pack that the caller numbers `pack`. */
bool snapshot_plan_blob(Catalog *snapshot, int64_t blob, int64_t pack, uint64_t offset,
                        GError **error);

/* One Blob for each value of a new pack, in order, where it lies on this machine. */
GArray *snapshot_list_pack(Catalog *snapshot, int64_t pack, GError **error);

/* These two point the blobs to `uploaded`, whose `name` is relative to the publication. */
bool snapshot_move_whole(Catalog *snapshot, int64_t object, const char *name,
                         const Object *uploaded, GError **error);
bool snapshot_move_to_pack(Catalog *snapshot, int64_t pack, const char *name,
                           const Object *uploaded, GError **error);

/* Writes the file that is to be published at `uri` to `path`. */
bool snapshot_finish(Catalog *snapshot, const char *uri, const char *path, GError **error);
