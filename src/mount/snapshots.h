/* snapshots.h - the trees of past commits below `.rowfs/at`. A tree's first lookup gives it a
 * number, which sets its inodes apart, and protects its commit from gc until the mount ends.
 * Threads: any thread may call. */
#pragma once

#include "catalog/tree/tree.h"

#define MAX_SNAPSHOTS 1023

typedef struct Snapshots Snapshots;

Snapshots *snapshots_new(void);
void snapshots_free(Snapshots *snapshots);

/* Finds the root of the tree of the commit `name`. Its id is 0 if that commit is not retained. */
bool snapshots_look_up(Snapshots *snapshots, Catalog *catalog, const char *name, unsigned *snapshot,
                       Entry *root, GError **error);

int64_t snapshots_commit(const Snapshots *snapshots, unsigned snapshot);
