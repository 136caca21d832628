#include "import/card/card.h"

#include "base/error.h"
#include "base/units.h"

#include <yaml.h>

#define MAX_CARD_SIZE (16 * MIB)

/* Aliases let a short card repeat a long list many times, or merge a mapping into itself. */
#define MAX_STEPS 4000000
#define MAX_MERGE_DEPTH 8

typedef struct {
    yaml_document_t document;
    size_t steps;
} Card;

static void rule_free(void *data)
{
    SplitRule *rule = data;
    g_free(rule->split);
    g_free(rule->pattern);
    g_free(rule);
}

static void config_free(void *data)
{
    Config *config = data;
    g_free(config->name);
    g_free(config->directory);
    g_ptr_array_unref(config->rules);
    g_free(config);
}

void config_add_rule(Config *config, const char *split, const char *pattern)
{
    SplitRule rule = {g_strdup(split), g_strdup(pattern)};
    g_ptr_array_add(config->rules, g_memdup2(&rule, sizeof rule));
}

static yaml_node_t *node_at(Card *card, int index)
{
    return ++card->steps > MAX_STEPS ? NULL : yaml_document_get_node(&card->document, index);
}

/* NULL for anything but a scalar that is short enough to be a name or a path. */
static const char *text_of(const yaml_node_t *node)
{
    return node && node->type == YAML_SCALAR_NODE && node->data.scalar.length < PATH_MAX
               ? (const char *)node->data.scalar.value
               : NULL;
}

static bool is_null(const yaml_node_t *node)
{
    static const char *const spellings[] = {"", "~", "null", "Null", "NULL", NULL};
    return !node || (text_of(node) && node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                     g_strv_contains(spellings, text_of(node)));
}

static bool is_true(const yaml_node_t *node)
{
    static const char *const spellings[] = {"true", "yes", "on", "1", NULL};
    g_autofree char *word = text_of(node) ? g_ascii_strdown(text_of(node), -1) : NULL;
    return word && g_strv_contains(spellings, word);
}

/* A node that is no sequence counts as a sequence of itself, as a card may write one item so. */
static size_t count_items(const yaml_node_t *node)
{
    if (!node || is_null(node))
        return 0;
    return node->type == YAML_SEQUENCE_NODE
               ? (size_t)(node->data.sequence.items.top - node->data.sequence.items.start)
               : 1;
}

static yaml_node_t *item_at(Card *card, yaml_node_t *node, size_t index)
{
    return node->type == YAML_SEQUENCE_NODE ? node_at(card, node->data.sequence.items.start[index])
                                            : node;
}

/* The value of `key` in a mapping, or in those that it takes in by "<<". May be NULL. */
static yaml_node_t *find_value(Card *card, const yaml_node_t *mapping, const char *key, int depth)
{
    if (!mapping || mapping->type != YAML_MAPPING_NODE || depth > MAX_MERGE_DEPTH)
        return NULL;
    yaml_node_t *found = NULL, *merged = NULL;
    for (const yaml_node_pair_t *pair = mapping->data.mapping.pairs.start;
         pair < mapping->data.mapping.pairs.top && card->steps <= MAX_STEPS; pair++) {
        const char *name = text_of(node_at(card, pair->key));
        if (g_strcmp0(name, key) == 0)
            found = node_at(card, pair->value);
        else if (g_strcmp0(name, "<<") == 0)
            merged = node_at(card, pair->value);
    }
    for (size_t i = 0; !found && i < count_items(merged) && card->steps <= MAX_STEPS; i++)
        found = find_value(card, item_at(card, merged, i), key, depth + 1);
    return found;
}

static yaml_node_t *value_of(Card *card, const yaml_node_t *mapping, const char *key)
{
    yaml_node_t *value = find_value(card, mapping, key, 0);
    return is_null(value) ? NULL : value;
}

/* An entry of `data_files` is a pattern of the train split, or has a `split` and a `path`. */
static bool read_entry(Card *card, yaml_node_t *entry, Config *config)
{
    const char *split = text_of(entry) ? "train" : text_of(value_of(card, entry, "split"));
    yaml_node_t *paths = text_of(entry) ? entry : value_of(card, entry, "path");
    for (size_t i = 0; split && i < count_items(paths); i++) {
        const char *pattern = text_of(item_at(card, paths, i));
        if (!pattern)
            return false;
        card->steps += (strlen(split) + strlen(pattern)) / 16;
        config_add_rule(config, split, pattern);
    }
    return split && paths;
}

