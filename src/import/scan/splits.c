#include "import/scan/splits.h"

#include "base/error.h"

#define WORD_SEPARATORS "/-._ 0123456789"
#define MAX_CHOICES 200

const SplitWord SPLIT_WORDS[] = {
    {"train", "train", true},
    {"training", "train", false},
    {"validation", "validation", true},
    {"valid", "validation", true},
    {"val", "validation", true},
    {"dev", "validation", false},
    {"test", "test", true},
    {"testing", "test", false},
    {"eval", "test", false},
    {"evaluation", "test", false},
    {},
};

const char *split_of_word(const SplitWord *word, SplitWordSet seen)
{
    /* "training" and "testing" are only other spellings. */
    if (word->is_certain || g_str_has_prefix(word->word, word->split))
        return word->split;
    for (const SplitWord *other = SPLIT_WORDS; other < word; other++)
        if (seen & split_word_bit(other) && g_str_equal(other->split, word->split))
            return word->word;
    return word->split;
}

static const SplitWord *find_word(const char *text, size_t length)
{
    char first = g_ascii_tolower(text[0]);
    for (const SplitWord *word = SPLIT_WORDS; word->word; word++)
        if (word->word[0] == first && strlen(word->word) == length &&
            g_ascii_strncasecmp(text, word->word, length) == 0)
            return word;
    return NULL;
}

/* The first such word in the text before `end`, as in "train2017" or "imagenet-val-03". */
static const SplitWord *first_word_in(const char *text, const char *end)
{
    const SplitWord *word = NULL;
    for (size_t length; !word && text < end; text += length + 1) {
        length = strcspn(text, WORD_SEPARATORS);
        word = find_word(text, length);
    }
    return word;
}

/* Where the component starts that ends at `end`. */
static const char *component_start(const char *path, const char *end)
{
    const char *slash = memrchr(path, '/', end - path);
    return slash ? slash + 1 : path;
}

char *split_of_numbered_shard(const char *uri)
{
    const char *base = component_start(uri, strchr(uri, '\0'));
    const char *of = g_strrstr(base, "-of-");
    if (!of || of - base < 7 || !g_str_has_prefix(component_start(uri, base - 1), "data/"))
        return NULL;
    const char *digits = "0123456789";
    bool numbered = of[-6] == '-' && strspn(of - 5, digits) == 5 && strspn(of + 4, digits) == 5;
    return numbered ? g_strndup(base, of - 6 - base) : NULL;
}

/* Looks at the directory in which the listing's names start, as data/train for data/train/a.tar. */
static const SplitWord *word_of_fixed_directory(const char *uri, const char *name)
{
    const char *end = component_start(uri, strchr(uri, '\0')) - 1;
    for (const char *slash = name; (slash = strchr(slash, '/')) && end > uri; slash++)
        end = MAX(component_start(uri, end) - 1, uri);
    const char *start = component_start(uri, end);
    const SplitWord *word = find_word(start, end - start);
    return word && word->is_certain ? word : NULL;
}

const SplitWord *split_word_in_path(const char *uri, const char *name, bool is_loose_file)
{
    const char *end = strchr(name, '\0');
    const SplitWord *above = word_of_fixed_directory(uri, name);
    const SplitWord *own = first_word_in(name, is_loose_file ? component_start(name, end) : end);
    /* Below test/, a directory named train holds pictures of trains. */
    return above && (is_loose_file || !own) ? above : own;
}

char *join_choices(const GPtrArray *names)
{
    GString *list = g_string_new(NULL);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < names->len; i++)
        if (g_hash_table_add(seen, names->pdata[i]) && g_hash_table_size(seen) <= MAX_CHOICES)
            g_string_append_printf(list, "%s%s", i > 0 ? ", " : "", (const char *)names->pdata[i]);
    if (g_hash_table_size(seen) > MAX_CHOICES)
        g_string_append_printf(list, " and %u more", g_hash_table_size(seen) - MAX_CHOICES);
    return g_string_free(list, false);
}

bool fail_no_split(const char *split, const GPtrArray *names, GError **error)
{
    g_autofree char *choices = join_choices(names);
    return fail(error, ERROR_USAGE, "has no split %s; --split takes one of %s", split, choices);
}
