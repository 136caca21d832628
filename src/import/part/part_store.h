/* part_store.h - the files that hold scanned parts and their staged packs until the commit.
 *
 * A store is a subdirectory of a catalog's pack directory, which one process keeps locked. A part
 * is a file in it, named by a key that covers all that the part depends on. So a part that waits
 * takes no memory and no descriptor, and a job that is run again finds those that were kept.
 *
 *     kept part     = part checksum:u64
 *     exported part = part, the values of its pack, part_size:u64 has_pack:u64 checksum:u64
 *
 * Threads: any thread may call, for a key that no other is using. */
#pragma once

#include "import/part/spool.h"
#include "write/pack.h"

typedef struct PartStore PartStore;

/* Opens the store of this name, or another if that one is in use. Makes both directories. */
PartStore *part_store_open(const char *pack_directory, const char *name, GError **error);

/* Deletes all that it holds, also the parts that were kept. */
void part_store_clear(PartStore *store);

/* Kept parts and their packs stay. If there are none, the directory goes. */
void part_store_free(PartStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PartStore, part_store_free)

/* Deletes the stores that are not in use, and have not changed for this long. */
void part_stores_sweep(const char *pack_directory, int64_t seconds);

const char *part_store_directory(const PartStore *store);

/* These two are the arguments of pack_new() for a pack that is staged in the store. */
const char *part_store_pack_directory(const PartStore *store);
char *part_store_stage(const PartStore *store, const char *key);

typedef struct {
    char *path;
    uint64_t size;
    Pack *pack; /* finished, but still staged; may be NULL */
} StoredPart;

void stored_part_clear(StoredPart *part);

/* For reading its rows. */
Spool *stored_part_open(const StoredPart *part, GError **error);

/* Starts a part. The caller writes and finishes the spool, and sets `size` and `pack`. */
Spool *part_store_create(PartStore *store, const char *key, StoredPart *part, GError **error);

/* Lets a finished part outlast a job that fails or is killed. */
bool part_store_keep(PartStore *store, const char *key, Spool *rows, StoredPart *part,
                     GError **error);

/* False unless a part was kept, and both it and its pack are whole. */
bool part_store_find(PartStore *store, const char *key, StoredPart *part);

/* Moves a finished part and its pack to `directory`, as one file that appears whole and can go to
 * another machine. */
bool part_export(const char *directory, const char *key, Spool *rows, const StoredPart *part,
                 GError **error);

/* Copies such a file into the store. If there is none that is whole and this user's own, that is no
 * error, and `part` stays empty. */
bool part_store_import(PartStore *store, const char *directory, const char *key, StoredPart *part,
                       GError **error);
