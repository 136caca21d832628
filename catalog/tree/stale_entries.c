/* Keeps one bit for each entry that has been put back. */
#include "catalog/tree/stale_entries.h"

#include "catalog/tree/entries.h"

#define WORD_BITS (sizeof(size_t) * CHAR_BIT)

struct StaleEntries {
    Catalog *catalog;
    int64_t top, last;
    GHashTable *put_back; /* a bit for each entry, by the number of its word */
};

StaleEntries *stale_entries_new(const Draft *draft, const TreeSpec *spec)
{
    StaleEntries made = {draft->catalog, spec->top, draft->last_entry,
                         g_hash_table_new(NULL, NULL)};
    return g_memdup2(&made, sizeof made);
}

void stale_entries_free(StaleEntries *stale)
{
    g_hash_table_unref(stale->put_back);
    g_free(stale);
}

static void *key_of(int64_t entry)
{
    return GSIZE_TO_POINTER((uint64_t)entry / WORD_BITS);
}

static size_t bit_of(int64_t entry)
{
    return (size_t)1 << (uint64_t)entry % WORD_BITS;
}

static size_t word_of(const StaleEntries *stale, int64_t entry)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(stale->put_back, key_of(entry)));
}

bool stale_entries_have(const StaleEntries *stale, int64_t entry)
{
    return entry != stale->top && entry <= stale->last && !(word_of(stale, entry) & bit_of(entry));
}

void stale_entries_put_back(StaleEntries *stale, int64_t entry)
{
    g_hash_table_insert(stale->put_back, key_of(entry),
                        GSIZE_TO_POINTER(word_of(stale, entry) | bit_of(entry)));
}

bool stale_entries_remove(const StaleEntries *stale, GError **error)
{
    Catalog *catalog = stale->catalog;
    if (stale->last == stale->top)
        return true;
    g_auto(Query) live = entries_query_live(catalog, stale->top);
    while (query_next(&live))
        if (stale_entries_have(stale, query_int(&live, 0)) &&
            !entries_remove(catalog, query_int(&live, 0), error))
            return false;
    return query_ok(&live, error) && entries_prune(catalog, 0, error);
}
