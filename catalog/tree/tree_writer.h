/* tree_writer.h - changes one stored tree within a commit. First remove what may have changed, then
 * put what there should be: an entry that is put back as it was keeps its id. Threads: one at a
 * time. Every pointer in a Placement is only lent for the call. */
#pragma once

#include "catalog/db/query.h"
#include "catalog/tree/tree_spec.h"

#include <sys/types.h>

typedef struct TreeWriter TreeWriter;

/* Borrows both. The shape must have a top. A folder's files are listed in the order of putting. */
TreeWriter *tree_writer_new(Draft *draft, const TreeSpec *shape);

void tree_writer_free(TreeWriter *placer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TreeWriter, tree_writer_free)

/* Drops what it remembers of the entries, after a rollback. */
void tree_writer_forget(TreeWriter *placer);

/* Only as the first call. Queries see the removal after tree_writer_finish(). */
bool tree_writer_remove_all(TreeWriter *placer, GError **error);

/* The files of the table's rows in rowfs_changed. */
bool tree_writer_remove_changed(TreeWriter *placer, GError **error);

/* What came from the table's pending inputs in rowfs_retiring. */
bool tree_writer_remove_retiring(TreeWriter *placer, GError **error);

typedef struct {
    const char *path; /* any bytes */
    bool altered;     /* the caller had to change it already */
    mode_t mode;      /* a file, directory or symbolic link */
    int64_t row;      /* tells it from another of the same name */

    int64_t blob;
    uint64_t size;
    const void *text; /* where `blob` is 0, a file's `size` bytes */
    const char *link;

    /* Only for what a source names. Of two with one name, that of the later origin is shown. */
    int64_t origin;
    int64_t mtime; /* 0 with no origin */
} Placement;

/* The files of `file->row`. `file` gets the mode and mtime that it had, to be put again. */
bool tree_writer_remove_row(TreeWriter *placer, Placement *file, GError **error);

bool tree_writer_put(TreeWriter *placer, const Placement *placement, GError **error);

/* Queries may not see what was put until this, or the next. Call it before a rollback too. */
bool tree_writer_flush(TreeWriter *placer, GError **error);

/* Drops emptied directories, shows again what was hidden by something now gone, and tells the user
 * what was changed. */
bool tree_writer_finish(TreeWriter *placer, GError **error);
