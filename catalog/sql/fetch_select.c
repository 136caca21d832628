/* fetch_select.c - SELECT and VALUES: their results, DISTINCT, and compounds. */
#include "catalog/sql/fetch_parser.h"

#include <string.h>

guint select_width(const Select *select)
{
    return select->scopes->len ? ((Scope *)select->scopes->pdata[0])->results->len : 0;
}

Values select_values(const Select *select, guint index)
{
    Values values = select_result(select, 0, index)->expression.values;
    for (guint i = 1; i < select->scopes->len; i++) {
        Values more = select_result(select, i, index)->expression.values;
        const char *affinity = values.affinity;
        bool keeps = g_strcmp0(more.affinity, affinity) == 0 ||
                     (more.form == FORM_BYTES && values.form == FORM_BLOB);
        values = values_merge(values, more);
        values.affinity = keeps ? affinity : NULL;
    }
    return values;
}

void result_need(Parser *parser, ResultColumn *result, Need *need)
{
    if (!may_be_handle(result->expression.values))
        return;
    need(parser, &result->expression);
    result->is_edited = true;
    if (result->is_located && !may_be_handle(result->expression.values))
        parser_refuse(parser, parser_format(parser,
                                            "%s is compared by its bytes, and so has no one "
                                            "location; give blob_uri() and its kin the column "
                                            "itself, and not this alias",
                                            result->name));
}

void select_need(Parser *parser, Select *select, guint index, Need *need)
{
    for (guint i = 0; i < select->scopes->len; i++)
        result_need(parser, select_result(select, i, index), need);
}

/* A subquery's column is named as SQLite names it, also where the result is edited. */
static ResultColumn *parse_result(Parser *parser, bool is_subquery)
{
    guint edits = parser->edits->len;
    guint scopes = parser->scopes->len;
    ResultColumn *result = PARSER_NEW(parser, ResultColumn, parse_expression(parser));
    const Expression *expression = &result->expression;
    result->is_edited = parser->edits->len > edits;
    result->has_subquery = parser->scopes->len > scopes;
    result->name = parser_alias(parser);
    result->has_alias = result->name != NULL;
    result->needs_alias = !result->has_alias;
    if (result->has_alias)
        return result;
    if (expression->column)
        result->name = expression->column->name;
    else if (expression->collated && is_subquery)
        result->name = expression->collated;
    else if (!parser->error)
        result->name = g_strchomp(parser_keep(
            parser, g_strndup(expression->start, parser->at.start - expression->start)));
    else
        result->name = "";
    return result;
}

/* Takes `*` or `table.*`. Each of its results spans all of that text. */
static bool take_star(Parser *parser, GPtrArray *results)
{
    const char *start = parser->at.start;
    const char *table = NULL;
    if (parser->at.type != TOKEN_SYMBOL && TOKENS_START_WITH(tokens_start(parser->at.end), ". *") &&
        !g_ascii_isdigit(*start)) {
        table = parser_name(parser);
        parser_advance(parser);
    }
    if (!parser_take(parser, "*"))
        return false;
    const Scope *scope = parser->scope;
    for (guint i = 0; i < scope->sources->len; i++) {
        const FromItem *source = scope->sources->pdata[i];
        if (table && g_ascii_strcasecmp(source->name, table) != 0)
            continue;
        for (guint j = 0; j < source->columns->len; j++) {
            const SourceColumn *column = source->columns->pdata[j];
            if (column->is_hidden || (column->is_merged && !table))
                continue;
            note_read(parser, column);
            Expression expression = column_expression(parser, column, false);
            expression.start = start;
            expression.end = parser->passed;
            g_ptr_array_add(results, PARSER_NEW(parser, ResultColumn, expression, column->name,
                                                .is_edited = scope->has_new_join));
        }
    }
    return true;
}

/* Whether a blob's row id is selected beside it, at the same place in each part. Then rows that
 * agree in the id have the same handle, and the others differ whatever their bytes are. */
static bool is_beside_row_id(const Select *select, guint index)
{
    const SourceColumn *model = select_result(select, 0, index)->expression.column;
    for (guint place = 0; model && model->id && place < select_width(select); place++) {
        bool holds = true;
        for (guint i = 0; holds && i < select->scopes->len; i++) {
            const ResultColumn *result = select_result(select, i, index);
            const SourceColumn *blob = result->expression.column;
            const SourceColumn *id = select_result(select, i, place)->expression.column;
            holds = blob && id && blob->id == model->id && id->id == ROW_ID_COLUMN &&
                    id->source == blob->source && !id->sql && !blob->sql &&
                    may_be_handle(result->expression.values);
        }
        if (holds)
            return place < index || select->scopes->len == 1; /* a compound sorts its rows */
    }
    return false;
}

