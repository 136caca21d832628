/* operand.h - what an SQL value stands for where a blob is expected: an SQL BLOB is bytes, and TEXT
 * is a handle. A handle names a stored blob, or is on loan for a value that is not stored yet.
 * A loan is only a number, so no text of a user's can name a file or URL. Threads: as the Catalog.
 */
#pragma once

#include "catalog/db/blob.h"
#include "catalog/provenance/blob_views.h"

typedef enum {
    FROM_NULL,
    FROM_BYTES,
    FROM_FILE, /* readfile(): the descriptor says where to copy the bytes from */
    FROM_REFERENCE,
    FROM_VIEW,
    FROM_STORED,
} Origin;

typedef struct {
    Origin origin;
    bool has_value; /* a view's target may have none */
    Blob blob;      /* only a stored one has an id */
    char *ext;      /* may be NULL */
    ViewTarget target;
} Operand;

void operand_clear(Operand *operand);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Operand, operand_clear)

/* An empty array of Operand that clears its elements. */
GArray *operand_array_new(void);

bool operand_from_sql(Catalog *catalog, sqlite3_value *value, Operand *operand, GError **error);
bool operand_from_handle(Catalog *catalog, const char *handle, Operand *operand, GError **error);

/* Looks up what only writers need of a stored blob: its extension, and as `target` its own place.
 * That of a view is the place that it follows, and its origin becomes FROM_VIEW. */
bool operand_complete(Catalog *catalog, Operand *operand, GError **error);

/* Takes over the operand, and returns a handle that stands for it until operand_end_loans(). */
char *operand_lend(Catalog *catalog, Operand *operand);
void operand_end_loans(Catalog *catalog);

bool operand_is_lent(Catalog *catalog, const char *text);
