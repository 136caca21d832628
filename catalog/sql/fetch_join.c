/* fetch_join.c - joins. USING and NATURAL would compare handles, and NATURAL would also compare
 * `_rowid` and `_source`. Such a join is given an ON instead, and the columns that it would have
 * merged are spelled out wherever the statement means them. */
#include "catalog/sql/fetch_parser.h"

typedef struct {
    guint first, right; /* the sources from `first` are to the left of the one at `right` */
    Tokens natural;     /* of type TOKEN_END unless the join has that word */
    bool keeps_left, keeps_right; /* the rows that have no match */
} Join;

static SourceColumn *find_left(const Parser *parser, const Join *join, const char *name)
{
    for (guint i = join->first; i < join->right; i++) {
        SourceColumn *column = source_find(parser->scope->sources->pdata[i], name);
        if (column && !(column->is_hidden && join->natural.type != TOKEN_END))
            return column;
    }
    return NULL;
}

/* `differs` is set if SQLite would join by more columns. */
static GPtrArray *common_names(Parser *parser, const Join *join, bool *differs)
{
    const FromItem *source = parser->scope->sources->pdata[join->right];
    GPtrArray *names = parser_array(parser);
    for (guint i = 0; i < source->columns->len; i++) {
        const SourceColumn *right = source->columns->pdata[i];
        const SourceColumn *left = right->is_hidden ? NULL : find_left(parser, join, right->name);
        if (left && left->is_implicit && right->is_implicit)
            *differs = true;
        else if (left)
            g_ptr_array_add(names, (char *)right->name);
    }
    return names;
}

/* Gives the condition. After this the left column's name stands for both. */
static const char *merge(Parser *parser, const Join *join, SourceColumn *left, SourceColumn *right)
{
    Expression a = column_expression(parser, left, false);
    Expression b = column_expression(parser, right, true);
    left->sql = !join->keeps_right ? a.sql
                : join->keeps_left ? parser_format(parser, "coalesce(%s, %s)", a.sql, b.sql)
                                   : b.sql;
    left->merged = !join->keeps_right ? a.values
                   : join->keeps_left ? values_merge(a.values, b.values)
                                      : b.values;
    right->is_merged = true;
    need_key(parser, &a);
    need_key(parser, &b);
    return parser_format(parser, "%s = %s", a.sql, b.sql);
}

static void parse_using(Parser *parser, const Join *join)
{
    Scope *scope = parser->scope;
    bool is_natural = join->natural.type != TOKEN_END;
    if (scope->sources->len != join->right + 1) {
        parser_refuse(parser, "USING and NATURAL cannot take a join in parentheses beside blobs; "
                              "write the condition with ON");
        return;
    }
    const char *start = is_natural ? parser->passed : parser->at.start;
    parser_take(parser, "USING");
    const GPtrArray *names =
        is_natural ? common_names(parser, join, &scope->has_new_join) : parser_names(parser);
    const char *condition = "ON 1";
    for (guint i = 0; i < names->len; i++) {
        SourceColumn *left = find_left(parser, join, names->pdata[i]);
        SourceColumn *right = source_find(scope->sources->pdata[join->right], names->pdata[i]);
        if (!left || !right) {
            parser_give_up(parser);
            return;
        }
        scope->has_new_join |= may_be_handle(left->values) || may_be_handle(right->values);
        condition = parser_format(parser, "%s AND %s", condition, merge(parser, join, left, right));
    }
    if (scope->has_new_join && is_natural)
        edit_replace(parser, join->natural.start, join->natural.end, "");
    if (scope->has_new_join)
        edit_replace(parser, start, parser->passed, condition);
}

/* It may name sources to its right and the aliases of results, so it is parsed after those. */
static void put_off_condition(Parser *parser)
{
    g_ptr_array_add(parser->scope->conditions, (char *)parser->at.start);
    while (!starts_clause(parser->at) && !starts_join(parser->at) &&
           !tokens_is_symbol(parser->at, ","))
        if (!parser_take(parser, "DISTINCT FROM") &&
            !(parser_take(parser, ".") && parser_name(parser)))
            parser_skip(parser);
    g_ptr_array_add(parser->scope->conditions, (char *)parser->at.start);
}

void parse_conditions(Parser *parser)
{
    const GPtrArray *conditions = parser->scope->conditions;
    Tokens resume = parser->at;
    for (guint i = 0; i < conditions->len; i += 2) {
        parser_seek(parser, tokens_start(conditions->pdata[i]));
        parse_value(parser);
        if (parser->at.start != conditions->pdata[i + 1])
            parser_give_up(parser);
    }
    parser_seek(parser, resume);
}

static bool take_join(Parser *parser, Join *join)
{
    if (parser_take(parser, ","))
        return true;
    if (!starts_join(parser->at))
        return false;
    for (; !parser_take(parser, "JOIN"); parser_advance(parser)) {
        if (TOKENS_START_WITH(parser->at, "NATURAL"))
            join->natural = parser->at;
        join->keeps_left |= TOKENS_START_WITH(parser->at, "LEFT", "FULL");
        join->keeps_right |= TOKENS_START_WITH(parser->at, "RIGHT", "FULL");
    }
    return true;
}

void parse_from(Parser *parser)
{
    const GPtrArray *sources = parser->scope->sources;
    guint first = sources->len;
    parse_source(parser);
    for (Join join = {first, sources->len}; take_join(parser, &join);
         join = (Join){first, sources->len}) {
        parse_source(parser);
        if (join.natural.type != TOKEN_END || TOKENS_START_WITH(parser->at, "USING"))
            parse_using(parser, &join);
        else if (parser_take(parser, "ON"))
            put_off_condition(parser);
    }
}
