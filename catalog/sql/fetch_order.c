/* fetch_order.c - GROUP BY and ORDER BY, whose terms may be the numbers or aliases of results. */
#include "catalog/sql/fetch_parser.h"

#include <string.h>

static bool ends_term(Tokens at)
{
    return starts_clause(at) || TOKENS_START_WITH(at, ",", "ASC", "DESC", "NULLS");
}

static void skip_direction(Parser *parser)
{
    while (TOKENS_START_WITH(parser->at, "ASC", "DESC", "NULLS", "FIRST", "LAST"))
        parser_advance(parser);
}

/* Finds the one token of a term that has only parentheses, signs and COLLATE around it. */
static bool find_lone_token(Tokens at, Tokens *token, Tokens *after)
{
    int depth = 0;
    bool has_sign = false;
    for (; tokens_is_symbol(at, "(+-") || TOKENS_START_WITH(at, "likely (", "unlikely (");
         tokens_advance(&at)) {
        depth += tokens_is_symbol(at, "(");
        has_sign |= tokens_is_symbol(at, "+-");
    }
    *token = at;
    for (tokens_advance(&at);
         (depth > 0 && tokens_is_symbol(at, ")")) || tokens_take(&at, "COLLATE");
         tokens_advance(&at))
        depth -= tokens_is_symbol(at, ")");
    *after = at;
    return depth == 0 && ends_term(at) && tokens_is_name(*token) &&
           (!has_sign || g_ascii_isdigit(*token->start));
}

/* The index of the result that the token numbers or, if `by_alias`, names; else -1. */
static int find_result(const Scope *scope, Tokens token, bool by_alias)
{
    g_autofree char *text = tokens_name(token);
    guint index;
    if (!g_ascii_isdigit(*token.start))
        return by_alias && g_ptr_array_find(scope->results, scope_find_alias(scope, text), &index)
                   ? (int)index
                   : -1;
    char *end;
    guint64 number = g_ascii_strtoull(text, &end, strpbrk(text, "xX") ? 16 : 10);
    return !*end && number >= 1 && number <= scope->results->len ? (int)number - 1 : -1;
}

static void parse_key(Parser *parser)
{
    Expression key = parse_expression(parser);
    need_key(parser, &key);
}

void parse_sort_keys(Parser *parser)
{
    do {
        parse_key(parser);
        skip_direction(parser);
    } while (parser_take(parser, ","));
}

/* A result that is a bare column keeps its handle, and the term names that column again. */
static void use_result(Parser *parser, int index, Tokens token)
{
    ResultColumn *result = parser->scope->results->pdata[index];
    const SourceColumn *column = result->expression.column;
    if (column && !column->sql && may_be_handle(result->expression.values) &&
        g_ptr_array_find(parser->scope->sources, column->source, NULL)) {
        Expression key = column_expression(parser, column, true);
        need_key(parser, &key);
        edit_replace(parser, token.start, token.end, key.sql);
    } else {
        result_need(parser, result, need_key);
    }
}

void parse_terms(Parser *parser, bool is_order)
{
    do {
        Tokens token, after;
        int index = parser->scope->results && find_lone_token(parser->at, &token, &after)
                        ? find_result(parser->scope, token, is_order)
                        : -1;
        if (index < 0) {
            parse_key(parser);
        } else {
            bool is_bare = token.start == parser->at.start;
            if (is_bare)
                use_result(parser, index, token);
            else
                result_need(parser, parser->scope->results->pdata[index], need_key);
            parser_seek(parser, after);
        }
        skip_direction(parser);
    } while (parser_take(parser, ","));
}

static bool is_spelled(const Expression *expression, const char *start, const char *end)
{
    Tokens a = tokens_start(expression->start);
    Tokens b = tokens_start(start);
    for (; a.start < expression->end && b.start < end; tokens_advance(&a), tokens_advance(&b)) {
        size_t size = a.end - a.start;
        if (size != (size_t)(b.end - b.start) ||
            (a.type == TOKEN_STRING ? strncmp : g_ascii_strncasecmp)(a.start, b.start, size) != 0)
            return false;
    }
    return a.start >= expression->end && b.start >= end;
}

/* In one part of a compound: the result that a term numbers, names or repeats; or -1. */
static int match_term(const Scope *scope, const char *start, const char *end)
{
    Tokens token, after;
    bool is_lone = find_lone_token(tokens_start(start), &token, &after);
    int index = is_lone ? find_result(scope, token, true) : -1;
    Tokens rest = tokens_start(start);
    g_autofree char *table = is_lone ? NULL : tokens_take_text(&rest, TOKEN_NAME);
    bool is_qualified = table && tokens_take(&rest, ".") && rest.end == end;
    g_autofree char *name = is_lone ? tokens_name(token) : is_qualified ? tokens_name(rest) : NULL;
    for (guint i = 0; index < 0 && i < scope->results->len; i++) {
        const Expression *result = &((ResultColumn *)scope->results->pdata[i])->expression;
        const SourceColumn *column = name ? result->column : NULL;
        if (column ? g_ascii_strcasecmp(column->name, name) == 0 &&
                         (!table || g_ascii_strcasecmp(column->source->name, table) == 0)
                   : is_spelled(result, start, end))
            index = (int)i;
    }
    return index;
}

/* SQLite would not know an edited result by its text, so the term becomes its number. A term that
 * is not found here may be any result. */
static void parse_compound_term(Parser *parser, Select *select)
{
    const char *start = parser->at.start;
    const char *end = NULL; /* of what comes before COLLATE */
    do {
        if (!end && TOKENS_START_WITH(parser->at, "COLLATE"))
            end = parser->passed;
        parser_skip(parser);
    } while (!ends_term(parser->at));
    end = end ? end : parser->passed;

    int index = -1;
    for (guint i = 0; index < 0 && i < select->scopes->len; i++)
        index = match_term(select->scopes->pdata[i], start, end);
    for (guint i = 0; i < select_width(select); i++)
        if (index < 0 || (guint)index == i)
            select_need(parser, select, i, need_key);
    if (index >= 0 && !g_ascii_isdigit(*start) && *start != '(')
        edit_replace(parser, start, end, parser_format(parser, "%d", index + 1));
    skip_direction(parser);
}

void parse_order_and_limit(Parser *parser, Select *select)
{
    bool is_ordered = parser_take(parser, "ORDER BY");
    if (is_ordered && select && select->scopes->len > 1) {
        do
            parse_compound_term(parser, select);
        while (parser_take(parser, ","));
    } else if (is_ordered) {
        parse_terms(parser, true);
    }
    if (!parser_take(parser, "LIMIT"))
        return;
    do
        parse_value(parser);
    while (parser_take(parser, "OFFSET") || parser_take(parser, ","));
}
