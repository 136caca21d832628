#include "import/scan/path_columns.h"

#include "import/scan/splits.h"

/* With more keys than this, the "=" in directory names means something else. */
#define MAX_PARTITION_KEYS 32

#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"

struct PathColumns {
    GArray *keys; /* of Column: the partitions, in the order first seen */
    bool has_split;
    SplitWordSet words; /* those that name a split in some path */
    GPtrArray *settled; /* of GHashTable: the `splits` that came with the listings */

    /* Of the current path. */
    GPtrArray *partitions; /* key, value, key, value... */
    char *split;
    GArray *values;
};

/* A "%" that starts no escape is itself. */
static char *unescape(const char *start, const char *end)
{
    char *text = g_uri_unescape_segment(start, end, NULL);
    return text ? text : g_strndup(start, end - start);
}

static void find_partitions(const char *uri, GPtrArray *partitions)
{
    g_ptr_array_set_size(partitions, 0);
    if (!strpbrk(uri, "=%"))
        return;
    /* A URL spells its path with escapes of its own. */
    g_autofree char *path =
        g_str_has_prefix(uri, "http") ? unescape(uri, strchrnul(uri, '?')) : g_strdup(uri);
    for (const char *part = path, *end; (end = strchr(part, '/')); part = end + 1) {
        const char *equals = memchr(part, '=', end - part);
        /* Names that start with "_" are left to rowfs's own columns. */
        if (equals && equals > part && part[0] != '_') {
            g_ptr_array_add(partitions, unescape(part, equals));
            g_ptr_array_add(partitions, unescape(equals + 1, end));
        }
    }
}

/* Only where the number says all that the text does: "007" stays text. */
static bool parse_integer(const char *text, int64_t *number)
{
    const char *digits = text + (text[0] == '-');
    return g_ascii_isdigit(digits[0]) && (digits[0] != '0' || strcmp(text, "0") == 0) &&
           g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, number, NULL);
}

const char *path_columns_split(PathColumns *paths, const char *uri, const char *name,
                               bool loose_file)
{
    for (size_t i = 0; i < paths->settled->len; i++) {
        const char *split = g_hash_table_lookup(paths->settled->pdata[i], uri);
        if (split)
            return split;
    }
    g_clear_pointer(&paths->split, g_free);
    if (!loose_file && (paths->split = split_of_numbered_shard(uri)))
        return paths->split;
    const SplitWord *word = split_word_in_path(uri, name, loose_file);
    return word ? split_of_word(word, paths->words) : NULL;
}

bool path_columns_have_split(const PathColumns *paths)
{
    return paths->has_split;
}

static void key_clear(void *column)
{
    g_free(((Column *)column)->name);
}

PathColumns *path_columns_new(void)
{
    PathColumns *paths = g_new(PathColumns, 1);
    *paths = (PathColumns){
        .keys = g_array_new(false, false, sizeof(Column)),
        .settled = g_ptr_array_new(),
        .partitions = g_ptr_array_new_with_free_func(g_free),
        .values = g_array_new(false, false, sizeof(Value)),
    };
    g_array_set_clear_func(paths->keys, key_clear);
    return paths;
}

void path_columns_free(PathColumns *paths)
{
    g_array_unref(paths->keys);
    g_ptr_array_unref(paths->partitions);
    g_array_unref(paths->values);
    g_ptr_array_unref(paths->settled);
    g_free(paths->split);
    g_free(paths);
}

static Column *find_column(GArray *columns, const char *name)
{
    for (size_t i = 0; i < columns->len; i++)
        if (g_ascii_strcasecmp(g_array_index(columns, Column, i).name, name) == 0)
            return &g_array_index(columns, Column, i);
    return NULL;
}

static Column *ensure_key(GArray *keys, const char *name)
{
    Column *key = find_column(keys, name);
    if (key)
        return key;
    g_array_append_vals(keys, &(Column){.name = g_strdup(name), .type = COLUMN_INTEGER}, 1);
    return &g_array_index(keys, Column, keys->len - 1);
}

static void learn_partitions(PathColumns *paths, const char *uri)
{
    find_partitions(uri, paths->partitions);
    for (size_t i = 0; i < paths->partitions->len; i += 2) {
        Column *key = ensure_key(paths->keys, paths->partitions->pdata[i]);
        const char *value = paths->partitions->pdata[i + 1];
        int64_t number;
        if (strcmp(value, HIVE_NULL) != 0 && !parse_integer(value, &number))
            key->type = COLUMN_TEXT;
    }
}

void path_columns_learn(PathColumns *paths, const Listing *listing, GHashTable *splits,
                        bool loose_files)
{
    if (splits)
        g_ptr_array_add(paths->settled, splits);
    for (size_t i = 0; i < listing->objects->len; i++) {
        const char *uri = ((const Object *)listing->objects->pdata[i])->uri;
        const char *name = listing->names->pdata[i];
        if (paths->keys->len <= MAX_PARTITION_KEYS)
            learn_partitions(paths, uri);
        paths->words |= split_word_bit(split_word_in_path(uri, name, loose_files));
        if (!paths->has_split)
            paths->has_split = path_columns_split(paths, uri, name, loose_files);
    }
}

static const char *partition_value(const PathColumns *paths, const char *key)
{
    for (size_t i = 0; i < paths->partitions->len; i += 2)
        if (g_ascii_strcasecmp(paths->partitions->pdata[i], key) == 0)
            return paths->partitions->pdata[i + 1];
    return NULL;
}

static void append(PathColumns *paths, GArray *columns, const Column *column, const char *text)
{
    if (find_column(columns, column->name))
        return;
    Value value = {};
    int64_t number;
    if (text && column->type == COLUMN_INTEGER && parse_integer(text, &number))
        value = value_integer(number);
    else if (text && strcmp(text, HIVE_NULL) != 0)
        value = value_text(text, strlen(text));
    g_array_append_vals(columns, column, 1);
    g_array_append_val(paths->values, value);
}

const GArray *path_columns_append(PathColumns *paths, const Object *object, const char *name,
                                  bool loose_file, GArray *columns)
{
    g_array_set_size(paths->values, 0);
    size_t key_count = paths->keys->len <= MAX_PARTITION_KEYS ? paths->keys->len : 0;
    if (key_count > 0)
        find_partitions(object->uri, paths->partitions);
    for (size_t i = 0; i < key_count; i++) {
        const Column *key = &g_array_index(paths->keys, Column, i);
        append(paths, columns, key, partition_value(paths, key->name));
    }
    if (paths->has_split)
        append(paths, columns, &(Column){.name = "split", .type = COLUMN_TEXT},
               path_columns_split(paths, object->uri, name, loose_file));
    return paths->values;
}
