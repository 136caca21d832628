#include "import/card/config_files.h"

#include "base/error.h"
#include "import/scan/splits.h"
#include "store/uri/pattern.h"
#include "store/uri/uri.h"

#define DIGITS "[0-9][0-9][0-9][0-9][0-9]"
#define NUMBERED_SHARD "data/%s-" DIGITS "-of-" DIGITS "*.*"
#define GAP "[-._ 0-9]"

/* The two ways in which a word can name a file's split: what comes before it, and what after. */
static const char *const IN_DIRECTORY[][2] = {
    {"**/", "/**"}, {"**/", GAP "*/**"}, {"**/*" GAP, "/**"}, {"**/*" GAP, GAP "*/**"}, {}};
static const char *const IN_FILE_NAME[][2] = {{"**/", GAP "*"}, {"**/*" GAP, GAP "*"}, {}};

/* These, and files with no extension, are data only for a pattern that spells out their name. */
static const char *const IGNORED_FILES[] = {
    "README.md",         "config.json", "dataset_info.json", "dataset_infos.json", "dummy_data.zip",
    "dataset_dict.json", NULL,
};

Config *config_choose(const GPtrArray *configs, const char *name, GError **error)
{
    Config *chosen = NULL;
    bool is_unique = true;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < configs->len; i++) {
        Config *config = configs->pdata[i];
        g_ptr_array_add(names, config->name);
        if (name ? g_str_equal(config->name, name) : config->is_default || configs->len == 1) {
            is_unique &= !chosen || g_str_equal(chosen->name, config->name);
            chosen = config;
        }
    }
    if (chosen && is_unique)
        return chosen;
    g_autofree char *choices = join_choices(names);
    if (name)
        fail(error, ERROR_USAGE, "has no config %s; --config takes one of %s", name, choices);
    else
        fail(error, ERROR_USAGE,
             "has several configs, and %s is the default; --config takes one of %s",
             chosen ? "more than one" : "none", choices);
    return NULL;
}

