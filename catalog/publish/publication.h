/* publication.h - what a catalog records of its publications: their commits, and the objects that
 * they need. Threads: as the Catalog. */
#pragma once

#include "catalog/db/draft.h"
#include "catalog/db/hold.h"

/* Names the connection's commit in a way that no other catalog's history does. */
char *publication_mark(Catalog *catalog, GError **error);

/* Whether the commit of that mark, which may be any text or NULL, is one of this catalog's. */
bool publication_has_mark(Catalog *catalog, const char *mark, bool *has, GError **error);

/* While a publisher holds this, gc leaves the catalog at `path` and its publications alone. */
Hold *publication_hold(const char *path);
bool publication_is_under_way(const char *path);

/* The commits (int64_t) that will have been published at `publication` once the connection's is.
 * `present` is the mark of the earlier commit that lies there, or NULL. `with_history` adds all
 * that are retained. */
GArray *publication_list_commits(Catalog *catalog, const char *publication, const char *present,
                                 bool with_history, GError **error);

bool publication_note_commits(Draft *draft, const char *publication, const GArray *commits,
                              GError **error);

/* Whether `object` has the ETag that was recorded when a publication last needed it. */
bool publication_knows(Catalog *catalog, const char *publication, const Object *object, bool *knows,
                       GError **error);

/* Records that a publication needs some objects, as of the draft's time. `needs` maps their URIs to
 * their ETags, or to NULL where those are not known yet. */
bool publication_note_needs(Draft *draft, const char *publication, GHashTable *needs,
                            GError **error);

/* Records that it no longer needs those that were last noted before `time`. */
bool publication_drop_needs(Draft *draft, const char *publication, int64_t time, GError **error);

typedef struct {
    char *uri;
    char *sample; /* an object that it needs, if possible a pack in a table's storage */
} Publication;

/* An array of Publication that clears its elements. */
GArray *publication_list(Catalog *catalog, GError **error);

/* Forgets the needs that were dropped by `time`, and returns their URIs. */
GPtrArray *publication_take_dropped(Draft *draft, const char *publication, int64_t time,
                                    GError **error);
