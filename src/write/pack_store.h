/* pack_store.h - puts the packs of one commit where they will stay: beside the catalog, or under a
 * table's storage prefix. It takes them back if the commit is not made. Threads: one at a time. */
#pragma once

#include "write/pack.h"
#include "write/writer.h"

typedef struct {
    Pack *pack;
    char *prefix;   /* NULL: it stays beside the catalog */
    Object *object; /* NULL until the pack lies under its own name */
} StoredPack;

/* The caller fills in the first four fields. */
typedef struct {
    Store *store;
    const char *directory;    /* the catalog's, for packs */
    GDestroyNotify free_pack; /* NULL if the packs are borrowed */
    GPtrArray *packs;         /* of StoredPack; empty at first */
    guint placed;             /* how many of them pack_store_place() has dealt with */
    bool may_be_committed;
} PackStore;

void pack_store_clear(PackStore *packs);

/* The pack must be finished before any call below. */
void pack_store_add(PackStore *packs, Pack *pack, const char *prefix);

/* Uploads the packs that have a prefix. It needs no lock, so it can be called ahead of the next. */
bool pack_store_upload(PackStore *packs, GError **error);

/* Makes all packs durable under their own names, and points the writer's records of them there. */
bool pack_store_place(PackStore *packs, Writer *writer, GError **error);

/* Places the packs, and then commits the writer. */
bool pack_store_commit(PackStore *packs, Writer *writer, WriteSummary *summary, GError **error);
