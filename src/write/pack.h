/* pack.h - writes a pack: a file of managed values, laid out as docs/format.md says.
 *
 * A pack is written under a staging name, and takes its own only just before the commit that
 * names it. So a staged file is never part of a catalog, and may always be deleted.
 * Threads: one at a time for each pack. The caller holds the catalog's write lock. */
#pragma once

#include "read/codec/pack_layout.h"
#include "read/reader.h"

#define PACK_SUFFIX ".pack"
#define PACK_STAGED_SUFFIX ".staged"
#define PACK_ID_SIZE 16

typedef struct Pack Pack;

/* Starts a pack in `directory`, which is made if need be. It replaces one staged as `stage`. */
Pack *pack_new(const char *directory, const char *stage, GError **error);

/* The same for a pack whose id is not random, but a hash of what it will hold. */
Pack *pack_new_with_id(const char *directory, const char *stage, const uint8_t id[PACK_ID_SIZE],
                       GError **error);

/* Finds what an earlier process staged, or gives NULL. It is whole only if its object equals the
 * one that pack_finish() gave there. */
Pack *pack_find(const char *directory, const char *stage);

/* Both delete the staged file and forget its path, unless it is to be kept. */
void pack_unstage(Pack *pack);
void pack_free(Pack *pack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pack, pack_free)

/* A value is begun, written in any number of parts, and ended. It lies at pack_value_offset() of
 * the pack's size before it, so it can be described before its bytes have come. */
bool pack_begin_value(Pack *pack, uint64_t length, GError **error);
bool pack_write(Pack *pack, const void *bytes, size_t count, GError **error);
bool pack_end_value(Pack *pack, GError **error);

/* Does all three for a value that it reads. If the reading fails, the pack is as it was. */
bool pack_copy_value(Pack *pack, Reader *reader, const Descriptor *value, WorkingSet set,
                     GError **error);

/* Whether a value has been begun and not ended, as after a failed write. */
bool pack_is_in_value(const Pack *pack);

/* Appends bytes as they are, such as another pack's records from PACK_FIRST_OFFSET on. */
bool pack_append(Pack *pack, const void *bytes, size_t count, GError **error);

/* The bytes that have been written so far. */
uint64_t pack_size(const Pack *pack);

/* Makes the bytes durable. Nothing more can be written. */
bool pack_finish(Pack *pack, GError **error);

/* Borrowed. Until the pack is finished this is a placeholder of the largest size; a writer that was
 * given it needs writer_repin(). A pack is pinned by its id and size, not its mtime, which copying
 * a directory changes. */
Object *pack_object(const Pack *pack);

const char *pack_staged_path(const Pack *pack);

/* Lets the staged file outlive `pack`, for pack_find(). */
void pack_keep(Pack *pack);

/* Deletes all staged files, and the directory if that empties it. */
void packs_sweep(const char *directory);

/* The paths of the packs that are not staged: files whose name and header agree. */
GPtrArray *packs_list(const char *directory);

/* Whether a URI ends in what can be a pack's name. */
bool pack_is_named(const char *uri);
