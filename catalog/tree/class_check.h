/* class_check.h - finds the splits of a tree that lack a class. Loaders such as ImageFolder number
 * the class directories that they find, so there a number would mean another class than in the
 * other splits. Threads: as the Catalog. */
#pragma once

#include "catalog/db/catalog.h"

/* Tells the user of them, through g_message(). `tree` names a table or folder, or is NULL for all.
 * Its first template is the one that counts. */
bool class_check_report(Catalog *catalog, const char *tree, GError **error);
