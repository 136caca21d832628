#include "cli/suggest.h"

#include <glib.h>

#define MAX_EDITS 2

/* Counts the insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
 * Returns `limit` + 1 if it takes more than `limit`. */
static size_t count_edits(const char *a, const char *b, size_t limit)
{
    for (; *a && *a == *b; a++)
        b++;
    if (!*a || !*b)
        return MIN(strlen(a) + strlen(b), limit + 1);
    if (limit == 0)
        return 1;

    size_t removed = count_edits(a + 1, b, limit - 1);
    size_t inserted = count_edits(a, b + 1, limit - 1);
    size_t changed = a[0] == b[1] && a[1] == b[0] ? count_edits(a + 2, b + 2, limit - 1) : limit;
    size_t replaced = count_edits(a + 1, b + 1, limit - 1);
    return 1 + MIN(MIN(removed, inserted), MIN(changed, replaced));
}

void suggestion_consider(Suggestion *suggestion, const char *word)
{
    /* Two edits would turn any short word into any other. */
    size_t limit = MIN(MAX_EDITS, strlen(suggestion->typed) / 3);
    size_t distance = count_edits(suggestion->typed, word, limit);
    bool is_start = limit > 0 && g_str_has_prefix(word, suggestion->typed);
    if ((distance <= limit || is_start) &&
        (!suggestion->best || distance <= suggestion->distance)) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}
