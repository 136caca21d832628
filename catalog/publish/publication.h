/* publication.h - the publisher's side of a catalog that others read by URI: the copy that is
 * uploaded, and the record of what each publication needs. Threads: as the Catalog. */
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

/* Copies the retained commits to a new file at `path`, and opens that for the three calls below.
 * Its objects still lie where the source's do. */
Catalog *publication_begin(Catalog *source, const char *path, GError **error);

typedef bool (*NeedVisit)(void *data, int64_t id, Object *object, GError **error);

/* Visits each pack that a blob lies in, and each other local file that a live one does.
 * ERROR_UNSUPPORTED: there are values that only this machine can read. */
bool publication_each_need(Catalog *copy, NeedVisit visit, void *data, GError **error);

/* Says that an object's bytes are in `uploaded`, whose `name` is relative to the publication. */
bool publication_move(Catalog *copy, int64_t id, const char *name, const Object *uploaded,
                      GError **error);

/* `uri` is where it will be published. */
bool publication_finish(Catalog *copy, const char *uri, GError **error);

/* The rest works on the source. This records that a publication is about to need these URIs, and
 * goes by the draft's time. */
bool publication_note_needs(Draft *draft, const char *publication, const GPtrArray *uris,
                            GError **error);

/* Records that it no longer needs those that were last noted before `time`. */
bool publication_drop_needs(Draft *draft, const char *publication, int64_t time, GError **error);

typedef struct {
    char *uri;
    char *witness; /* an object that it needs, if possible a pack in a table's storage */
} Publication;

/* An array of Publication that clears its elements. */
GArray *publication_list(Catalog *catalog, GError **error);

/* Forgets the needs that were dropped by `time`, and returns their URIs. */
GPtrArray *publication_take_dropped(Draft *draft, const char *publication, int64_t time,
                                    GError **error);
