/* fetch_expression.c - operands and operators. Every operator but a test for null needs the bytes
 * of its operands, so their precedence hardly matters, and an expression is read as a flat
 * sequence. */
#include "catalog/sql/fetch_parser.h"

#define OPERATOR_SYMBOLS "=<>!|&+-*/%~"

static bool touches(const Parser *parser)
{
    return parser->at.start == parser->passed;
}

void parse_value(Parser *parser)
{
    Expression expression = parse_expression(parser);
    need_bytes(parser, &expression);
}

static void need_all_bytes(Parser *parser, Select *select)
{
    for (guint i = 0; i < select_width(select); i++)
        select_need(parser, select, i, need_bytes);
}

static Values parse_case(Parser *parser)
{
    Values values = {FORM_BYTES};
    if (!TOKENS_START_WITH(parser->at, "WHEN"))
        parse_value(parser);
    while (parser_take(parser, "WHEN")) {
        parse_value(parser);
        parser_expect(parser, "THEN");
        values = values_merge(values, parse_expression(parser).values);
    }
    if (parser_take(parser, "ELSE"))
        values = values_merge(values, parse_expression(parser).values);
    parser_expect(parser, "END");
    return values;
}

static void parse_cast(Parser *parser)
{
    parse_value(parser);
    parser_expect(parser, "AS");
    while (parser->at.type != TOKEN_END && !parser_take(parser, ")"))
        parser_skip(parser);
}

/* The rest of a row value. In a write SQLite would look up the columns of `(a, b) IN ...` in their
 * virtual table, and then compare by their affinity alone. A subquery around each prevents that. */
static void parse_members(Parser *parser, Expression first)
{
    GPtrArray *members = parser_array(parser);
    g_ptr_array_add(members, parser_keep(parser, g_memdup2(&first, sizeof first)));
    while (parser_take(parser, ",")) {
        Expression member = parse_expression(parser);
        g_ptr_array_add(members, parser_keep(parser, g_memdup2(&member, sizeof member)));
    }
    parser_expect(parser, ")");
    bool is_looked_up = parser->options->is_write && TOKENS_START_WITH(parser->at, "IN");
    for (guint i = 0; i < members->len; i++) {
        Expression *member = members->pdata[i];
        if (is_looked_up && member->column && member->column->id != ROW_ID_COLUMN &&
            !may_be_handle(member->values))
            edit_enclose(parser, member, "(SELECT ", ")");
        need_bytes(parser, member);
    }
}

/* A subquery, an expression, or a row of them. */
static Expression parse_parentheses(Parser *parser)
{
    if (starts_subquery(parser->at)) {
        Select *select = parse_subquery(parser);
        if (select_width(select) == 1)
            return (Expression){.values = select_values(select, 0), .select = select};
        need_all_bytes(parser, select);
        return (Expression){};
    }
    parser_expect(parser, "(");
    Expression first = parse_expression(parser);
    if (!tokens_is_symbol(parser->at, ",")) {
        parser_expect(parser, ")");
        return first;
    }
    parse_members(parser, first);
    return (Expression){};
}

/* The tokens split `1.5`, `?1` and `x'00'`. */
static bool take_literal(Parser *parser, Values *values)
{
    Tokens at = parser->at;
    Tokens next = tokens_start(at.end);
    if (parser_take(parser, "NULL")) {
        values->form = FORM_BYTES;
    } else if (TOKENS_START_WITH(at, "x") && next.type == TOKEN_STRING && next.start == at.end) {
        values->form = FORM_BYTES;
        parser_advance(parser);
        parser_advance(parser);
    } else if (at.type == TOKEN_STRING && !tokens_is_symbol(next, ".")) {
        parser_advance(parser);
    } else if (tokens_is_symbol(at, ".?:@#") ||
               (at.type == TOKEN_WORD && (g_ascii_isdigit(*at.start) || *at.start == '$'))) {
        do
            parser_advance(parser);
        while (touches(parser) &&
               (parser->at.type == TOKEN_WORD || tokens_is_symbol(parser->at, ".")) &&
               (*at.start != '?' || g_ascii_isdigit(*parser->at.start)));
    } else {
        return false;
    }
    return true;
}

static Expression parse_operand(Parser *parser)
{
    const char *start = parser->at.start;
    Expression operand = {};
    if (tokens_is_symbol(parser->at, "("))
        operand = parse_parentheses(parser);
    else if (parser_take(parser, "CASE"))
        operand.values = parse_case(parser);
    else if (parser_take(parser, "CAST ("))
        parse_cast(parser);
    else if (parser_take(parser, "EXISTS"))
        parse_subquery(parser);
    else if (tokens_is_name(parser->at) && tokens_is_symbol(tokens_start(parser->at.end), "("))
        operand.values = parse_call(parser);
    else if (!take_literal(parser, &operand.values))
        parse_column(parser, &operand);
    operand.start = start;
    operand.end = parser->passed;
    return operand;
}

