#include "catalog/tree/leftovers.h"

#include "catalog/tree/entries.h"

#define WORD_BITS (sizeof(size_t) * CHAR_BIT)

struct Leftovers {
    Catalog *catalog;
    int64_t top, last;
    GHashTable *put_back; /* a bit for each entry, by the number of its word */
};

Leftovers *leftovers_new(const Draft *draft, const TreeSpec *shape)
{
    Leftovers made = {draft->catalog, shape->top, draft->last_entry, g_hash_table_new(NULL, NULL)};
    return g_memdup2(&made, sizeof made);
}

void leftovers_free(Leftovers *leftovers)
{
    g_hash_table_unref(leftovers->put_back);
    g_free(leftovers);
}

static void *key_of(int64_t entry)
{
    return GSIZE_TO_POINTER((uint64_t)entry / WORD_BITS);
}

static size_t bit_of(int64_t entry)
{
    return (size_t)1 << (uint64_t)entry % WORD_BITS;
}

static size_t word_of(const Leftovers *leftovers, int64_t entry)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(leftovers->put_back, key_of(entry)));
}

bool leftovers_have(const Leftovers *leftovers, int64_t entry)
{
    return entry != leftovers->top && entry <= leftovers->last &&
           !(word_of(leftovers, entry) & bit_of(entry));
}

void leftovers_put_back(Leftovers *leftovers, int64_t entry)
{
    g_hash_table_insert(leftovers->put_back, key_of(entry),
                        GSIZE_TO_POINTER(word_of(leftovers, entry) | bit_of(entry)));
}

bool leftovers_remove(const Leftovers *leftovers, GError **error)
{
    Catalog *catalog = leftovers->catalog;
    if (leftovers->last == leftovers->top)
        return true;
    g_auto(Query) live = entries_query_live(catalog, leftovers->top);
    while (query_next(&live))
        if (leftovers_have(leftovers, query_int(&live, 0)) &&
            !entries_remove(catalog, query_int(&live, 0), error))
            return false;
    return query_ok(&live, error) && entries_prune(catalog, 0, error);
}
