#include "catalog/sql/topk_rewrite.h"

#include "catalog/db/query.h"
#include "catalog/sql/functions.h"
#include "catalog/sql/tokens.h"
#include "catalog/vector/nearest.h"
#include "catalog/vector/sketch.h"

/* A part of the statement's text; all NULL if it is left out. */
typedef struct {
    const char *start, *end;
} Span;

typedef struct {
    Tokens results, table, alias, column;
    Tokens key;       /* the name of the result that it is ordered by, if any */
    const char *from; /* where the results have ended, and the table's name begins */
    Span order, vector, metric, limit, offset;
} Parts;

static bool take_name(Tokens *at, Tokens *name)
{
    *name = *at;
    tokens_advance(at);
    return tokens_is_name(*name);
}

static bool take_value(Tokens *at, Span *value)
{
    Tokens next = tokens_start(at->end);
    bool touches = next.start == at->end;
    bool has_two = (touches && next.type == TOKEN_WORD && tokens_is_symbol(*at, "?:@")) ||
                   (touches && next.type == TOKEN_STRING && TOKENS_START_WITH(*at, "x"));
    if (!has_two && at->type != TOKEN_STRING && !tokens_is_symbol(*at, "?") &&
        !(at->type == TOKEN_WORD && strchr("$0123456789", *at->start)))
        return false;
    *value = (Span){at->start, has_two ? next.end : at->end};
    *at = tokens_start(value->end);
    return true;
}

static bool take_call(Tokens *at, Parts *parts)
{
    return tokens_take(at, "vector_distance (") && take_name(at, &parts->column) &&
           (!tokens_take(at, ".") || take_name(at, &parts->column)) && tokens_take(at, ",") &&
           take_value(at, &parts->vector) &&
           (!tokens_take(at, ",") || take_value(at, &parts->metric)) && tokens_take(at, ")");
}

static bool is_called(Tokens token, const char *name)
{
    g_autofree char *text = tokens_name(token);
    return text && g_ascii_strcasecmp(text, name) == 0;
}

static bool parse(const char *sql, Parts *parts)
{
    Tokens at = parts->results = tokens_start(sql);
    if (!tokens_take(&at, "SELECT"))
        return false;
    for (; !tokens_take(&at, "FROM"); tokens_advance(&at))
        if (tokens_take_end(&at) || TOKENS_START_WITH(at, "DISTINCT", "SELECT"))
            return false;

    parts->from = at.start;
    if (!take_name(&at, &parts->table))
        return false;
    parts->alias = parts->table;
    if ((tokens_take(&at, "AS") || !TOKENS_START_WITH(at, "ORDER")) &&
        !take_name(&at, &parts->alias))
        return false;

    parts->order.start = at.start;
    if (!tokens_take(&at, "ORDER BY") ||
        !(TOKENS_START_WITH(at, "vector_distance (") ? take_call(&at, parts)
                                                     : take_name(&at, &parts->key)))
        return false;
    tokens_take(&at, "ASC");
    if (!tokens_take(&at, "LIMIT") || !take_value(&at, &parts->limit) ||
        (tokens_take(&at, "OFFSET") && !take_value(&at, &parts->offset)))
        return false;
    parts->order.end = at.start;
    return tokens_take_end(&at);
}

/* Finds the call among the results. Its name must be that of nothing else. */
static bool resolve_key(Parts *parts, const Table *table)
{
    g_autofree char *key = tokens_take_text(&parts->key, TOKEN_NAME);
    int mentions = 0;
    bool found = false;
    for (Tokens at = parts->results; at.start < parts->from; tokens_advance(&at)) {
        mentions += is_called(at, key);
        Parts tried = *parts;
        Tokens result = tokens_start(at.end);
        if (TOKENS_START_WITH(at, "SELECT", ",") && take_call(&result, &tried)) {
            tokens_take(&result, "AS");
            if (is_called(result, key) &&
                TOKENS_START_WITH(tokens_start(result.end), ",", "FROM")) {
                *parts = tried;
                found = true;
            }
        }
    }
    return found && mentions == 1 && key[0] != '_' && !table_column(table, key, NULL);
}

/* Whether a result may call an aggregate or a window function. */
static bool spans_rows(Catalog *catalog, const Parts *parts)
{
    g_autoptr(GHashTable) functions = functions_list(catalog, FUNCTIONS_OF_MANY_ROWS, NULL);
    if (!functions)
        return true;
    for (Tokens at = parts->results; at.start < parts->from; tokens_advance(&at)) {
        g_autofree char *name =
            tokens_is_symbol(tokens_start(at.end), "(") ? tokens_lower_name(at) : NULL;
        if (name && g_hash_table_contains(functions, name))
            return true;
    }
    return false;
}

static bool is_bare_parameter(Tokens token)
{
    return tokens_is_symbol(token, "?") && !g_ascii_isdigit(*token.end);
}

/* Then a bare one's number is not just its place among them. */
static bool mixes_parameters(const Parts *parts)
{
    bool has_bare = false;
    bool has_other = false;
    for (Tokens at = parts->results; at.start < parts->order.end; tokens_advance(&at)) {
        has_bare |= is_bare_parameter(at);
        has_other |= !is_bare_parameter(at) && strchr("?:@$#", *at.start);
    }
    return has_bare && has_other;
}

/* Numbers each bare parameter, since some now stand twice. */
static void append_span(GString *out, const Parts *parts, Span span)
{
    int number = 0;
    for (Tokens at = parts->results; at.start < span.end; tokens_advance(&at)) {
        number += is_bare_parameter(at);
        if (is_bare_parameter(at) && at.start >= span.start) {
            append_sql(g_string_append_len(out, span.start, at.end - span.start), "%d", number);
            span.start = at.end;
        }
    }
    g_string_append_len(out, span.start, span.end - span.start);
}

/* The join keeps the order of the ids, by which SQLite settles ties. */
static char *rewrite(const Parts *parts, const Table *table, const Column *column)
{
    GString *out = g_string_new_len(parts->results.start, parts->from - parts->results.start);
    append_sql(out, "(SELECT t.* FROM json_each(" NEAREST_NAME "(%Q, %Q", table->name,
               column->name);
    const Span values[] = {parts->vector, parts->metric, parts->limit, parts->offset};
    for (size_t i = 0; i < G_N_ELEMENTS(values); i++) {
        g_string_append(out, values[i].start ? ", " : ", NULL");
        if (values[i].start)
            append_span(out, parts, values[i]);
    }
    append_sql(out, ")) n CROSS JOIN \"%w\" t ON t._rowid = n.value) AS ", table->name);
    g_string_append_len(out, parts->alias.start, parts->alias.end - parts->alias.start);
    append_span(g_string_append_c(out, ' '), parts, parts->order);
    return g_string_free(out, false);
}

char *topk_rewrite(Catalog *catalog, const char *sql)
{
    Parts parts = {};
    if (!parse(sql, &parts))
        return NULL;
    g_autofree char *table_name = tokens_take_text(&parts.table, TOKEN_NAME);
    g_autoptr(Table) table = table_get(catalog, table_name, NULL);
    if (!table || (parts.key.start && !resolve_key(&parts, table)))
        return NULL;

    g_autofree char *column_name = tokens_take_text(&parts.column, TOKEN_NAME);
    const Column *column = table_column(table, column_name, NULL);
    int64_t blocks;
    return column && sketch_count_blocks(catalog, column, &blocks, NULL) && blocks > 0 &&
                   !mixes_parameters(&parts) && !spans_rows(catalog, &parts)
               ? rewrite(&parts, table, column)
               : NULL;
}
