/* jsonl.c - manifests in JSON Lines: one object a line, whose keys are the columns.
 * Jansson allocates for every key and value, so a line is first read in place. Jansson gets those
 * with a new key or a fault, and the values that are nested or have escapes. */
#include "base/json.h"
#include "import/manifest/lines.h"
#include "import/manifest/manifest.h"
#include "import/scan/format.h"

#include <math.h>
#include <string.h>

#define PARSE_FLAGS (JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL)

/* So many always fit in an integer. */
#define SAFE_DIGITS 18

typedef struct {
    const char *at, *end;
} Cursor;

typedef struct {
    Manifest *manifest;
    const SourceOptions *options;
    GHashTable *fields;            /* key to its field's index, plus 1 */
    size_t role_field[ROLE_OTHER]; /* the same, for any spelling of these keys */
    GArray *values;                /* of Value, one for each field */
    GArray *last_lines;            /* of uint64_t: where each field was last read in place */
    GString *key;
    GPtrArray *parsed;      /* of json_t, which the row's values point into */
    GPtrArray *dumps;       /* the row's nested values, as text */
    GRegex *foreign_number; /* compiled when first needed */
} Rows;

static void rows_clear(Rows *rows)
{
    manifest_free(rows->manifest);
    g_hash_table_unref(rows->fields);
    g_array_unref(rows->values);
    g_array_unref(rows->last_lines);
    g_string_free(rows->key, true);
    g_ptr_array_unref(rows->parsed);
    g_ptr_array_unref(rows->dumps);
    g_clear_pointer(&rows->foreign_number, g_regex_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rows, rows_clear)

static gboolean respell_number(const GMatchInfo *match, GString *out, void *)
{
    g_autofree char *word = g_match_info_fetch(match, 0);
    if (g_str_equal(word, "NaN"))
        g_string_append(out, "null");
    else if (g_ascii_string_to_signed(word, 10, G_MININT64, G_MAXINT64, NULL, NULL))
        g_string_append(out, word);
    else
        g_string_append_printf(out, "\"%s\"", word);
    return FALSE;
}

/* Python writes NaN, Infinity and integers of any size, all of which Jansson refuses. This makes
 * the first null, and the others text. */
static char *respell_numbers(Rows *rows, const Line *line)
{
    if (!rows->foreign_number)
        rows->foreign_number =
            g_regex_new("\"(?:[^\"\\\\]++|\\\\.)*+\"?(*SKIP)(*FAIL)|NaN|-?Infinity|"
                        "(?<![\\w.+-])-?\\d{19,}+(?![.eE])",
                        G_REGEX_RAW, 0, NULL);
    return g_regex_replace_eval(rows->foreign_number, line->text, (gssize)line->size, 0, 0,
                                respell_number, NULL, NULL);
}

static json_t *parse(Rows *rows, const Line *line, json_error_t *problem)
{
    json_t *json = json_loadb(line->text, line->size, PARSE_FLAGS, problem);
    g_autofree char *respelt = json ? NULL : respell_numbers(rows, line);
    return respelt ? json_loads(respelt, PARSE_FLAGS, problem) : json;
}

static Value value_of(Rows *rows, const json_t *json)
{
    if (json_is_string(json))
        return value_text(json_string_value(json), json_string_length(json));
    if (json_is_integer(json))
        return value_integer(json_integer_value(json));
    if (json_is_real(json))
        return value_real(json_real_value(json));
    if (json_is_boolean(json))
        return value_integer(json_is_true(json));
    if (json_is_null(json))
        return (Value){};

    char *text = json_dumps(json, JSON_COMPACT);
    g_ptr_array_add(rows->dumps, text);
    return value_text(text, strlen(text));
}

static Value *slot_for(Rows *rows, const char *key, GError **error)
{
    size_t field = GPOINTER_TO_SIZE(g_hash_table_lookup(rows->fields, key));
    if (field == 0) {
        g_autofree char *name = g_strstrip(g_strdup(key));
        Role role = manifest_role(rows->options, name);
        field = role == ROLE_OTHER ? 0 : rows->role_field[role];
        if (field == 0) {
            if (!manifest_add_field(rows->manifest, *name ? name : "column", COLUMN_ANY, error))
                return NULL;
            field = g_array_set_size(rows->values, rows->values->len + 1)->len;
            g_array_set_size(rows->last_lines, field);
        }
        if (role != ROLE_OTHER)
            rows->role_field[role] = field;
        g_hash_table_insert(rows->fields, g_strdup(key), GSIZE_TO_POINTER(field));
    }
    return &g_array_index(rows->values, Value, field - 1);
}

static void clear_row(Rows *rows)
{
    g_ptr_array_set_size(rows->parsed, 0);
    g_ptr_array_set_size(rows->dumps, 0);
    for (size_t i = 0; i < rows->values->len; i++)
        g_array_index(rows->values, Value, i) = (Value){};
}

static void release_json(void *json)
{
    json_decref(json);
}

static bool parse_line(Rows *rows, const Line *line, GError **error)
{
    json_error_t problem;
    json_t *object = parse(rows, line, &problem);
    clear_row(rows);
    g_ptr_array_add(rows->parsed, object);
    if (!json_is_object(object))
        return fail_at_line(error, line->number, "%s; each line must be one JSON object",
                            object ? "an array" : problem.text);

    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        Value *slot = slot_for(rows, key, error);
        if (!slot)
            return false;
        if (slot->type != VALUE_NULL)
            return fail_at_line(error, line->number, "two keys mean %s; remove one", key);
        *slot = value_of(rows, json_object_iter_value(at));
    }
    return true;
}

/* The take functions below are false for what they leave to Jansson. A line's end, or the NUL after
 * the last line, stops them all. */

