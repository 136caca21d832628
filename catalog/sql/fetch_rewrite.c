/* fetch_rewrite.c - parses whole statements, and applies the edits that the parser has noted. */
#include "catalog/db/query.h"
#include "catalog/db/table.h"
#include "catalog/sql/fetch_parser.h"

/* A statement needs no parsing if it reads no table with files, makes no handle, and has none of
 * the few other things that are edited or refused here. */
static bool may_need_edits(Catalog *catalog, const char *sql, bool is_write, bool *may,
                           GError **error)
{
    g_autoptr(GHashTable) tables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(Query) query =
        query_start(catalog,
                    "SELECT lower(name) FROM rowfs_tables t WHERE " LIVE " AND EXISTS "
                    "(SELECT 1 FROM rowfs_columns WHERE tab = t.id AND has_files)",
                    NULL);
    while (query_next(&query))
        g_hash_table_add(tables, query_string(&query, 0));

    bool reads = false; /* a table may be named from here on */
    bool updates = false;
    bool selects = false;
    *may = false;
    for (Tokens at = tokens_start(sql); !*may && at.type != TOKEN_END; tokens_advance(&at)) {
        updates |= TOKENS_START_WITH(at, "UPDATE");
        selects |= TOKENS_START_WITH(at, "SELECT");
        reads |= TOKENS_START_WITH(at, "FROM", "UPDATE", "IN");
        g_autofree char *name = reads ? tokens_lower_name(at) : NULL;
        *may = (name && g_hash_table_contains(tables, name)) || TOKENS_START_WITH(at, "NATURAL") ||
               is_rowid(at) || (updates && selects) ||
               (is_write && TOKENS_START_WITH(at, ") IN")) ||
               (tokens_is_name(at) && call_makes_handles(at));
    }
    return query_ok(&query, error);
}

static void skip_conflict_clause(Parser *parser)
{
    if (parser_take(parser, "OR"))
        parser_advance(parser);
}

static void parse_insert(Parser *parser)
{
    skip_conflict_clause(parser);
    parser_expect(parser, "INTO");
    do
        parser_name(parser);
    while (parser_take(parser, ".") || parser_take(parser, "AS"));
    parser_names(parser);
    if (!parser_take(parser, "DEFAULT VALUES"))
        parse_select(parser, &(Select){parser_array(parser)}, false);
}

/* The values keep their handles, also in `(a, b) = (...)`. */
static void parse_assignment(Parser *parser)
{
    GPtrArray *names = parser_names(parser);
    if (names->len == 0)
        g_ptr_array_add(names, (char *)parser_name(parser));
    guint count = names->len;
    for (guint i = 0; i < count; i++)
        g_ptr_array_add(parser->update->assigned,
                        source_find(parser->scope->sources->pdata[0], names->pdata[i]));
    parser_expect(parser, "=");
    parser_take(parser, "=");
    if (count > 1 && starts_subquery(parser->at)) {
        parse_subquery(parser);
    } else if (count > 1 && !TOKENS_START_WITH(parser->at, "( (") && parser_take(parser, "(")) {
        do
            parse_expression(parser);
        while (parser_take(parser, ","));
        parser_expect(parser, ")");
    } else {
        parse_expression(parser);
    }
}

/* SQLite would let such a subquery see the rows that it happens to have changed already. */
static void check_update(Parser *parser, const Update *update)
{
    for (guint i = 0; update->is_correlated && i < update->assigned->len; i++) {
        const SourceColumn *assigned = update->assigned->pdata[i];
        for (guint j = 0; assigned && j < update->read->len; j++)
            if (assigned->id == ((SourceColumn *)update->read->pdata[j])->id)
                parser_refuse(parser, parser_format(parser,
                                                    "a subquery reads %s while the statement "
                                                    "changes it, so the result would depend on the "
                                                    "order of the rows; write UPDATE ... FROM",
                                                    assigned->name));
    }
}

static void parse_assignments(Parser *parser)
{
    parser_expect(parser, "SET");
    const char *end;
    Tokens rest = parse_from_first(parser, &end);
    Update update = {parser->scope, parser_array(parser), parser_array(parser)};
    parser->update = &update;
    do
        parse_assignment(parser);
    while (parser_take(parser, ","));
    parser->update = NULL;
    if (parser->scope->sources->len == 1)
        check_update(parser, &update);
    if (parser->at.start != end)
        parser_give_up(parser);
    parser_seek(parser, rest);
}

static void parse_change(Parser *parser, bool is_update)
{
    scope_begin(parser, NULL);
    skip_conflict_clause(parser);
    parse_table(parser, false);
    if (is_update)
        parse_assignments(parser);
    parse_clauses(parser);
    parse_order_and_limit(parser, NULL);
}

static void parse_query(Parser *parser)
{
    Select select = {parser_array(parser)};
    parse_select(parser, &select, false);
    for (guint i = 0; parser->options->results && i < select_width(&select); i++) {
        Values values = select_values(&select, i);
        g_array_append_val(parser->options->results, values);
    }
}

/* The caller refuses RETURNING. */
static void parse_statement(Parser *parser)
{
    if (parser_take(parser, "EXPLAIN"))
        parser_take(parser, "QUERY PLAN");
    if (parser_take(parser, "PRAGMA"))
        return;
    parse_with(parser);
    if (parser_take(parser, "INSERT") || parser_take(parser, "REPLACE"))
        parse_insert(parser);
    else if (parser_take(parser, "UPDATE"))
        parse_change(parser, true);
    else if (parser_take(parser, "DELETE FROM"))
        parse_change(parser, false);
    else
        parse_query(parser);
    if (parser->at.type != TOKEN_END && !TOKENS_START_WITH(parser->at, ";", "RETURNING"))
        parser_give_up(parser);
}

/* Spells out the `*` whose results start at `first` if any is edited, and gives their end. */
static guint expand_star(Parser *parser, const GPtrArray *results, guint first)
{
    const Expression *star = &((ResultColumn *)results->pdata[first])->expression;
    g_autoptr(GString) sql = g_string_new(NULL);
    bool is_edited = false;
    guint i = first;
    for (; i < results->len; i++) {
        const ResultColumn *result = results->pdata[i];
        if (result->expression.start != star->start)
            break;
        append_sql(sql, "%s%s AS \"%w\"", i > first ? ", " : "", result->expression.sql,
                   result->name);
        is_edited |= result->is_edited;
    }
    if (is_edited)
        edit_replace(parser, star->start, star->end, sql->str);
    return i;
}

static void name_results(Parser *parser, const GPtrArray *results)
{
    for (guint i = 0; results && i < results->len;) {
        const ResultColumn *result = results->pdata[i];
        if (result->needs_alias && (result->is_edited || result->has_subquery))
            edit_add_alias(parser, result->expression.end, result->name);
        i = result->expression.sql ? expand_star(parser, results, i) : i + 1;
    }
}

bool fetch_rewrite(Catalog *catalog, const char *sql, const FetchOptions *options, char **rewritten,
                   GError **error)
{
    bool may;
    *rewritten = NULL;
    if (!may_need_edits(catalog, sql, options->is_write, &may, error))
        return false;
    if (!may)
        return true;

    g_auto(Parser) parser;
    parser_init(&parser, catalog, sql, options);
    parse_statement(&parser);
    if (parser.error) {
        g_propagate_error(error, g_steal_pointer(&parser.error));
        return false;
    }
    for (guint i = 0; i < parser.scopes->len; i++)
        name_results(&parser, ((Scope *)parser.scopes->pdata[i])->results);
    if (parser.is_changed)
        *rewritten = edits_apply(&parser, sql);
    return true;
}
