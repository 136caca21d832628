/* snapshots.h - the trees below `.rowfs/at`. Each that has been entered gets a number, which sets
 * its inodes apart, and holds its commit until the mount ends. Threads: any thread may call. */
#pragma once

#include "catalog/tree/tree.h"

#define MAX_SNAPSHOTS 1023

typedef struct Snapshots Snapshots;

Snapshots *snapshots_new(void);
void snapshots_free(Snapshots *snapshots);

/* The root of the tree for the commit `name`, with an id of 0 if that is not retained. */
bool snapshots_look_up(Snapshots *snapshots, Catalog *catalog, const char *name, unsigned *snapshot,
                       Entry *root, GError **error);

int64_t snapshots_commit(const Snapshots *snapshots, unsigned snapshot);