static const char *skip_spaces(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

static const char *skip_digits(const char *text)
{
    while (*text >= '0' && *text <= '9')
        text++;
    return text;
}

static bool take_mark(Cursor *cursor, char mark)
{
    cursor->at = skip_spaces(cursor->at);
    if (*cursor->at != mark)
        return false;
    cursor->at = skip_spaces(cursor->at + 1);
    return true;
}

static bool take_word(Cursor *cursor, const char *word)
{
    bool matches = strncmp(cursor->at, word, strlen(word)) == 0;
    cursor->at += matches ? strlen(word) : 0;
    return matches;
}

static bool take_string(Cursor *cursor, Value *value)
{
    if (*cursor->at != '"')
        return false;
    const char *start = cursor->at + 1;
    const char *end = start;
    guchar bits = 0;
    while ((guchar)*end >= ' ' && *end != '"' && *end != '\\')
        bits |= (guchar)*end++;
    if (*end != '"' || (bits >= 0x80 && !g_utf8_validate_len(start, end - start, NULL)))
        return false;
    *value = value_text(start, end - start);
    cursor->at = end + 1;
    return true;
}

static bool take_number(Cursor *cursor, Value *value)
{
    const char *start = cursor->at;
    const char *whole = start + (*start == '-');
    const char *end = skip_digits(whole);
    if (end == whole || (*whole == '0' && end > whole + 1) || end - whole > SAFE_DIGITS ||
        (*end == '.' && !g_ascii_isdigit(end[1])))
        return false;
    if (*end == '.' || *end == 'e' || *end == 'E') {
        *value = value_real(g_ascii_strtod(start, (char **)&cursor->at));
        return isfinite(value->real);
    }
    int64_t number = 0;
    for (const char *digit = whole; digit < end; digit++)
        number = number * 10 + (*digit - '0');
    *value = value_integer(start == whole ? number : -number);
    cursor->at = end;
    return true;
}

/* A value that is closed by a quote or bracket, so that Jansson reads nothing past it. */
static bool take_parsed(Rows *rows, Cursor *cursor, Value *value)
{
    if (*cursor->at != '"' && *cursor->at != '[' && *cursor->at != '{')
        return false;
    json_error_t outcome;
    json_t *json = json_loadb(cursor->at, cursor->end - cursor->at,
                              PARSE_FLAGS | JSON_DECODE_ANY | JSON_DISABLE_EOF_CHECK, &outcome);
    if (!json)
        return false;
    g_ptr_array_add(rows->parsed, json);
    *value = value_of(rows, json);
    cursor->at += outcome.position;
    return true;
}

static bool take_value(Rows *rows, Cursor *cursor, Value *value)
{
    if (*cursor->at == '-' || g_ascii_isdigit(*cursor->at))
        return take_number(cursor, value);
    if (*cursor->at == 't' || *cursor->at == 'f') {
        *value = value_integer(*cursor->at == 't');
        return take_word(cursor, value->integer ? "true" : "false");
    }
    return take_string(cursor, value) || take_word(cursor, "null") || take_word(cursor, "NaN") ||
           take_parsed(rows, cursor, value);
}

static bool take_member(Rows *rows, Cursor *cursor, uint64_t line)
{
    Value key;
    if (!take_string(cursor, &key) || !take_mark(cursor, ':'))
        return false;
    memcpy(g_string_set_size(rows->key, key.size)->str, key.bytes, key.size);
    size_t field = GPOINTER_TO_SIZE(g_hash_table_lookup(rows->fields, rows->key->str));
    if (field == 0 || g_array_index(rows->last_lines, uint64_t, field - 1) == line)
        return false;
    g_array_index(rows->last_lines, uint64_t, field - 1) = line;
    return take_value(rows, cursor, &g_array_index(rows->values, Value, field - 1));
}

static bool take_line(Rows *rows, const Line *line)
{
    Cursor cursor = {line->text, line->text + line->size};
    clear_row(rows);
    if (!take_mark(&cursor, '{'))
        return false;
    do {
        if (!take_member(rows, &cursor, line->number))
            return false;
    } while (take_mark(&cursor, ','));
    return take_mark(&cursor, '}') &&
           (cursor.at == cursor.end || *cursor.at == '\r' || *cursor.at == '\n');
}

static bool put_line(Rows *rows, const Line *line, GError **error)
{
    return (take_line(rows, line) || parse_line(rows, line, error)) &&
           manifest_put(rows->manifest, line->number, (Value *)rows->values->data,
                        rows->values->len, error);
}

static bool scan_jsonl(Scan *scan, GError **error)
{
    g_autoptr(Lines) lines = lines_open(scan, error);
    if (!lines)
        return false;
    g_auto(Rows) rows = {
        .manifest = manifest_new(scan),
        .options = scan_options(scan),
        .fields = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .values = g_array_new(FALSE, TRUE, sizeof(Value)),
        .last_lines = g_array_new(FALSE, TRUE, sizeof(uint64_t)),
        .key = g_string_new(NULL),
        .parsed = g_ptr_array_new_with_free_func(release_json),
        .dumps = g_ptr_array_new_with_free_func(free),
    };
    for (Line line; lines_next(lines, &line, error);) {
        if (line.size == 0)
            return manifest_finish(rows.manifest, error);
        if (!line_is_blank(&line, " \t") && !put_line(&rows, &line, error))
            return false;
    }
    return false;
}

const Format format_jsonl = {
    .name = "jsonl",
    .suffixes = (const char *const[]){".jsonl", ".ndjson", ".jsonl.gz", ".jsonl.zst", NULL},
    .scan = scan_jsonl,
};
