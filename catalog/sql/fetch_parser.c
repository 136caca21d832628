/* fetch_parser.c - the parser's memory, its steps through the tokens, and its edits to the text. */
#include "catalog/sql/fetch_parser.h"

#include "catalog/db/query.h"

/* Edits at one position are applied in this order. */
typedef enum {
    EDIT_CLOSE,
    EDIT_ALIAS,
    EDIT_OPEN,
    EDIT_REPLACE,
} EditKind;

typedef struct {
    const char *start, *end;
    const char *sql;
    EditKind kind;
    guint number;
} Edit;

void parser_init(Parser *parser, Catalog *catalog, const char *sql, const FetchOptions *options)
{
    *parser = (Parser){catalog,
                       options,
                       tokens_start(sql),
                       .edits = g_array_new(false, false, sizeof(Edit)),
                       .blocks = g_ptr_array_new_with_free_func(g_free),
                       .arrays = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref)};
    parser->scopes = parser_array(parser);
}

void parser_clear(Parser *parser)
{
    g_array_unref(parser->edits);
    g_ptr_array_unref(parser->blocks);
    g_ptr_array_unref(parser->arrays);
    g_clear_error(&parser->error);
}

void *parser_keep(Parser *parser, void *block)
{
    g_ptr_array_add(parser->blocks, block);
    return block;
}

GPtrArray *parser_array(Parser *parser)
{
    GPtrArray *array = g_ptr_array_new();
    g_ptr_array_add(parser->arrays, array);
    return array;
}

const char *parser_format(Parser *parser, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (!text)
        g_error("out of memory");
    const char *kept = parser_keep(parser, g_strdup(text));
    sqlite3_free(text);
    return kept;
}

void parser_refuse(Parser *parser, const char *message)
{
    if (!parser->error)
        fail(&parser->error, ERROR_UNSUPPORTED, "%s", message);
    parser->at = (Tokens){TOKEN_END, parser->at.start, parser->at.start};
}

void parser_give_up(Parser *parser)
{
    parser_refuse(parser, parser_format(parser,
                                        "near \"%.40s\": rowfs cannot tell what this does with "
                                        "blobs; write it with plain joins and TABLE.COLUMN names",
                                        parser->at.start));
}

void parser_seek(Parser *parser, Tokens at)
{
    if (!parser->error)
        parser->at = at;
}

void parser_advance(Parser *parser)
{
    parser->passed = parser->at.end;
    parser_seek(parser, tokens_start(parser->at.end));
}

bool parser_take(Parser *parser, const char *phrase)
{
    if (!TOKENS_START_WITH(parser->at, phrase))
        return false;
    for (Tokens word = tokens_start(phrase); word.type != TOKEN_END; tokens_advance(&word))
        parser_advance(parser);
    return true;
}

void parser_expect(Parser *parser, const char *phrase)
{
    if (!parser_take(parser, phrase))
        parser_give_up(parser);
}

void parser_skip(Parser *parser)
{
    int depth = 0;
    do {
        depth += tokens_is_symbol(parser->at, "(") - tokens_is_symbol(parser->at, ")");
        parser_advance(parser);
    } while (depth > 0 && parser->at.type != TOKEN_END);
}

const char *parser_name(Parser *parser)
{
    char *name = tokens_name(parser->at);
    if (!name)
        parser_give_up(parser);
    parser_advance(parser);
    return name ? parser_keep(parser, name) : "";
}

GPtrArray *parser_names(Parser *parser)
{
    GPtrArray *names = parser_array(parser);
    if (!parser_take(parser, "("))
        return names;
    do
        g_ptr_array_add(names, (char *)parser_name(parser));
    while (parser_take(parser, ","));
    parser_expect(parser, ")");
    return names;
}

bool starts_clause(Tokens at)
{
    if (tokens_take(&at, "WINDOW")) /* which may also be a name */
        return TOKENS_START_WITH(tokens_start(at.end), "AS") && !tokens_is_symbol(at, ",)");
    return at.type == TOKEN_END || tokens_is_symbol(at, ");") ||
           TOKENS_START_WITH(at, "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "UNION",
                             "INTERSECT", "EXCEPT", "RETURNING");
}

bool starts_join(Tokens at)
{
    while (TOKENS_START_WITH(at, "NATURAL", "LEFT", "RIGHT", "FULL", "OUTER", "INNER", "CROSS"))
        tokens_advance(&at);
    return TOKENS_START_WITH(at, "JOIN");
}

