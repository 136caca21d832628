/* tree_kind.h - the three ways in which a part of the tree is kept. Private to catalog/tree.
 *
 * An entry's id is a number and, in its low bits, a role that says what the number is. */
#pragma once

#include "catalog/db/records.h"
#include "catalog/tree/tree.h"

#include <limits.h>
#include <sys/stat.h>

typedef enum {
    ROLE_STORED,     /* a record of rowfs_entries */
    ROLE_TABLE,      /* TABLE/, where its files are numbered; a table's id */
    ROLE_FILE,       /* TABLE/42.jpg; a blob's id, as the next */
    ROLE_ALIAS,      /* TABLE/42 */
    ROLE_ROWS,       /* .rowfs/rows/TABLE/; a table's id */
    ROLE_ROWS_FILE,  /* .rowfs/rows/TABLE/42.mask, and 42 for the main column; a blob's id */
    ROLE_ROWS_ALIAS, /* .rowfs/rows/TABLE/42.image for the main column */
    ROLE_COUNT = 8,
} Role;

/* No record has the number 0, which leaves those ids for TREE_ROOT and these. */
#define TREE_ROWS ((uint64_t)5)

static inline uint64_t entry_id(int64_t number, Role role)
{
    return (uint64_t)number * ROLE_COUNT + role;
}

static inline int64_t entry_number(uint64_t id)
{
    return (int64_t)(id / ROLE_COUNT);
}

static inline Role entry_role(uint64_t id)
{
    return (Role)(id % ROLE_COUNT);
}

typedef struct {
    Entry entry;
    char name[NAME_MAX + 1];
} NamedEntry;

/* `get` and `lookup` leave their result alone where there is none. */
typedef struct {
    bool (*get)(Catalog *catalog, uint64_t id, NamedEntry *found, GError **error);
    bool (*lookup)(Catalog *catalog, uint64_t parent, const char *name, Entry *found,
                   GError **error);
    bool (*list)(Catalog *catalog, uint64_t directory, uint64_t after, TreeVisit visit, void *data,
                 GError **error);
    bool (*list_by_name)(Catalog *catalog, uint64_t directory, const char *after, TreeVisit visit,
                         void *data, GError **error);
} TreeKind;

extern const TreeKind tree_top;      /* the root, .rowfs and .rowfs/rows */
extern const TreeKind tree_stored;   /* named files, templates and folders */
extern const TreeKind tree_numbered; /* files named for their rows */

/* Lists what follows an entry in its directory. One with only a parent stands for the start. */
bool tree_list_after(Catalog *catalog, const NamedEntry *after, TreeOrder order, TreeVisit visit,
                     void *data, GError **error);

bool tree_get_named(Catalog *catalog, uint64_t id, NamedEntry *found, GError **error);

/* Sorts an array of NamedEntry by name, and visits those after `after`. False if `visit` was. */
bool tree_visit_by_name(GArray *entries, const char *after, TreeVisit visit, void *data);
