/* placer.h - changes one stored tree within a commit. First remove what may have changed, then put
 * what there should be: an entry that is put back as it was keeps its id.
 * Threads: one at a time. Every pointer in a Placement is only lent for the call. */
#pragma once

#include "catalog/query.h"
#include "catalog/shape.h"

#include <sys/types.h>

typedef struct Placer Placer;

/* Borrows both. The shape must have a top. A folder's files are listed in the order of putting. */
Placer *placer_new(Draft *draft, const Shape *shape);

void placer_free(Placer *placer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Placer, placer_free)

/* Drops what it remembers of the entries, after a rollback. */
void placer_forget(Placer *placer);

/* Only as the first call. Queries see the removal after placer_finish(). */
bool placer_remove_all(Placer *placer, GError **error);

/* The files of the table's rows in rowfs_changed. */
bool placer_remove_changed(Placer *placer, GError **error);

/* What came from the table's pending inputs in rowfs_retiring. */
bool placer_remove_retiring(Placer *placer, GError **error);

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
bool placer_remove_row(Placer *placer, Placement *file, GError **error);

bool placer_put(Placer *placer, const Placement *placement, GError **error);

/* Queries may not see what was put until this, or the next. Call it before a rollback too. */
bool placer_flush(Placer *placer, GError **error);

/* Drops emptied directories, shows again what was hidden by something now gone, and tells the user
 * what was changed. */
bool placer_finish(Placer *placer, GError **error);
