#include "import/scan/source_options.h"

#include "base/error.h"
#include "base/json.h"

typedef struct {
    const char *key; /* in the JSON */
    enum {
        OPTION_TEXT,
        OPTION_LIST,
        OPTION_FLAG
    } type;
    size_t offset;
} Option;

static const Option OPTIONS[] = {
    {"from", OPTION_TEXT, offsetof(SourceOptions, format)},
    {"table", OPTION_TEXT, offsetof(SourceOptions, table)},
    {"as_of", OPTION_TEXT, offsetof(SourceOptions, as_of)},
    {"config", OPTION_TEXT, offsetof(SourceOptions, config)},
    {"split", OPTION_TEXT, offsetof(SourceOptions, split)},
    {"blobs", OPTION_LIST, offsetof(SourceOptions, blobs)},
    {"key", OPTION_TEXT, offsetof(SourceOptions, key)},
    {"where", OPTION_TEXT, offsetof(SourceOptions, where)},
    {"paths", OPTION_LIST, offsetof(SourceOptions, paths)},
    {"ext", OPTION_TEXT, offsetof(SourceOptions, ext)},
    {"copy", OPTION_FLAG, offsetof(SourceOptions, copy)},
    {"from_given", OPTION_FLAG, offsetof(SourceOptions, is_format_given)},
    {"split_rules", OPTION_LIST, offsetof(SourceOptions, split_rules)},
    {},
};

#define TEXT(options, option) G_STRUCT_MEMBER(char *, options, (option)->offset)
#define LIST(options, option) G_STRUCT_MEMBER(GStrv, options, (option)->offset)
#define FLAG(options, option) G_STRUCT_MEMBER(gboolean, options, (option)->offset)

SourceOptions source_options_copy(const SourceOptions *options)
{
    SourceOptions copy = *options;
    for (const Option *option = OPTIONS; option->key; option++) {
        if (option->type == OPTION_TEXT)
            TEXT(&copy, option) = g_strdup(TEXT(options, option));
        else if (option->type == OPTION_LIST)
            LIST(&copy, option) = g_strdupv(LIST(options, option));
    }
    return copy;
}

void source_options_clear(SourceOptions *options)
{
    for (const Option *option = OPTIONS; option->key; option++) {
        if (option->type == OPTION_TEXT)
            g_free(TEXT(options, option));
        else if (option->type == OPTION_LIST)
            g_strfreev(LIST(options, option));
    }
    *options = (SourceOptions){};
}

static bool is_given(const SourceOptions *options, const Option *option)
{
    if (option->type == OPTION_FLAG)
        return FLAG(options, option);
    return option->type == OPTION_TEXT ? TEXT(options, option) != NULL
                                       : LIST(options, option) != NULL;
}

bool source_options_are_empty(const SourceOptions *options)
{
    for (const Option *option = OPTIONS; option->key; option++)
        if (is_given(options, option))
            return false;
    return true;
}

static json_t *option_to_json(const SourceOptions *options, const Option *option)
{
    if (option->type != OPTION_LIST)
        return option->type == OPTION_FLAG ? json_true() : json_string(TEXT(options, option));
    json_t *array = json_array();
    for (GStrv text = LIST(options, option); *text; text++)
        json_array_append_new(array, json_string_nocheck(*text));
    return array;
}

char *source_options_to_json(const SourceOptions *options, GError **error)
{
    g_autoptr(json_t) json = json_object();
    bool is_valid = true;
    for (const Option *option = OPTIONS; option->key; option++)
        if (is_given(options, option))
            is_valid &= !json_object_set_new(json, option->key, option_to_json(options, option));
    char *text = is_valid ? json_dumps(json, JSON_COMPACT) : NULL;
    if (!text)
        fail(error, ERROR_USAGE, "source options must be UTF-8");
    return text;
}

static bool option_from_json(SourceOptions *options, const Option *option, const json_t *json)
{
    if (option->type == OPTION_FLAG) {
        FLAG(options, option) = json_is_true(json);
        return json_is_boolean(json);
    }
    if (option->type == OPTION_TEXT)
        return (TEXT(options, option) = g_strdup(json_string_value(json))) != NULL;
    GStrv list = LIST(options, option) = g_new0(char *, json_array_size(json) + 1);
    for (size_t i = 0; i < json_array_size(json); i++)
        if (!(list[i] = g_strdup(json_string_value(json_array_get(json, i)))))
            return false;
    return json_is_array(json);
}

bool source_options_from_json(const char *text, SourceOptions *options)
{
    g_autoptr(json_t) json = json_loads(text, 0, NULL);
    *options = (SourceOptions){};
    for (const Option *option = OPTIONS; option->key; option++) {
        const json_t *value = json_object_get(json, option->key);
        if (value && !option_from_json(options, option, value))
            return false;
    }
    return json_is_object(json);
}

static bool same_strings(char **a, char **b)
{
    return a && b ? g_strv_equal((const char *const *)a, (const char *const *)b) : a == b;
}

/* No object is in two splits, so each keeps its split for as long as the card only gains rules. */
static bool keeps_splits(char **old, char **new)
{
    if (!old || !new)
        return old == new;
    g_autoptr(GHashTable) rules = g_hash_table_new(g_str_hash, g_str_equal);
    for (; *new; new++)
        g_hash_table_add(rules, *new);
    while (*old && g_hash_table_contains(rules, *old))
        old++;
    return !*old;
}

bool source_options_select_alike(const SourceOptions *a, const SourceOptions *b)
{
    return g_strcmp0(a->config, b->config) == 0 && g_strcmp0(a->split, b->split) == 0;
}

bool source_options_cover(const SourceOptions *old, const SourceOptions *new)
{
    return g_strcmp0(old->format, new->format) == 0 && g_strcmp0(old->table, new->table) == 0 &&
           g_strcmp0(old->where, new->where) == 0 && same_strings(old->blobs, new->blobs) &&
           (old->copy || !new->copy) && keeps_splits(old->split_rules, new->split_rules);
}
