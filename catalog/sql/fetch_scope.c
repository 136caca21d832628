/* fetch_scope.c - finds the column or alias that a name stands for, by SQLite's rules. */
#include "catalog/sql/fetch_parser.h"

Scope *scope_begin(Parser *parser, Scope *outer)
{
    parser->scope =
        PARSER_NEW(parser, Scope, outer, parser_array(parser), .conditions = parser_array(parser));
    g_ptr_array_add(parser->scopes, parser->scope);
    return parser->scope;
}

SourceColumn *source_find(const FromItem *source, const char *name)
{
    for (guint i = 0; i < source->columns->len; i++) {
        SourceColumn *column = source->columns->pdata[i];
        if (g_ascii_strcasecmp(column->name, name) == 0)
            return column;
    }
    return NULL;
}

SourceColumn *source_add(Parser *parser, FromItem *source, const char *name, Values values)
{
    SourceColumn *column = PARSER_NEW(parser, SourceColumn, name, values, source);
    g_ptr_array_add(source->columns, column);
    return column;
}

Expression column_expression(Parser *parser, const SourceColumn *column, bool is_qualified)
{
    if (column->sql && !is_qualified)
        return (Expression){.sql = column->sql, .values = column->merged, .column = column};
    const char *sql = parser_format(parser, "\"%w\".\"%w\"", column->source->name, column->name);
    return (Expression){.sql = sql, .values = column->values, .column = column};
}

ResultColumn *scope_find_alias(const Scope *scope, const char *name)
{
    for (guint i = 0; scope->results && i < scope->results->len; i++) {
        ResultColumn *result = scope->results->pdata[i];
        if (result->has_alias && g_ascii_strcasecmp(result->name, name) == 0)
            return result;
    }
    return NULL;
}

static const SourceColumn *find_column(const Scope *scope, const char *table, const char *name)
{
    for (guint i = 0; i < scope->sources->len; i++) {
        const FromItem *source = scope->sources->pdata[i];
        const SourceColumn *column = !table || g_ascii_strcasecmp(source->name, table) == 0
                                         ? source_find(source, name)
                                         : NULL;
        if (column)
            return column;
    }
    return NULL;
}

/* SQLite knows these without any column of the name. */
static bool is_constant(Tokens name)
{
    return TOKENS_START_WITH(name, "true", "false", "current_date", "current_time",
                             "current_timestamp");
}

bool is_rowid(Tokens token)
{
    g_autofree char *name = tokens_is_name(token) ? tokens_lower_name(token) : NULL;
    return name && g_strv_contains((const char *[]){"rowid", "_rowid_", "oid", NULL}, name);
}

void note_read(Parser *parser, const SourceColumn *column)
{
    Update *update = parser->update;
    if (!update || parser->scope == update->scope)
        return;
    if (g_ptr_array_find(update->scope->sources, column->source, NULL))
        update->is_correlated = true;
    else if (column->id)
        g_ptr_array_add(update->read, (void *)column);
}

void parse_column(Parser *parser, Expression *expression)
{
    Tokens first = parser->at;
    const char *table = NULL;
    const char *name = parser_name(parser);
    while (parser_take(parser, ".")) {
        table = name;
        name = parser_name(parser);
    }

    for (Scope *scope = parser->scope; scope; scope = scope->outer) {
        const SourceColumn *column = find_column(scope, table, name);
        ResultColumn *result = column || table ? NULL : scope_find_alias(scope, name);
        if (!column && !result)
            continue;
        scope->uses++;
        if (column)
            note_read(parser, column);
        *expression = (Expression){.values = column ? column->values : result->expression.values,
                                   .column = column,
                                   .result = result};
        if (column && column->sql && !table && scope->has_new_join) {
            expression->values = column->merged;
            edit_replace(parser, first.start, parser->passed, column->sql);
        }
        return;
    }
    if (is_rowid(tokens_start(name))) {
        if (parser->options->fetching != FETCHING_TOLERATED) /* there it is a table function's */
            parser_refuse(parser, "a table has no rowid; write _rowid, which counts from 0");
    } else if (!is_constant(first)) {
        parser_seek(parser, first);
        parser_give_up(parser);
    }
}