static void compare_rows(Parser *parser, Select *select)
{
    for (guint i = 0; i < select_width(select); i++)
        if (!is_beside_row_id(select, i))
            select_need(parser, select, i, need_key);
}

static void skip_to_from(Parser *parser)
{
    while (!starts_clause(parser->at))
        if (!parser_take(parser, "DISTINCT FROM"))
            parser_skip(parser);
}

void parse_clauses(Parser *parser)
{
    parse_conditions(parser);
    if (parser_take(parser, "WHERE"))
        parse_value(parser);
    if (parser_take(parser, "GROUP BY"))
        parse_terms(parser, false);
    if (parser_take(parser, "HAVING"))
        parse_value(parser);
}

/* Windows are resolved where results use them, and so they see no aliases. */
static void parse_windows(Parser *parser)
{
    if (!parser_take(parser, "WINDOW"))
        return;
    do {
        parser_name(parser);
        parser_expect(parser, "AS");
        parse_window(parser);
    } while (parser_take(parser, ","));
}

Tokens parse_from_first(Parser *parser, const char **list_end)
{
    Tokens first = parser->at;
    skip_to_from(parser);
    *list_end = parser->at.start;
    if (parser_take(parser, "FROM"))
        parse_from(parser);
    Tokens rest = parser->at;
    parser_seek(parser, first);
    return rest;
}

/* The sources are parsed first, since the results name their columns. */
static void parse_simple_select(Parser *parser, bool is_subquery)
{
    Scope *scope = parser->scope;
    bool is_distinct = !parser_take(parser, "ALL") && parser_take(parser, "DISTINCT");
    const char *end;
    Tokens rest = parse_from_first(parser, &end);

    GPtrArray *results = parser_array(parser);
    do
        if (!take_star(parser, results))
            g_ptr_array_add(results, parse_result(parser, is_subquery));
    while (parser_take(parser, ","));
    if (parser->at.start != end)
        parser_give_up(parser);
    parser_seek(parser, rest);

    scope->results = results;
    if (is_distinct) {
        Select alone = {parser_array(parser)};
        g_ptr_array_add(alone.scopes, scope);
        compare_rows(parser, &alone);
    }
    parse_clauses(parser);
    scope->results = NULL;
    parse_windows(parser);
    scope->results = results;
}

static void parse_row(Parser *parser)
{
    GPtrArray *results = parser_array(parser);
    parser_expect(parser, "(");
    do
        g_ptr_array_add(results, PARSER_NEW(parser, ResultColumn, parse_expression(parser),
                                            parser_format(parser, "column%u", results->len + 1)));
    while (parser_take(parser, ","));
    parser_expect(parser, ")");
    parser->scope->results = results;
}

static void add_scope(Parser *parser, Select *select)
{
    if (select->scopes->len == 0 || parser->scope->results->len == select_width(select))
        g_ptr_array_add(select->scopes, parser->scope);
    else
        parser_give_up(parser);
}

static bool take_compound_operator(Parser *parser, Select *select)
{
    if (parser_take(parser, "UNION ALL"))
        return true;
    bool is_taken = parser_take(parser, "UNION") || parser_take(parser, "INTERSECT") ||
                    parser_take(parser, "EXCEPT");
    select->is_distinct |= is_taken;
    return is_taken;
}

/* A column of a compound subquery has the affinity of its parts, which a call around it would hide.
 * So where the parts give blobs and other values, each part fetches its own. */
static void keep_affinities(Parser *parser, Select *select)
{
    for (guint i = 0; i < select_width(select); i++)
        if (select_values(select, i).form == FORM_MIXED)
            select_need(parser, select, i, need_bytes);
}

void parse_select(Parser *parser, Select *select, bool is_subquery)
{
    Scope *outer = parser->scope;
    CommonTable *common_tables = parser->common_tables;
    parse_with(parser);
    do {
        bool has_rows = parser_take(parser, "VALUES");
        if (!has_rows)
            parser_expect(parser, "SELECT");
        do {
            scope_begin(parser, outer);
            if (has_rows)
                parse_row(parser);
            else
                parse_simple_select(parser, is_subquery);
            add_scope(parser, select);
        } while (has_rows && parser_take(parser, ","));
    } while (take_compound_operator(parser, select));

    if (select->is_distinct)
        compare_rows(parser, select);
    if (is_subquery && select->scopes->len > 1 && parser->options->fetching == FETCHING_ALLOWED)
        keep_affinities(parser, select);
    parse_order_and_limit(parser, select);
    parser->scope = outer;
    parser->common_tables = common_tables;
}

Select *parse_subquery(Parser *parser)
{
    Select *select = PARSER_NEW(parser, Select, parser_array(parser));
    parser_expect(parser, "(");
    parse_select(parser, select, true);
    parser_expect(parser, ")");
    return select;
}
