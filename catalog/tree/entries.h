/* entries.h - the statements with which tree_writer.c changes rowfs_entries and its side tables. */
#pragma once

#include "catalog/db/bulk_insert.h"
#include "catalog/tree/tree_writer.h"

/* The newest entry that ever had a name: the only one that can be live. All 0 if there is none. */
typedef struct {
    int64_t id;
    bool live;
    bool just_added, just_removed; /* in this commit */
    bool is_stale;                 /* it counts as removed, but that is not yet written */
    bool altered;
    bool same_link;
    mode_t mode;
    int64_t mtime, blob, first_input, row;
} PriorEntry;

bool entries_find(Catalog *catalog, int64_t parent, const char *name, const char *link,
                  PriorEntry *prior, GError **error);

/* The other functions do not see an entry until its batch is flushed. */
BulkInsert *entries_new_batch(Catalog *catalog);
bool entries_insert(BulkInsert *batch, int64_t id, const TreeSpec *spec, int64_t parent,
                    const char *name, const NewEntry *entry, GError **error);

bool entries_remove(Catalog *catalog, int64_t id, GError **error);

/* Undoes its removal in this commit. */
bool entries_restore(Catalog *catalog, int64_t id, const NewEntry *entry, GError **error);

/* Gives a directory its mode and mtime, and keeps it for as long as the input that names it. */
bool entries_keep_directory(Catalog *catalog, int64_t id, const NewEntry *entry, GError **error);

/* Whether that entry's blob was made from this very text. */
bool entries_has_text(Catalog *catalog, const PriorEntry *prior, const NewEntry *file, bool *same,
                      GError **error);

/* Makes the blob `file->blob` from the text. */
bool entries_insert_text(Catalog *catalog, const NewEntry *file, GError **error);

/* Moves a live entry to rowfs_hidden, since a later file takes its name. */
bool entries_hide(Catalog *catalog, const PriorEntry *prior, GError **error);

bool entries_insert_hidden(Catalog *catalog, const TreeSpec *spec, int64_t parent, const char *name,
                           const NewEntry *file, GError **error);

/* The ids of a tree's live entries. One that the query has given may be removed while it runs. */
Query entries_query_live(Catalog *catalog, int64_t top);

/* The hidden files that nothing later covers any more:
 * id, parent, name, mode, size, mtime, blob, row, first_input, link. The tables may change under
 * it. */
Query entries_query_uncovered(Catalog *catalog, const TreeSpec *spec);

/* The mode and mtime of a row's named file, shown or hidden, if it has one. */
bool entries_read_row(Catalog *catalog, const TreeSpec *spec, NewEntry *file, GError **error);

/* Drops what only a tree of named files has: hidden files, and directories kept when empty. */
bool entries_forget_named(Catalog *catalog, const TreeSpec *spec, GError **error);

/* Removes all of a tree's entries, and its top directory. */
bool entries_remove_tree(Catalog *catalog, const TreeSpec *spec, GError **error);

/* These do the work of tree_writer_remove_changed() and tree_writer_remove_retiring().
 * Directories that they leave empty go too. */
bool entries_remove_changed(Catalog *catalog, const TreeSpec *spec, GError **error);
bool entries_remove_retiring(Catalog *catalog, const TreeSpec *spec, GError **error);

/* Removes a row's files. It leaves an emptied directory to entries_prune(), because checking it
 * after each row would take quadratic time. */
bool entries_remove_row(Catalog *catalog, const TreeSpec *spec, int64_t row, GError **error);

/* Removes the directories that have become empty, of those numbered from `first` on. */
bool entries_prune(Catalog *catalog, int64_t first, GError **error);