bool starts_subquery(Tokens at)
{
    return TOKENS_START_WITH(at, "( SELECT", "( VALUES", "( WITH");
}

const char *parser_alias(Parser *parser)
{
    Tokens at = parser->at;
    bool is_bare = at.type != TOKEN_SYMBOL && !starts_clause(at) && !starts_join(at) &&
                   !TOKENS_START_WITH(at, "ON", "USING", "SET", "INDEXED BY", "NOT");
    return parser_take(parser, "AS") || is_bare ? parser_name(parser) : NULL;
}

static void add_edit(Parser *parser, EditKind kind, const char *start, const char *end,
                     const char *sql)
{
    Edit edit = {start, end, sql, kind, parser->edits->len};
    g_array_append_val(parser->edits, edit);
    parser->is_changed |= kind != EDIT_ALIAS;
}

void edit_replace(Parser *parser, const char *start, const char *end, const char *sql)
{
    add_edit(parser, EDIT_REPLACE, start, end, parser_format(parser, " %s ", sql));
}

void edit_add_alias(Parser *parser, const char *end, const char *name)
{
    add_edit(parser, EDIT_ALIAS, end, end, parser_format(parser, " AS \"%w\" ", name));
}

/* A later call encloses an earlier one. */
static int compare_edits(const void *left, const void *right)
{
    const Edit *a = left;
    const Edit *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    return (a->number < b->number) == (a->kind == EDIT_OPEN) ? 1 : -1;
}

char *edits_apply(Parser *parser, const char *sql)
{
    g_array_sort(parser->edits, compare_edits);
    GString *out = g_string_new(NULL);
    for (guint i = 0; i < parser->edits->len; i++) {
        const Edit *edit = &g_array_index(parser->edits, Edit, i);
        if (edit->start > sql)
            g_string_append_len(out, sql, edit->start - sql);
        g_string_append(out, edit->sql);
        sql = MAX(sql, edit->end);
    }
    return g_string_free(g_string_append(out, sql), false);
}

void edit_enclose(Parser *parser, Expression *expression, const char *open, const char *close)
{
    if (expression->sql) {
        expression->sql = parser_format(parser, "%s%s%s", open, expression->sql, close);
        return;
    }
    add_edit(parser, EDIT_OPEN, expression->start, expression->start, open);
    add_edit(parser, EDIT_CLOSE, expression->end, expression->end, close);
}

static void enclose(Parser *parser, Expression *expression, const char *function,
                    const char *affinity)
{
    edit_enclose(parser, expression,
                 parser_format(parser, affinity ? " CAST(%s(" : " %s(", function),
                 affinity ? parser_format(parser, ") AS %s)", affinity) : ")");
}

void need_bytes(Parser *parser, Expression *expression)
{
    Values values = expression->values;
    if (!may_be_handle(values))
        return;
    bool may_fetch = parser->options->fetching == FETCHING_ALLOWED;
    enclose(parser, expression, may_fetch ? FETCH_BYTES : FETCH_REFUSED, values.affinity);
    expression->values = (Values){values.form == FORM_BLOB ? FORM_BYTES : FORM_PLAIN, NULL, true};
}

void need_size(Parser *parser, Expression *expression)
{
    if (expression->values.form == FORM_BLOB)
        enclose(parser, expression, FETCH_ZEROS, NULL);
    else
        need_bytes(parser, expression);
}

void need_key(Parser *parser, Expression *expression)
{
    Fetching fetching = parser->options->fetching;
    if (fetching == FETCHING_REFUSED && expression->values.form == FORM_BLOB)
        parser_refuse(parser, "to sort or match rows by a blob needs its bytes, which are not "
                              "fetched here; use another column, or UNION ALL, or select _rowid "
                              "beside the blob");
    else if (fetching == FETCHING_TOLERATED && may_be_handle(expression->values))
        enclose(parser, expression, FETCH_TOLERATED, NULL);
    else
        need_bytes(parser, expression);
}

Values values_merge(Values a, Values b)
{
    Form low = MIN(a.form, b.form);
    Form high = MAX(a.form, b.form);
    bool agree = low == high || (low == FORM_BYTES && high == FORM_BLOB) ||
                 (low <= FORM_BYTES && high == FORM_LIST);
    return (Values){agree               ? high
                    : high >= FORM_BLOB ? FORM_MIXED
                                        : FORM_PLAIN,
                    .was_fetched = a.was_fetched || b.was_fetched};
}
