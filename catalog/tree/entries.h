/* entries.h - the placer's statements on rowfs_entries and its side tables. */
#pragma once

#include "catalog/db/bulk_insert.h"
#include "catalog/tree/tree_writer.h"

/* The newest entry that ever had a name: the only one that can be live. All 0 if there is none. */
typedef struct {
    int64_t id;
    bool live;
    bool just_added, just_removed; /* in this commit */
    bool is_leftover;              /* set by the placer: its removal is not yet written */
    bool altered;
    bool same_link;
    mode_t mode;
    int64_t mtime, blob, origin, row;
} Slot;

bool entries_find(Catalog *catalog, int64_t parent, const char *name, const char *link, Slot *slot,
                  GError **error);

/* The other functions do not see an entry until its batch is flushed. */
BulkInsert *entries_new_batch(Catalog *catalog);
bool entries_insert(BulkInsert *batch, int64_t id, const TreeSpec *shape, int64_t parent,
                    const char *name, const Placement *placement, GError **error);

bool entries_remove(Catalog *catalog, int64_t id, GError **error);

/* Undoes its removal in this commit. */
bool entries_restore(Catalog *catalog, int64_t id, const Placement *placement, GError **error);

/* Gives a directory its mode and mtime, and keeps it for as long as its origin lasts. */
bool entries_keep_directory(Catalog *catalog, int64_t id, const Placement *placement,
                            GError **error);

/* Whether the slot's blob was made from this very text. */
bool entries_has_text(Catalog *catalog, const Slot *slot, const Placement *file, bool *same,
                      GError **error);

/* Makes the blob `file->blob` from the text. */
bool entries_insert_text(Catalog *catalog, const Placement *file, GError **error);

/* Moves a live entry among the hidden. */
bool entries_hide(Catalog *catalog, const Slot *slot, GError **error);

bool entries_insert_hidden(Catalog *catalog, const TreeSpec *shape, int64_t parent,
                           const char *name, const Placement *file, GError **error);

/* The id of each. Those that it has given may be removed under it. */
Query entries_query_live(Catalog *catalog, int64_t top);

/* The hidden files that nothing later covers any more:
 * id, parent, name, mode, size, mtime, blob, row, origin, link. The tables may change under it. */
Query entries_query_uncovered(Catalog *catalog, const TreeSpec *shape);

/* The mode and mtime of a row's named file, shown or hidden, if it has one. */
bool entries_read_row(Catalog *catalog, const TreeSpec *shape, Placement *file, GError **error);

/* Drops what only a tree of named files has: hidden files, and directories kept when empty. */
bool entries_forget_origins(Catalog *catalog, const TreeSpec *shape, GError **error);

/* With its top. */
bool entries_remove_tree(Catalog *catalog, const TreeSpec *shape, GError **error);

/* As their namesakes in placer.h. Directories that they leave empty go too. */
bool entries_remove_changed(Catalog *catalog, const TreeSpec *shape, GError **error);
bool entries_remove_retiring(Catalog *catalog, const TreeSpec *shape, GError **error);

/* This leaves its directory for entries_prune(): to look for what is left there after each row
 * would pass all those removed before it. */
bool entries_remove_row(Catalog *catalog, const TreeSpec *shape, int64_t row, GError **error);

/* Removes the directories that have become empty, of those numbered from `first` on. */
bool entries_prune(Catalog *catalog, int64_t first, GError **error);