/* The pattern as one that starts at the top of the data set, or NULL if it leads out of that. */
static char *whole_pattern(const Config *config, const char *pattern)
{
    g_autofree char *joined =
        g_build_filename(".", config->directory ? config->directory : "", pattern, NULL);
    if (path_climbs(joined) || pattern[0] == '/' || uri_scheme_length(pattern) > 0)
        return NULL;
    g_autofree char *absolute = g_canonicalize_filename(joined, "/");
    return g_strdup(absolute + 1);
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Counts those such as __MACOSX and __pycache__. */
static size_t count_special_directories(const char *path)
{
    size_t count = 0;
    for (const char *slash; (slash = strchr(path, '/')); path = slash + 1)
        count += g_str_has_prefix(path, "__");
    return count;
}

static bool is_ignored(const char *name, const char *pattern)
{
    const char *base = base_name(name);
    bool is_no_data = g_strv_contains(IGNORED_FILES, base) || !strchr(base, '.');
    return (is_no_data && !g_str_equal(base, base_name(pattern))) ||
           count_special_directories(name) != count_special_directories(pattern);
}

/* A directory's names are sorted. So a card that names each of its files takes no quadratic time.
 */
static size_t first_name_from(const GPtrArray *names, const char *stem)
{
    size_t low = 0;
    for (size_t high = names->len; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (strcmp(names->pdata[middle], stem) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The indexes (of size_t) of the listed files that a pattern of the config matches. */
static GArray *find_matches(const Config *config, const char *pattern, const Listing *listing)
{
    GArray *matches = g_array_new(false, false, sizeof(size_t));
    g_autofree char *whole = whole_pattern(config, pattern);
    g_autoptr(Glob) glob = whole ? glob_new(whole, NULL) : NULL;
    if (!glob)
        return matches;
    const GPtrArray *names = listing->names;
    for (size_t i = first_name_from(names, glob_stem(glob));
         i < names->len && g_str_has_prefix(names->pdata[i], glob_stem(glob)); i++)
        if (glob_matches(glob, names->pdata[i]) && !is_ignored(names->pdata[i], whole))
            g_array_append_val(matches, i);
    return matches;
}

static void infer_from_numbered_shards(Config *config, const Listing *listing)
{
    g_autofree char *any = g_strdup_printf(NUMBERED_SHARD, "*");
    g_autoptr(GArray) matches = find_matches(config, any, listing);
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < matches->len; i++) {
        const Object *object = listing->objects->pdata[g_array_index(matches, size_t, i)];
        char *split = split_of_numbered_shard(object->uri);
        if (split && g_hash_table_add(seen, split)) {
            g_autofree char *pattern = g_strdup_printf(NUMBERED_SHARD, split);
            config_add_rule(config, split, pattern);
        }
    }
}

static void infer_from_words(Config *config, const Listing *listing, const char *const forms[][2])
{
    SplitWordSet seen = 0;
    for (const SplitWord *word = SPLIT_WORDS; word->word; word++) {
        for (size_t i = 0; forms[i][0]; i++) {
            g_autofree char *pattern = g_strconcat(forms[i][0], word->word, forms[i][1], NULL);
            g_autoptr(GArray) matches = find_matches(config, pattern, listing);
            if (matches->len > 0) {
                seen |= split_word_bit(word);
                config_add_rule(config, split_of_word(word, seen), pattern);
            }
        }
    }
}

void config_infer_rules(Config *config, const Listing *listing)
{
    if (config->rules->len == 0)
        infer_from_numbered_shards(config, listing);
    if (config->rules->len == 0)
        infer_from_words(config, listing, IN_DIRECTORY);
    if (config->rules->len == 0)
        infer_from_words(config, listing, IN_FILE_NAME);
    if (config->rules->len == 0)
        config_add_rule(config, "train", "**");
}

static bool apply_rule(const Config *config, const SplitRule *rule, const Listing *listing,
                       GHashTable *splits, GError **error)
{
    g_autofree char *whole = whole_pattern(config, rule->pattern);
    if (!whole)
        return fail(error, ERROR_UNSUPPORTED,
                    "config %s names files outside the data set; give those as the source",
                    config->name);
    g_autoptr(GArray) matches = find_matches(config, rule->pattern, listing);
    if (matches->len == 0 && !strpbrk(whole, GLOB_CHARACTERS))
        return fail(
            error, ERROR_INVALID,
            "lacks %s, which its card names in split %s; --split NAME reads one other split", whole,
            rule->split);

    for (size_t i = 0; i < matches->len; i++) {
        size_t at = g_array_index(matches, size_t, i);
        const char *uri = ((const Object *)listing->objects->pdata[at])->uri;
        const char *other = g_hash_table_lookup(splits, uri);
        if (other && !g_str_equal(other, rule->split))
            return fail(error, ERROR_USAGE,
                        "%s is in the splits %s and %s; choose one with --split",
                        (const char *)listing->names->pdata[at], other, rule->split);
        g_hash_table_insert(splits, g_strdup(uri), g_strdup(rule->split));
    }
    return true;
}

bool config_find_files(const Config *config, const char *only, const Listing *listing,
                       GHashTable *splits, GError **error)
{
    bool has_split = false;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (size_t i = 0; i < config->rules->len; i++) {
        const SplitRule *rule = config->rules->pdata[i];
        g_ptr_array_add(names, rule->split);
        if (only && !g_str_equal(only, rule->split))
            continue;
        has_split = true;
        if (!apply_rule(config, rule, listing, splits, error))
            return false;
    }
    if (!has_split)
        return fail_no_split(only, names, error);
    return g_hash_table_size(splits) > 0 ||
           fail(error, ERROR_INVALID, "has none of the files that its card names for config %s%s%s",
                config->name, only ? ", split " : "", only ? only : "");
}

GStrv config_describe_rules(const Config *config, const char *only)
{
    g_autoptr(GStrvBuilder) texts = g_strv_builder_new();
    for (size_t i = 0; i < config->rules->len; i++) {
        const SplitRule *rule = config->rules->pdata[i];
        g_autofree char *whole = whole_pattern(config, rule->pattern);
        g_autofree char *text = g_strconcat(rule->split, "=", whole, NULL);
        if (!only || g_str_equal(only, rule->split))
            g_strv_builder_add(texts, text);
    }
    return g_strv_builder_end(texts);
}
