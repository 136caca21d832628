/* draft.h - a commit that is being written: the catalog's write lock, and one SQLite transaction.
 * Threads: one at a time. */
#pragma once

#include "catalog/db/catalog.h"

typedef struct {
    Catalog *catalog; /* pinned to the coming commit */
    int64_t time;
    int64_t last_entry, last_text;
    uint64_t inserted, updated, deleted; /* rows */
    bool changed;                        /* there is something to commit */
    bool created;                        /* the file is this draft's own, to remove if it fails */
    bool in_doubt; /* the disk failed in the commit, which may stand all the same */
} Draft;

/* Creates a missing catalog. Waits for another writer for ROWFS_LOCK_TIMEOUT seconds, then fails
 * with ERROR_UNAVAILABLE. */
Draft *draft_begin(const char *path, const char *operation, GError **error);

/* On failure nothing of it is visible, unless it is `in_doubt`. Then all of it may be, now or after
 * a crash, so the files that it names must stay. */
bool draft_commit(Draft *draft, GError **error);

/* Commits a change that no reader can observe, and so gives it no number in the history. */
bool draft_commit_unseen(Draft *draft, GError **error);

/* Undoes what was not committed. */
void draft_free(Draft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Draft, draft_free)

/* The mtime for a value that replaces one of mtime `earlier`: the commit's time, but in any case a
 * later second, since rsync and others compare no finer. */
int64_t draft_time_after(const Draft *draft, int64_t earlier);

/* Fails, for a writer that was given a replica or its URI. */
bool draft_refuse_replica(const char *uri, GError **error);
