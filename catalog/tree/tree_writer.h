/* tree_writer.h - changes one stored tree within a commit. First remove what may have changed, then
 * put what there should be: an entry that is put back as it was keeps its id. Threads: one at a
 * time. Every pointer in a NewEntry is only lent for the call. */
#pragma once

#include "catalog/db/query.h"
#include "catalog/tree/tree_spec.h"

#include <sys/types.h>

typedef struct TreeWriter TreeWriter;

/* Borrows both. The spec must have a top. A folder's files are listed in the order of putting. */
TreeWriter *tree_writer_new(Draft *draft, const TreeSpec *spec);

void tree_writer_free(TreeWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TreeWriter, tree_writer_free)

/* Drops what it remembers of the entries, after a rollback. */
void tree_writer_forget(TreeWriter *writer);

/* Removes every entry, and must be the first call. Queries see the removal after
 * tree_writer_finish(). */
bool tree_writer_remove_all(TreeWriter *writer, GError **error);

/* Removes the files of the table's rows in rowfs_changed. */
bool tree_writer_remove_changed(TreeWriter *writer, GError **error);

/* Removes what came from the table's pending inputs in rowfs_retiring. */
bool tree_writer_remove_retiring(TreeWriter *writer, GError **error);

typedef struct {
    const char *path; /* any bytes */
    bool altered;     /* the caller had to change it already */
    mode_t mode;      /* a file, directory or symbolic link */
    int64_t row;      /* tells it from another of the same name */

    int64_t blob;
    uint64_t size;
    const void *text; /* where `blob` is 0, a file's `size` bytes */
    const char *link;

    /* Only for what a source names. Of two with one name, that of the later input is shown. */
    int64_t first_input; /* the input that read its object's first version */
    int64_t mtime;       /* 0 unless a source names it */
} NewEntry;

/* Removes the files of `file->row`. `file` gets the mode and mtime that it had, to be put again. */
bool tree_writer_remove_row(TreeWriter *writer, NewEntry *file, GError **error);

bool tree_writer_put(TreeWriter *writer, const NewEntry *entry, GError **error);

/* Queries may not see what was put until this, or the next. Call it before a rollback too. */
bool tree_writer_flush(TreeWriter *writer, GError **error);

/* Drops emptied directories, shows again what was hidden by something now gone, and tells the user
 * what was changed. */
bool tree_writer_finish(TreeWriter *writer, GError **error);
