/* fetch_from.c - FROM and WITH: which columns each source has, and how sources are joined. */
#include "catalog/db/query.h"
#include "catalog/db/table.h"
#include "catalog/sql/fetch_parser.h"

static FromItem *source_new(Parser *parser, const char *name)
{
    return PARSER_NEW(parser, FromItem, name, parser_array(parser));
}

Values fetch_values_of(const Column *column)
{
    if (column->type == COLUMN_BLOB)
        return (Values){FORM_BLOB, "BLOB"};
    if (column->type == COLUMN_BLOB_LIST)
        return (Values){FORM_LIST};
    if (!column->has_files || column->type == COLUMN_INTEGER || column->type == COLUMN_REAL)
        return (Values){FORM_PLAIN};
    return column->type == COLUMN_TEXT ? (Values){FORM_TEXT, "TEXT"} : (Values){FORM_MIXED};
}

static SourceColumn *add_implicit(Parser *parser, FromItem *source, const char *name)
{
    SourceColumn *column = source_add(parser, source, name, (Values){});
    column->is_implicit = true;
    column->is_hidden = parser->options->is_write;
    return column;
}

static void add_table_columns(Parser *parser, FromItem *source, const Table *table)
{
    add_implicit(parser, source, "_rowid")->id = ROW_ID_COLUMN;
    for (guint i = 0; i < table->columns->len; i++) {
        const Column *column = &g_array_index(table->columns, Column, i);
        const char *name = parser_keep(parser, g_strdup(column->name));
        source_add(parser, source, name, fetch_values_of(column))->id = column->id;
    }
    add_implicit(parser, source, "_source");
}

/* Of a table function, or of one of SQLite's or the catalog's own tables. */
static void add_other_columns(Parser *parser, FromItem *source)
{
    g_auto(Query) query =
        query_start(parser->catalog, "SELECT name, hidden = 1 FROM pragma_table_xinfo(?2)",
                    ARGS(arg_text(source->name)));
    while (query_next(&query))
        source_add(parser, source, parser_keep(parser, query_string(&query, 0)), (Values){})
            ->is_hidden = query_int(&query, 1);
    if (source->columns->len == 0)
        parser_give_up(parser);
}

/* SQLite calls the second `a` of a subquery `a:1`. `names` may be NULL. */
static void add_result_columns(Parser *parser, FromItem *source, const Select *select,
                               const GPtrArray *names)
{
    for (guint i = 0; i < select_width(select); i++) {
        const ResultColumn *result = select_result(select, 0, i);
        const Expression *expression = &result->expression;
        const char *given = names && i < names->len ? names->pdata[i] : result->name;
        const char *name = given;
        for (int count = 1; source_find(source, name); count++)
            name = parser_format(parser, "%s:%d", given, count);
        source_add(parser, source, name, select_values(select, i))->is_implicit =
            expression->sql && expression->column->is_implicit && given == result->name;
    }
}

void parse_with(Parser *parser)
{
    if (!parser_take(parser, "WITH"))
        return;
    parser_take(parser, "RECURSIVE");
    const CommonTable *around = parser->common_tables;
    do {
        CommonTable *table = PARSER_NEW(parser, CommonTable, parser->common_tables);
        table->name = parser_name(parser);
        table->names = parser_names(parser);
        while (parser->at.type == TOKEN_WORD) /* AS NOT MATERIALIZED */
            parser_advance(parser);
        table->body = tokens_start(parser->at.end);
        parser_skip(parser);
        parser->common_tables = table;
    } while (parser_take(parser, ","));
    for (CommonTable *table = parser->common_tables; table != around; table = table->next)
        table->first = parser->common_tables;
}

static unsigned count_uses(const Scope *scope)
{
    return scope ? scope->uses + count_uses(scope->outer) : 0;
}

/* SQLite resolves the names in a WITH table where the table is used. */
static void parse_common_table(Parser *parser, CommonTable *table)
{
    Parser before = *parser;
    table->select = PARSER_NEW(parser, Select, parser_array(parser));
    table->outer = parser->scope = parser->scope->outer;
    unsigned uses = count_uses(table->outer);
    parser->common_tables = table->first;
    parser_seek(parser, table->body);
    parse_select(parser, table->select, true);
    parser_expect(parser, ")");
    table->is_correlated = uses != count_uses(table->outer);
    table->is_parsed = true;

    /* The recursion took these columns to hold no handles. */
    for (guint i = 0; table->is_recursive && i < select_width(table->select); i++)
        if (!may_be_handle(select_result(table->select, 0, i)->expression.values))
            select_need(parser, table->select, i, need_bytes);
    parser_seek(parser, before.at);
    parser->passed = before.passed;
    parser->scope = before.scope;
    parser->common_tables = before.common_tables;
}

