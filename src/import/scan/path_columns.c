#include "import/scan/path_columns.h"

/* With more keys than this, the "=" in directory names means something else. */
#define MAX_PARTITION_KEYS 32

#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"
#define SPLIT_SEPARATORS "-._ 0123456789"

struct PathColumns {
    GArray *keys; /* of Column: the partitions, in the order first seen */
    bool has_split;

    /* Of the current path. */
    GPtrArray *partitions; /* key, value, key, value... */
    char *split;
    GArray *values;
};

/* The words by which Hugging Face knows splits. Those that are not `certain` are too common as
 * names of directories above a source. */
static const struct {
    const char *word, *split;
    bool certain;
} SPLIT_WORDS[] = {
    {"train", "train", true},      {"training", "train", false}, {"validation", "validation", true},
    {"valid", "validation", true}, {"val", "validation", true},  {"dev", "validation", false},
    {"test", "test", true},        {"testing", "test", false},   {"eval", "test", false},
    {"evaluation", "test", false},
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

static const char *split_of_word(const char *word, size_t length, bool certain_only)
{
    char first = g_ascii_tolower(word[0]);
    for (size_t i = 0; i < G_N_ELEMENTS(SPLIT_WORDS); i++)
        if (SPLIT_WORDS[i].word[0] == first && strlen(SPLIT_WORDS[i].word) == length &&
            g_ascii_strncasecmp(word, SPLIT_WORDS[i].word, length) == 0 &&
            (SPLIT_WORDS[i].certain || !certain_only))
            return SPLIT_WORDS[i].split;
    return NULL;
}

/* The first word of the text before `end` that names a split: "train2017", "imagenet-val-03". */
static const char *split_in(const char *text, const char *end)
{
    const char *split = NULL;
    for (size_t length; !split && text < end; text += length + 1) {
        length = strcspn(text, "/" SPLIT_SEPARATORS);
        split = split_of_word(text, length, false);
    }
    return split;
}

/* Where the component starts that ends at `end`. */
static const char *component_start(const char *path, const char *end)
{
    const char *slash = memrchr(path, '/', end - path);
    return slash ? slash + 1 : path;
}

/* In data/NAME-00000-of-00002.parquet, any NAME is a split. */
static char *split_of_numbered_shard(const char *uri)
{
    const char *base = component_start(uri, strchr(uri, '\0'));
    const char *of = g_strrstr(base, "-of-");
    if (!of || of - base < 7 || !g_str_has_prefix(component_start(uri, base - 1), "data/"))
        return NULL;
    const char *digits = "0123456789";
    bool numbered = of[-6] == '-' && strspn(of - 5, digits) == 5 && strspn(of + 4, digits) == 5;
    return numbered ? g_strndup(base, of - 6 - base) : NULL;
}

/* The directory in which the listing's names start, as in data/train for data/train/a.tar. */
static const char *split_of_fixed_directory(const char *uri, const char *name)
{
    const char *end = component_start(uri, strchr(uri, '\0')) - 1;
    for (const char *slash = name; (slash = strchr(slash, '/')) && end > uri; slash++)
        end = MAX(component_start(uri, end) - 1, uri);
    const char *start = component_start(uri, end);
    return split_of_word(start, end - start, true);
}

static const char *find_split(PathColumns *paths, const char *uri, const char *name,
                              bool loose_file)
{
    g_clear_pointer(&paths->split, g_free);
    if (!loose_file && (paths->split = split_of_numbered_shard(uri)))
        return paths->split;
    const char *end = strchr(name, '\0');
    const char *split = split_of_fixed_directory(uri, name);
    const char *named = split_in(name, loose_file ? component_start(name, end) : end);
    /* Below test/, a directory named train holds pictures of trains. */
    return split && (loose_file || !named) ? split : named;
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

void path_columns_learn(PathColumns *paths, const Listing *listing, bool loose_files)
{
    for (size_t i = 0; i < listing->objects->len; i++) {
        const char *uri = ((const Object *)listing->objects->pdata[i])->uri;
        if (paths->keys->len <= MAX_PARTITION_KEYS)
            learn_partitions(paths, uri);
        if (!paths->has_split)
            paths->has_split = find_split(paths, uri, listing->names->pdata[i], loose_files);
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
               find_split(paths, object->uri, name, loose_file));
    return paths->values;
}