static bool read_config(Card *card, const yaml_node_t *node, GPtrArray *configs, GError **error)
{
    Config *config = g_new(Config, 1);
    *config = (Config){
        .name = g_strdup(text_of(value_of(card, node, "config_name"))),
        .directory = g_strdup(text_of(value_of(card, node, "data_dir"))),
        .rules = g_ptr_array_new_with_free_func(rule_free),
        .is_default = is_true(value_of(card, node, "default")),
    };
    g_ptr_array_add(configs, config);
    if (!config->name)
        return fail(error, ERROR_INVALID, "entry %u of configs has no config_name", configs->len);
    config->is_default |= g_str_equal(config->name, "default");
    card->steps +=
        (strlen(config->name) + (config->directory ? strlen(config->directory) : 0)) / 16;

    yaml_node_t *files = value_of(card, node, "data_files");
    for (size_t i = 0; i < count_items(files); i++)
        if (!read_entry(card, item_at(card, files, i), config))
            return fail(error, ERROR_INVALID,
                        "the data_files of config %s must be patterns, or each a split and a path",
                        config->name);
    return true;
}

static bool read_configs(Card *card, GPtrArray *configs, GError **error)
{
    yaml_node_t *list = value_of(card, yaml_document_get_root_node(&card->document), "configs");
    bool is_valid = true;
    for (size_t i = 0; is_valid && i < count_items(list); i++)
        is_valid = read_config(card, item_at(card, list, i), configs, error);
    if (card->steps <= MAX_STEPS)
        return is_valid;
    g_clear_error(error);
    return fail(error, ERROR_UNSUPPORTED, "its configs are too large");
}

static bool parse_yaml(const char *yaml, GPtrArray *configs, GError **error)
{
    Card card = {};
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)yaml, strlen(yaml));
    bool is_loaded = yaml_parser_load(&parser, &card.document) ||
                     fail(error, ERROR_INVALID, "line %zu is not valid YAML: %s",
                          parser.problem_mark.line + 1, parser.problem);
    yaml_parser_delete(&parser);
    if (!is_loaded)
        return false;
    bool is_valid = read_configs(&card, configs, error);
    yaml_document_delete(&card.document);
    return is_valid;
}

/* Cuts a README off before its second line of "---". False if it does not start with such a line.
 */
static bool cut_to_front_matter(char *text)
{
    g_autoptr(GRegex) start =
        g_regex_new("\\A(\xEF\xBB\xBF)?\\s*---[ \\t]*[\\r\\n]", G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) end = g_regex_new("[\\r\\n]---[ \\t]*([\\r\\n]|\\z)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int offset;
    if (!g_regex_match(start, text, 0, NULL))
        return false;
    char *yaml = strstr(text, "---");
    if (!g_regex_match(end, yaml, 0, &match) || !g_match_info_fetch_pos(match, 0, &offset, NULL))
        return false;
    yaml[offset] = '\0';
    return true;
}

static bool read_card(Reader *reader, Object *object, GPtrArray *configs, GError **error)
{
    size_t size = MIN(object->size, MAX_CARD_SIZE);
    g_autofree char *text = g_malloc0(size + 1);
    Descriptor whole = descriptor_of_range(object, 0, object->size);
    Read read = {&whole, {object->key.low, object->size}, 0, size, (uint8_t *)text};
    if (size > 0 && !reader_read(reader, &read, error))
        return false;

    /* Any directory may have a README, which need not be valid YAML unless it is a card. */
    bool is_yaml = !g_str_has_suffix(object->uri, ".md") || cut_to_front_matter(text);
    if (!is_yaml || !strstr(text, "configs") || parse_yaml(text, configs, error))
        return true;
    g_autoptr(GError) cause = g_steal_pointer(error);
    return fail(error, cause->code,
                "%s: %s; mend this card, or give the files by a pattern such as 'data/*.parquet'",
                object->uri, cause->message);
}

GPtrArray *card_read_configs(Reader *reader, const Listing *listing, GError **error)
{
    static const char *const cards[] = {".huggingface.yaml", "README.md"};
    g_autoptr(GPtrArray) configs = g_ptr_array_new_with_free_func(config_free);
    for (size_t i = 0; listing->is_directory && i < G_N_ELEMENTS(cards) && configs->len == 0; i++) {
        guint at;
        if (g_ptr_array_find_with_equal_func(listing->names, cards[i], g_str_equal, &at) &&
            !read_card(reader, listing->objects->pdata[at], configs, error))
            return NULL;
    }
    return g_steal_pointer(&configs);
}
