#include "store/uri/pattern.h"

#include "base/error.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <locale.h>
#include <string.h>

#define MAX_SEGMENTS 62
#define MAX_BRACES 64

/* Bit i is set if the path so far has matched the first i segments. Following all of these at
 * once keeps the time linear, however many "**" there are. */
typedef uint64_t States;

struct Glob {
    GStrv segments;
    unsigned count;
    States any_depth; /* the segments that are "**" */
    char *stem;
    locale_t utf8; /* for "?" and "[]", which take a character rather than a byte; or NULL */
};

/* The brace that closes the one at `open`, or NULL. `commas` gets the commas between them. */
static const char *find_close(const char *open, GPtrArray *commas)
{
    unsigned depth = 0;
    for (const char *at = open; *at; at++) {
        depth += *at == '{';
        if (*at == ',' && depth == 1)
            g_ptr_array_add(commas, (char *)at);
        if (*at == '}' && --depth == 0)
            return at;
    }
    return NULL;
}

static void add_range(const char *open, const char *close, GPtrArray *choices)
{
    g_autofree char *text = g_strndup(open + 1, close - open - 1);
    g_auto(GStrv) ends = g_strsplit(text, "..", 2);
    uint64_t first;
    uint64_t last;
    if (g_strv_length(ends) != 2 ||
        !g_ascii_string_to_unsigned(ends[0], 10, 0, UINT64_MAX, &first, NULL) ||
        !g_ascii_string_to_unsigned(ends[1], 10, 0, UINT64_MAX, &last, NULL))
        return;

    bool padded = (ends[0][0] == '0' && ends[0][1]) || (ends[1][0] == '0' && ends[1][1]);
    int width = padded ? (int)MAX(strlen(ends[0]), strlen(ends[1])) : 0;
    uint64_t steps = MIN(MAX(first, last) - MIN(first, last), MAX_EXPANSIONS);
    for (uint64_t i = 0; i <= steps; i++)
        g_ptr_array_add(choices,
                        g_strdup_printf("%0*" PRIu64, width, first < last ? first + i : first - i));
}

/* The alternatives that the braces at `open` stand for. There are none if they are plain text. */
static GPtrArray *choices_at(const char *open, const char **close)
{
    GPtrArray *choices = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) ends = g_ptr_array_new();
    *close = find_close(open, ends);
    if (!*close)
        return choices;
    if (ends->len == 0) {
        add_range(open, *close, choices);
        return choices;
    }
    g_ptr_array_add(ends, (char *)*close);
    for (unsigned i = 0; i < ends->len; i++) {
        const char *start = (const char *)(i > 0 ? ends->pdata[i - 1] : open) + 1;
        g_ptr_array_add(choices, g_strndup(start, (const char *)ends->pdata[i] - start));
    }
    return choices;
}

/* Adds the expansions of `pattern`, which it frees, to `texts`. It stops past MAX_EXPANSIONS. */
static void expand(char *pattern, GPtrArray *texts)
{
    for (const char *open = pattern; (open = strchr(open, '{')); open++) {
        const char *close;
        g_autoptr(GPtrArray) choices = choices_at(open, &close);
        if (choices->len == 0)
            continue;
        g_autofree char *head = g_strndup(pattern, open - pattern);
        for (unsigned i = 0; i < choices->len && texts->len <= MAX_EXPANSIONS; i++)
            expand(g_strconcat(head, choices->pdata[i], close + 1, NULL), texts);
        g_free(pattern);
        return;
    }
    g_ptr_array_add(texts, pattern);
}

GPtrArray *braces_expand(const char *pattern, GError **error)
{
    unsigned braces = 0;
    for (const char *at = pattern; *at; at++)
        braces += *at == '{';
    if (braces > MAX_BRACES) {
        fail(error, ERROR_UNSUPPORTED, "a pattern may have at most %d braces", MAX_BRACES);
        return NULL;
    }
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    expand(g_strdup(pattern), texts);
    if (texts->len > MAX_EXPANSIONS) {
        fail(error, ERROR_UNSUPPORTED, "braces may stand for at most %d names", MAX_EXPANSIONS);
        return NULL;
    }
    return g_steal_pointer(&texts);
}

Glob *glob_new(const char *pattern, GError **error)
{
    g_autoptr(Glob) glob = g_new0(Glob, 1);
    glob->segments = g_strsplit(pattern, "/", -1);
    glob->count = g_strv_length(glob->segments);
    glob->stem = g_strndup(pattern, strcspn(pattern, GLOB_CHARACTERS));
    if (strpbrk(pattern, "?["))
        glob->utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    if (glob->count > MAX_SEGMENTS) {
        fail(error, ERROR_UNSUPPORTED, "a glob may be at most %d directories deep", MAX_SEGMENTS);
        return NULL;
    }
    for (unsigned i = 0; i < glob->count; i++)
        glob->any_depth |= (States)g_str_equal(glob->segments[i], "**") << i;
    return g_steal_pointer(&glob);
}

void glob_free(Glob *glob)
{
    g_strfreev(glob->segments);
    g_free(glob->stem);
    g_clear_pointer(&glob->utf8, freelocale);
    g_free(glob);
}

static States step(const Glob *glob, States states, const char *name)
{
    States next = 0;
    for (unsigned i = 0; i < glob->count; i++) {
        States here = states & (States)1 << i;
        States stays = here & glob->any_depth;
        states |= stays << 1; /* "**" may also match nothing */
        if (here && fnmatch(glob->segments[i], name, FNM_PERIOD | FNM_NOESCAPE) == 0)
            next |= here << 1 | stays;
    }
    return next;
}

static States follow(const Glob *glob, const char *path)
{
    g_autofree char *copy = g_strdup(path);
    States states = 1;
    locale_t usual = uselocale(glob->utf8);
    for (char *rest = copy; rest && states;)
        states = step(glob, states, strsep(&rest, "/"));
    uselocale(usual);
    return states;
}

bool glob_matches(const Glob *glob, const char *path)
{
    return follow(glob, path) >> glob->count;
}

bool glob_enters(const Glob *glob, const char *path)
{
    return follow(glob, path) & ~((States)1 << glob->count);
}

const char *glob_stem(const Glob *glob)
{
    return glob->stem;
}

bool glob_is_deep(const Glob *glob)
{
    return glob->count > 1 || glob->any_depth;
}