static void add_common_columns(Parser *parser, FromItem *source, CommonTable *table)
{
    if (!table->select)
        parse_common_table(parser, table);
    else if (table->is_correlated && table->outer != parser->scope->outer)
        parser_refuse(parser, "a WITH table that names columns of a query around it can be used "
                              "only once beside blobs; write it as a subquery");
    add_result_columns(parser, source, table->select, table->names);
    table->is_recursive |= !table->is_parsed;
    for (guint i = 0; !table->is_parsed && i < source->columns->len; i++) {
        Values *values = &((SourceColumn *)source->columns->pdata[i])->values;
        if (may_be_handle(*values))
            *values = (Values){FORM_MIXED, .was_fetched = table->select->is_distinct};
        else
            values->form = FORM_PLAIN;
    }
}

/* The members of a list are blobs. */
static void parse_table_arguments(Parser *parser, FromItem *source)
{
    if (parser_take(parser, "( )") || !parser_take(parser, "("))
        return;
    Expression first = parse_expression(parser);
    bool lists = first.values.form == FORM_LIST &&
                 TOKENS_START_WITH(tokens_start(source->name), "json_each", "json_tree");
    for (guint i = 0; lists && i < source->columns->len; i++) {
        SourceColumn *column = source->columns->pdata[i];
        if (TOKENS_START_WITH(tokens_start(column->name), "value", "atom", "json"))
            column->values.form = g_str_equal(column->name, "json") ? FORM_LIST : FORM_BLOB;
    }
    if (!lists)
        need_bytes(parser, &first);
    while (parser_take(parser, ","))
        parse_value(parser);
    parser_expect(parser, ")");
}

FromItem *parse_table_name(Parser *parser, bool may_be_common)
{
    FromItem *source = source_new(parser, parser_name(parser));
    CommonTable *common = may_be_common ? parser->common_tables : NULL;
    if (parser_take(parser, ".")) {
        source->name = parser_name(parser);
        common = NULL;
    }
    while (common && g_ascii_strcasecmp(common->name, source->name) != 0)
        common = common->next;

    g_autoptr(GError) absence = NULL;
    g_autoptr(Table) table = common ? NULL : table_get(parser->catalog, source->name, &absence);
    if (common)
        add_common_columns(parser, source, common);
    else if (table)
        add_table_columns(parser, source, table);
    else if (error_is(absence, ERROR_NOT_FOUND))
        add_other_columns(parser, source);
    else
        parser_refuse(parser, absence->message);
    parse_table_arguments(parser, source);
    return source;
}

void parse_table(Parser *parser, bool may_be_common)
{
    FromItem *source = parse_table_name(parser, may_be_common);
    const char *alias = parser_alias(parser);
    source->name = alias ? alias : source->name;
    if (!parser_take(parser, "NOT INDEXED") && parser_take(parser, "INDEXED BY"))
        parser_name(parser);
    g_ptr_array_add(parser->scope->sources, source);
}

/* A subquery cannot see the sources beside it. It gets a name, for the edits that need one. */
static void parse_subquery_source(Parser *parser)
{
    Scope *scope = parser->scope;
    parser->scope = scope->outer;
    const Select *select = parse_subquery(parser);
    parser->scope = scope;
    FromItem *source = source_new(parser, parser_alias(parser));
    if (!source->name) {
        source->name = parser_format(parser, "rowfs_subquery_%u", parser->edits->len);
        edit_add_alias(parser, parser->passed, source->name);
    }
    add_result_columns(parser, source, select, NULL);
    g_ptr_array_add(scope->sources, source);
}

void parse_source(Parser *parser)
{
    if (starts_subquery(parser->at)) {
        parse_subquery_source(parser);
    } else if (parser_take(parser, "(")) {
        guint count = parser->scope->sources->len;
        parse_from(parser);
        parser_expect(parser, ")");
        const char *alias = parser_alias(parser);
        if (alias && parser->scope->sources->len == count + 1)
            ((FromItem *)parser->scope->sources->pdata[count])->name = alias;
        else if (alias)
            parser_give_up(parser);
    } else {
        parse_table(parser, true);
    }
}
