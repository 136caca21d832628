/* leftovers.h - while a tree is made again, those of its entries that have not been put back. They
 * count as removed, but are written so only at the end: an unchanged file then costs no write.
 * Threads: as the Catalog. */
#pragma once

#include "catalog/tree/tree_spec.h"

typedef struct Leftovers Leftovers;

/* At first they are all that the tree has, but for its top. Borrows both. */
Leftovers *leftovers_new(const Draft *draft, const TreeSpec *shape);
void leftovers_free(Leftovers *leftovers);

/* These two take an entry of the tree that is live in the catalog. */
bool leftovers_have(const Leftovers *leftovers, int64_t entry);
void leftovers_put_back(Leftovers *leftovers, int64_t entry);

bool leftovers_remove(const Leftovers *leftovers, GError **error);
