/* operand.h - what an SQL value stands for where a blob is expected: an SQL BLOB is bytes, and TEXT
 * must be a handle; see handle_tag.h. A handle names a stored blob, or is a temporary one for a
 * value that is not stored yet. Threads: as the Catalog. */
#pragma once

#include "catalog/db/blob.h"
#include "catalog/provenance/blob_views.h"

typedef enum {
    OPERAND_NULL,
    OPERAND_BYTES,
    OPERAND_FILE, /* readfile(): the descriptor says where to copy the bytes from */
    OPERAND_REFERENCE,
    OPERAND_VIEW,
    OPERAND_STORED,
} OperandKind;

typedef struct {
    OperandKind kind;
    bool has_value; /* a view's target may have none */
    Blob blob;      /* only a stored one has an id */
    char *ext;      /* may be NULL */
    ViewTarget target;
} Operand;

void operand_clear(Operand *operand);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Operand, operand_clear)

/* NULL unless the value is text, and so may be a handle. */
static inline const char *operand_text(sqlite3_value *value)
{
    return sqlite3_value_type(value) == SQLITE_TEXT ? (const char *)sqlite3_value_text(value)
                                                    : NULL;
}

bool operand_from_sql(Catalog *catalog, sqlite3_value *value, Operand *operand, GError **error);
bool operand_from_handle(Catalog *catalog, const char *handle, Operand *operand, GError **error);

/* Looks up what only writers need of a stored blob: its extension, and as `target` its own place.
 * That of a view is the place that it follows, and its kind becomes OPERAND_VIEW. */
bool operand_complete(Catalog *catalog, Operand *operand, GError **error);

/* Takes over the operand, and returns a temporary handle that stands for it until
 * operand_forget_handles(). */
char *operand_to_handle(Catalog *catalog, Operand *operand);
void operand_forget_handles(Catalog *catalog);

/* From now on a handle needs no tag. This is for other programs, which read the stored views. */
void operand_accept_stored_handles(Catalog *catalog);