static void parse_in_table(Parser *parser)
{
    const FromItem *source = parse_table_name(parser, true);
    for (guint i = 0; i < source->columns->len; i++)
        if (may_be_handle(((SourceColumn *)source->columns->pdata[i])->values))
            parser_refuse(parser,
                          "IN cannot take a table of blobs; write IN (SELECT ... FROM ...)");
}

/* What follows IN. SQLite may take a subquery in further parentheses for a set too. */
static void parse_set(Parser *parser)
{
    if (parser_take(parser, "( )"))
        return;
    if (!tokens_is_symbol(parser->at, "(")) {
        parse_in_table(parser);
        return;
    }
    Expression set = parse_parentheses(parser);
    if (set.select)
        need_all_bytes(parser, set.select);
    else
        need_bytes(parser, &set);
}

/* An operator that no operand follows, but for COLLATE. */
static bool take_suffix(Parser *parser)
{
    if (parser_take(parser, "IN") || parser_take(parser, "NOT IN")) {
        parse_set(parser);
        return true;
    }
    return parser_take(parser, "ISNULL") || parser_take(parser, "NOTNULL") ||
           parser_take(parser, "NOT NULL");
}

/* What stands before an operand. */
typedef enum {
    BEFORE_NOTHING,
    BEFORE_LOGIC, /* AND, OR or NOT, which bind less tightly than a test for null */
    BEFORE_OTHER,
} Before;

/* `open_ranges` counts each BETWEEN whose AND is yet to come. Gives BEFORE_NOTHING at the end. */
static Before take_operator(Parser *parser, int *open_ranges)
{
    static const char *const words[] = {"IS NOT DISTINCT FROM",
                                        "IS DISTINCT FROM",
                                        "IS NOT",
                                        "IS",
                                        "ESCAPE",
                                        "NOT LIKE",
                                        "NOT GLOB",
                                        "LIKE",
                                        "GLOB",
                                        "NOT REGEXP",
                                        "NOT MATCH",
                                        "REGEXP",
                                        "MATCH"};
    if (parser_take(parser, "OR") || (*open_ranges == 0 && parser_take(parser, "AND")))
        return BEFORE_LOGIC;
    if (parser_take(parser, "AND")) {
        --*open_ranges;
        return BEFORE_OTHER;
    }
    if (parser_take(parser, "BETWEEN") || parser_take(parser, "NOT BETWEEN")) {
        ++*open_ranges;
        return BEFORE_OTHER;
    }
    for (size_t i = 0; parser->at.type == TOKEN_WORD && i < G_N_ELEMENTS(words); i++)
        if (parser_take(parser, words[i]))
            return BEFORE_OTHER;
    return tokens_is_symbol(parser->at, OPERATOR_SYMBOLS) ? BEFORE_OTHER : BEFORE_NOTHING;
}

/* Also passes the symbols of a binary operator. Gives the last of them in `symbol`, or 0. */
static Before take_prefixes(Parser *parser, Before before, char *symbol)
{
    for (*symbol = 0;; parser_advance(parser)) {
        if (tokens_is_symbol(parser->at, OPERATOR_SYMBOLS)) {
            *symbol = *parser->at.start;
            before = BEFORE_OTHER;
        } else if (TOKENS_START_WITH(parser->at, "NOT")) {
            before = before == BEFORE_OTHER ? before : BEFORE_LOGIC;
        } else {
            return before;
        }
    }
}

/* An operand, with the `->>` that picks a blob from a list unless `symbol` binds as tightly. */
static Expression parse_picked(Parser *parser, char symbol)
{
    Expression operand = parse_operand(parser);
    if (operand.values.form != FORM_LIST || (symbol && strchr("|+-~", symbol)) ||
        !parser_take(parser, "- > >"))
        return operand;
    Expression path = parse_operand(parser);
    need_bytes(parser, &path);
    return (Expression){operand.start, path.end, .values = {FORM_BLOB}};
}

Expression parse_expression(Parser *parser)
{
    const char *start = parser->at.start;
    Before before = BEFORE_NOTHING;
    int open_ranges = 0;
    while (true) {
        char symbol;
        before = take_prefixes(parser, before, &symbol);
        Expression operand = parse_picked(parser, symbol);
        bool is_tested =
            before != BEFORE_OTHER && TOKENS_START_WITH(parser->at, "IS NULL", "IS NOT NULL",
                                                        "ISNULL", "NOTNULL", "NOT NULL");
        bool is_alone = before == BEFORE_NOTHING;
        for (bool more = true; more;) {
            if (parser_take(parser, "COLLATE"))
                parser_name(parser);
            else if ((more = take_suffix(parser)))
                is_alone = false;
        }
        const char *end = parser->passed;
        before = take_operator(parser, &open_ranges);
        is_alone &= before == BEFORE_NOTHING;
        if (is_alone && end == operand.end)
            return operand;
        if (!is_tested)
            need_bytes(parser, &operand);
        if (before == BEFORE_NOTHING)
            return (Expression){
                start, end, .values.was_fetched = is_alone && operand.values.was_fetched,
                .collated = is_alone && operand.column ? operand.column->name : NULL};
    }
}
