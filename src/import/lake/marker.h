/* marker.h - the table formats whose log says which files are live, and the file by which the
 * directory of each is known. Threads: any thread may call. */
#pragma once

#include "store/store.h"

typedef struct {
    const char *name;  /* as for --from */
    const char *title; /* for messages */
    bool has_connector;

    /* A table's directory has this file, or else a file with `suffix` in this subdirectory. */
    const char *marker, *suffix;

    /* A regular expression for the path of a data file below the table's directory. */
    const char *layout;
} LakeKind;

/* Ends with a NULL name. */
extern const LakeKind LAKE_KINDS[];

/* The question whether a directory is a table of one kind. */
typedef struct {
    const LakeKind *kind;
    char *directory;   /* with no final slash */
    bool needs_reason; /* for a missing marker, which in a bucket costs a second request */
    GError *failure;   /* once it is asked, NULL if the answer is yes */
} MarkerProbe;

/* An empty array of MarkerProbe. */
GPtrArray *probes_new(void);

MarkerProbe *probes_add(GPtrArray *probes, const LakeKind *kind, const char *directory);

/* Asks them all, side by side if they are remote. */
void probes_run(GPtrArray *probes, Store *store);
