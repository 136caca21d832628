#include "import/select.h"

#include "base/error.h"
#include "import/card/config_files.h"
#include "import/lake/lake.h"
#include "import/scan/path_columns.h"
#include "import/scan/splits.h"

static GHashTable *splits_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

static bool has_split(void *splits, const char *uri, const char *)
{
    return g_hash_table_contains(splits, uri);
}

/* With --from, a card that names files of another format must not hide the wanted ones. */
static bool check_card_has_format(const Listing *listing, const SourceOptions *options,
                                  GHashTable *splits, GError **error)
{
    const Format *format = options->format ? format_named(options->format) : NULL;
    const char *left_out = NULL;
    for (size_t i = 0; format && i < listing->names->len; i++) {
        if (!name_has_suffix(listing->names->pdata[i], format->suffixes))
            continue;
        if (g_hash_table_contains(splits, ((const Object *)listing->objects->pdata[i])->uri))
            return true;
        left_out = listing->names->pdata[i];
    }
    return !left_out ||
           fail(error, ERROR_USAGE,
                "its card names no %s files in config %s; give those such as %s by a pattern",
                format->name, options->config, left_out);
}

static bool select_config(const GPtrArray *configs, Listing *listing, SourceOptions *options,
                          GHashTable *splits, GError **error)
{
    Config *config = config_choose(configs, options->config, error);
    if (!config)
        return false;
    config_infer_rules(config, listing);
    g_free(options->config);
    options->config = g_strdup(config->name);
    g_strfreev(options->split_rules);
    options->split_rules = config_describe_rules(config, options->split);
    if (!config_find_files(config, options->split, listing, splits, error) ||
        !check_card_has_format(listing, options, splits, error))
        return false;
    listing_filter(listing, has_split, splits);
    return true;
}

/* A download may be partial, which the user should learn before training on it. */
static void report_absent_splits(const char *source, const SourceOptions *options,
                                 GHashTable *splits)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, splits);
    for (void *split; g_hash_table_iter_next(&each, NULL, &split);)
        g_hash_table_add(seen, g_strdup(split));
    for (GStrv rule = options->split_rules; *rule; rule++) {
        char *split = g_strndup(*rule, strcspn(*rule, "="));
        if (g_hash_table_add(seen, split))
            g_message("%s: has no files of split %s, which its card names", source, split);
    }
}

/* Leaves `*splits` NULL if no card applies. */
static bool select_by_card(Reader *reader, const char *source, Listing *listing,
                           SourceOptions *options, bool is_refresh, GHashTable **splits,
                           GError **error)
{
    if (g_strcmp0(options->format, format_files.name) == 0 && !options->config && !options->split)
        return true;
    g_autoptr(GPtrArray) configs = card_read_configs(reader, listing, error);
    if (!configs)
        return false;
    if (configs->len == 0)
        return !options->config ||
               fail(error, ERROR_USAGE,
                    "%s: has no card with configs, so there is no config %s; a data set's card is "
                    "the README.md in its top directory",
                    source, options->config);
    if (is_refresh && !options->config && configs->len > 1)
        return fail(error, ERROR_USAGE,
                    "%s: has several configs, and the table was made without choosing one; add it "
                    "again with --config NAME",
                    source);

    bool is_default = !options->config && configs->len > 1;
    *splits = splits_new();
    if (!select_config(configs, listing, options, *splits, error)) {
        g_prefix_error(error, "%s: ", source);
        return false;
    }
    if (is_default)
        g_message("%s: read as its default config, %s; --config chooses another of its %u", source,
                  options->config, configs->len);
    report_absent_splits(source, options, *splits);
    return true;
}

/* As for the `datasets` library, all is the train split where no path names a split. */
static bool select_by_paths(const char *source, Listing *listing, bool loose_files,
                            const char *wanted, GHashTable *splits, GError **error)
{
    g_autoptr(PathColumns) paths = path_columns_new();
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    path_columns_learn(paths, listing, NULL, loose_files);
    for (size_t i = 0; i < listing->objects->len; i++) {
        const char *uri = ((const Object *)listing->objects->pdata[i])->uri;
        const char *split =
            path_columns_have_split(paths)
                ? path_columns_split(paths, uri, listing->names->pdata[i], loose_files)
                : "train";
        if (g_strcmp0(split, wanted) == 0)
            g_hash_table_insert(splits, g_strdup(uri), g_strdup(split));
        else if (split && (names->len == 0 || !g_str_equal(split, names->pdata[names->len - 1])))
            g_ptr_array_add(names, g_strdup(split));
    }
    listing_filter(listing, has_split, splits);
    if (listing->objects->len > 0)
        return true;
    fail_no_split(wanted, names, error);
    g_prefix_error(error, "%s: ", source);
    return false;
}

static const Format *select_shards(Reader *reader, const char *source, Listing *listing,
                                   const SourceOptions *options, GError **error)
{
    const Format *format = format_choose(reader, source, listing, options, error);
    if (!format)
        return NULL;
    size_t left_out = format_select(format, listing);
    if (listing->objects->len == 0) {
        fail(error, ERROR_NOT_FOUND, "%s: holds no %s files", source, format->name);
        return NULL;
    }
    if (left_out > 0 && !options->format)
        g_message("%s: read as %s, leaving out %zu other file%s; --from files takes every file",
                  source, format->name, left_out, left_out == 1 ? "" : "s");
    return format;
}

const Format *select_objects(Reader *reader, const char *source, Listing *listing,
                             SourceOptions *options, bool is_refresh, GHashTable **splits,
                             GError **error)
{
    g_autoptr(GHashTable) tables = lake_tables_in(listing);
    size_t listed = listing->objects->len;
    if (!select_by_card(reader, source, listing, options, is_refresh, splits, error))
        return NULL;
    size_t not_in_card = listed - listing->objects->len;
    const Format *format = select_shards(reader, source, listing, options, error);
    if (!format)
        return NULL;
    if (format == &format_files && not_in_card > 0 && !options->format)
        g_message("%s: its card leaves out %zu of its files; --from files takes every file", source,
                  not_in_card);

    if (options->split && !*splits &&
        !select_by_paths(source, listing, format == &format_files, options->split,
                         *splits = splits_new(), error))
        return NULL;
    if (!options->is_format_given &&
        !lake_refuse_data_files(reader_store(reader), source, listing, format->name, tables, error))
        return NULL;
    g_free(options->format);
    options->format = g_strdup(format->name);
    return format;
}
