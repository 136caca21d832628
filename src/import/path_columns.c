#include "import/path_columns.h"

/* With more keys than this, the "=" in directory names means something else. */
#define MAX_PARTITION_KEYS 32

#define HIVE_NULL "__HIVE_DEFAULT_PARTITION__"
#define SPLIT_SEPARATORS "-._ 0123456789"

struct PathColumns {
    GHashTable *types;     /* partition key -> ColumnType */
    GPtrArray *partitions; /* of the current path: key, value, key, value... */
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

static void learn_types(PathColumns *paths, const char *uri)
{
    find_partitions(uri, paths->partitions);
    for (size_t i = 0; i < paths->partitions->len; i += 2) {
        const char *key = paths->partitions->pdata[i];
        const char *value = paths->partitions->pdata[i + 1];
        int64_t number;
        bool fits = strcmp(value, HIVE_NULL) == 0 || parse_integer(value, &number);
        if (!fits || !g_hash_table_contains(paths->types, key))
            g_hash_table_insert(paths->types, g_strdup(key),
                                GINT_TO_POINTER(fits ? COLUMN_INTEGER : COLUMN_TEXT));
    }
}

PathColumns *path_columns_new(void)
{
    PathColumns *paths = g_new(PathColumns, 1);
    *paths = (PathColumns){
        .types = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .partitions = g_ptr_array_new_with_free_func(g_free),
        .values = g_array_new(false, false, sizeof(Value)),
    };
    return paths;
}

static bool has_too_many_keys(const PathColumns *paths)
{
    return g_hash_table_size(paths->types) > MAX_PARTITION_KEYS;
}

void path_columns_learn(PathColumns *paths, const Listing *listing)
{
    for (size_t i = 0; i < listing->objects->len && !has_too_many_keys(paths); i++)
        learn_types(paths, ((const Object *)listing->objects->pdata[i])->uri);
}

void path_columns_free(PathColumns *paths)
{
    g_hash_table_unref(paths->types);
    g_ptr_array_unref(paths->partitions);
    g_array_unref(paths->values);
    g_free(paths->split);
    g_free(paths);
}

static const char *split_of_word(const char *word, size_t length, bool certain_only)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SPLIT_WORDS); i++)
        if (strlen(SPLIT_WORDS[i].word) == length &&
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

static void append(PathColumns *paths, GArray *columns, const char *name, ColumnType type,
                   const char *text)
{
    for (size_t i = 0; i < columns->len; i++)
        if (g_ascii_strcasecmp(g_array_index(columns, Column, i).name, name) == 0)
            return;
    Value value = value_text(text, strlen(text));
    int64_t number;
    if (strcmp(text, HIVE_NULL) == 0)
        value = (Value){0};
    else if (type == COLUMN_INTEGER && parse_integer(text, &number))
        value = value_integer(number);
    Column column = {.name = (char *)name, .type = type};
    g_array_append_val(columns, column);
    g_array_append_val(paths->values, value);
}

const GArray *path_columns_append(PathColumns *paths, const Object *object, const char *name,
                                  bool loose_file, GArray *columns)
{
    g_array_set_size(paths->values, 0);
    if (g_hash_table_size(paths->types) > 0 && !has_too_many_keys(paths))
        find_partitions(object->uri, paths->partitions);
    else
        g_ptr_array_set_size(paths->partitions, 0);
    for (size_t i = 0; i < paths->partitions->len; i += 2) {
        const char *key = paths->partitions->pdata[i];
        ColumnType type = GPOINTER_TO_INT(g_hash_table_lookup(paths->types, key));
        append(paths, columns, key, type, paths->partitions->pdata[i + 1]);
    }
    const char *split = find_split(paths, object->uri, name, loose_file);
    if (split)
        append(paths, columns, "split", COLUMN_TEXT, split);
    return paths->values;
}
