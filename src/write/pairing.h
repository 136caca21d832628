/* pairing.h - decides which of the rows that changed objects have now are provably the rows that
 * the table had from them. It works in temporary tables, for one table at a time.
 * Threads: one at a time. */
#pragma once

#include "catalog/db/query.h"

/* The ids of the rows of table ?2 that a BLOB_VIEW follows. */
#define VIEWED_ROWS                                                 \
    "SELECT target_row FROM rowfs_views WHERE removed IS NULL AND " \
    "target_col IN (SELECT id FROM rowfs_columns WHERE tab = ?2)"

/* What SQL has done to a row. */
typedef enum {
    ROW_UNTOUCHED,
    ROW_VIEWED,    /* is only the target of a BLOB_VIEW */
    ROW_ANNOTATED, /* has values only in columns that SQL added */
    ROW_EDITED,
    ROW_DELETED,
    ROW_ABSENT, /* was deleted, and an earlier refresh found it gone from the source */
} RowState;

typedef struct {
    int64_t id;
    int64_t version; /* 0 for a deleted row */
    int64_t first_input;
    RowState state;
} OldRow;

/* How a source describes a row. */
typedef struct {
    int64_t identity; /* a hash of its key, path or stable id; else its position */
    uint64_t content; /* the sum of its cells' digests */
    uint64_t sizes;   /* the same for its blobs alone */
} RowTraits;

typedef struct {
    int64_t number;      /* counts the rows in the order in which they are put */
    int64_t object;      /* counts their objects, from 1 */
    int64_t first_input; /* the input that read that object's first version; 0 if it is new */
    uint64_t uri;        /* a hash of that object's URI; 0 where keys are unique across objects */
    bool is_named;       /* its identity is more than a position */
    bool is_path;        /* that is a path, which changes when a file is renamed */
    bool is_wanted;      /* it meets --where */
} NewRow;

/* Forgets the rows that were added before. */
bool pairing_begin(Catalog *catalog, GError **error);

bool pairing_add_old(Catalog *catalog, const OldRow *row, RowTraits traits, GError **error);
bool pairing_add_new(Catalog *catalog, const NewRow *row, RowTraits traits, GError **error);

/* Makes the pairs, once all those rows have been added. */
bool pairing_run(Catalog *catalog, int64_t table, GError **error);

/* Then the same for the absent rows and the new rows that are left. `uri` is as in a NewRow. */
bool pairing_add_absent(Catalog *catalog, const OldRow *row, RowTraits traits, uint64_t uri,
                        GError **error);
bool pairing_run_absent(Catalog *catalog, GError **error);

/* Whether a new row that meets --where has no pair. */
bool pairing_has_arrivals(Catalog *catalog, int64_t *has, GError **error);

/* The old row of a new one. Its id is -1 if there is none. */
bool pairing_find(Catalog *catalog, int64_t number, OldRow *row, GError **error);

/* The old rows that SQL has touched and that have no pair, by id. */
Query pairing_query_unpaired(Catalog *catalog);

typedef enum {
    FATE_ROW_GONE,    /* no new row could be it */
    FATE_OBJECT_GONE, /* nor has any other row of its object been found */
    FATE_UNKNOWN,
} Fate;

/* Reads that query's row. */
OldRow pairing_read_unpaired(const Query *query, Fate *fate);

/* Takes the rows that have a pair, or that SQL has touched, out of rowfs_retired. */
bool pairing_claim_retired(Catalog *catalog, int64_t table, GError **error);
