/* jsonl.c - manifests in JSON Lines: one object a line, whose keys are the columns. */
#include "base/json.h"
#include "import/manifest/lines.h"
#include "import/manifest/manifest.h"
#include "import/scan/format.h"

#include <string.h>

#define PARSE_FLAGS (JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL)

typedef struct {
    Manifest *manifest;
    const SourceOptions *options;
    GHashTable *fields;            /* key to its field's index, plus 1 */
    size_t role_field[ROLE_OTHER]; /* the same for uri, offset and length, in any spelling */
    GArray *values;                /* of Value, one for each field */
    GPtrArray *dumps;              /* the row's nested values, as text */
    GRegex *foreign_number;        /* compiled when first needed */
} Rows;

static void rows_clear(Rows *rows)
{
    manifest_free(rows->manifest);
    g_hash_table_unref(rows->fields);
    g_array_unref(rows->values);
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
        ColumnRole role = manifest_role(rows->options, name);
        field = role == ROLE_OTHER ? 0 : rows->role_field[role];
        if (field == 0) {
            if (!manifest_add_field(rows->manifest, *name ? name : "column", COLUMN_ANY, error))
                return NULL;
            field = g_array_set_size(rows->values, rows->values->len + 1)->len;
        }
        if (role != ROLE_OTHER)
            rows->role_field[role] = field;
        g_hash_table_insert(rows->fields, g_strdup(key), GSIZE_TO_POINTER(field));
    }
    return &g_array_index(rows->values, Value, field - 1);
}

static bool put_line(Rows *rows, const Line *line, GError **error)
{
    json_error_t problem;
    g_autoptr(json_t) object = parse(rows, line, &problem);
    if (!json_is_object(object))
        return fail_at_line(error, line->number, "%s; each line must be one JSON object",
                            object ? "an array" : problem.text);

    g_ptr_array_set_size(rows->dumps, 0);
    for (size_t i = 0; i < rows->values->len; i++)
        g_array_index(rows->values, Value, i) = (Value){};
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        Value *slot = slot_for(rows, key, error);
        if (!slot)
            return false;
        if (slot->type != VALUE_NULL)
            return fail_at_line(error, line->number, "two keys mean %s; remove one", key);
        *slot = value_of(rows, json_object_iter_value(at));
    }
    return manifest_put(rows->manifest, line->number, (Value *)rows->values->data,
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
    .is_manifest = true,
};
