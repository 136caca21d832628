/* ledger.h - which objects were made for presigned URLs, and until when each is needed. It holds no
 * URL. It is a file apart from the catalog, so that a query can share a blob while a writer works.
 *
 * An object lies at ROOT/shared/BATCH/NAME, where BATCH is random. gc retires its entry before it
 * deletes it, and a URL is given out only once its expiry is in an entry that is not retired. The
 * next entry has another BATCH, so no deletion, however late, can hit an object that is in use.
 * Threads: one at a time. */
#pragma once

#include "catalog/db/catalog.h"

typedef struct Ledger Ledger;

/* Beside the catalog or, for a replica and where that cannot be written, in the cache directory. */
char *ledger_path(Catalog *catalog, const char *cache_directory);

/* Creates a missing one. */
Ledger *ledger_open(const char *path, GError **error);

void ledger_close(Ledger *ledger);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Ledger, ledger_close)

#define LEDGER_BATCH_LENGTH 16

typedef struct {
    const char *root, *name, *type;

    /* Set by ledger_reserve(). */
    char batch[LEDGER_BATCH_LENGTH + 1];
    bool is_new; /* so there is no object yet */

    int64_t expires; /* for ledger_confirm(), as from g_get_real_time(); 0: no URL was signed */
    bool is_kept;    /* set by that: the URL may be given out */
} LedgerEntry;

char *ledger_entry_uri(const LedgerEntry *entry);

/* Both take an array of LedgerEntry *, and make one durable change. */
bool ledger_reserve(Ledger *ledger, const GPtrArray *entries, GError **error);
bool ledger_confirm(Ledger *ledger, const GPtrArray *entries, GError **error);

/* Retires the entries whose URLs have all expired. Returns the URIs of all that are retired, to be
 * deleted before ledger_forget() drops those entries. */
GPtrArray *ledger_retire(Ledger *ledger, GError **error);
bool ledger_forget(Ledger *ledger, GError **error);
