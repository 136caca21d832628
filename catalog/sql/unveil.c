#include "catalog/sql/unveil.h"

#include "catalog/db/query.h"
#include "catalog/db/table.h"
#include "catalog/sql/operand.h"
#include "catalog/sql/tokens.h"

/* The comment tells it from the user's own parentheses. */
#define CALL_END "/**/)"

/* Those that give one of their arguments, and so leave its use to what is around the call. */
#define CHOOSERS "coalesce (", "ifnull (", "iif (", "min (", "max ("

/* SQLite refuses a deeper expression, so the ends of those need not be looked for. */
#define MAX_DEPTH 1000

/* What an expression makes of the values in it. */
typedef enum {
    USE_HANDLE, /* or it passes them on */
    USE_SIZE,
    USE_BYTES,
} Use;

typedef struct {
    Catalog *catalog;
    const char *sql, *function;
    GHashTable *columns; /* name in lower case -> ColumnType; NULL until one matters */
    GString *out;
    const char *copied; /* how much of `sql` is in `out` */

    Tokens previous;
    GByteArray *uses; /* of Use: the statement's own, and one for each open parenthesis */
    Use of_choice;    /* of the last call of one of CHOOSERS */
    bool in_set;      /* among the assignments of an UPDATE */
    bool in_target;   /* before the equals sign of one */
} Unveiler;

static bool ends_statement(Tokens token)
{
    return token.type == TOKEN_END || tokens_is_symbol(token, ";");
}

static char *lower_name(Tokens token)
{
    g_autofree char *name = tokens_take_text(&token, TOKEN_NAME);
    return g_ascii_strdown(name, -1);
}

static void note_aliases(Unveiler *unveiler)
{
    for (Tokens at = tokens_start(unveiler->sql); !ends_statement(at); tokens_advance(&at)) {
        Tokens alias = tokens_start(at.end);
        if (!tokens_is_name(at) || !tokens_take(&alias, "AS") || !tokens_is_name(alias))
            continue;
        g_autofree char *name = lower_name(at);
        void *type;
        if (g_hash_table_lookup_extended(unveiler->columns, name, NULL, &type))
            g_hash_table_insert(unveiler->columns, lower_name(alias), type);
    }
}

/* Those that may hold a handle, of the tables that the statement names. Where two have one name,
 * that of blobs gives way, since fetching is right for both. */
static bool load_columns(Unveiler *unveiler, GError **error)
{
    g_autoptr(GHashTable) named = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (Tokens at = tokens_start(unveiler->sql); !ends_statement(at); tokens_advance(&at))
        if (tokens_is_name(at))
            g_hash_table_add(named, lower_name(at));

    unveiler->columns = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(Query) query =
        query_start(unveiler->catalog,
                    "SELECT lower(t.name), lower(c.name), type FROM rowfs_columns c JOIN "
                    "(SELECT id, name FROM rowfs_tables WHERE " LIVE ") t ON t.id = tab "
                    "WHERE has_files AND type IN (?2, ?3, ?4) ORDER BY type = ?2 DESC",
                    ARGS(arg_int(COLUMN_BLOB), arg_int(COLUMN_TEXT), arg_int(COLUMN_ANY)));
    while (query_next(&query)) {
        g_autofree char *table = query_string(&query, 0);
        if (g_hash_table_contains(named, table))
            g_hash_table_insert(unveiler->columns, query_string(&query, 1),
                                GSIZE_TO_POINTER(query_int(&query, 2)));
    }
    note_aliases(unveiler);
    return query_ok(&query, error);
}

/* For a parenthesis that opens now. */
static Use use_within(const Unveiler *unveiler, Use outer)
{
    Tokens word = unveiler->previous;
    if (!tokens_is_name(word))
        return outer;
    if (TOKENS_START_WITH(word, CHOOSERS))
        return unveiler->of_choice;
    if (TOKENS_START_WITH(word, "length", "octet_length", "typeof"))
        return USE_SIZE;
    return TOKENS_START_WITH(word, "IN", "CAST", "count(DISTINCT", "hex", "quote", "substr",
                             "substring", "instr", "replace", "trim", "ltrim", "rtrim", "lower",
                             "upper", "unicode", "printf", "format", "like", "glob", "concat",
                             "concat_ws", "group_concat", "string_agg", "json", "json_valid",
                             "json_type", "json_extract", "json_array_length", "json_each",
                             "json_tree", "nullif", "vector_distance")
               ? USE_BYTES
               : USE_HANDLE;
}

/* Keeps track of parentheses and clauses. */
static void pass_token(Unveiler *unveiler, Tokens token)
{
    GByteArray *uses = unveiler->uses;
    uint8_t *use = &uses->data[uses->len - 1];
    bool assigns = unveiler->in_target && tokens_is_symbol(token, "=");
    if (tokens_is_symbol(token, "("))
        g_byte_array_append(uses, &(uint8_t){use_within(unveiler, *use)}, 1);
    else if (tokens_is_symbol(token, ")") && uses->len > 1)
        g_byte_array_set_size(uses, uses->len - 1);
    else if (TOKENS_START_WITH(token, "GROUP"))
        *use = USE_BYTES;
    else if (TOKENS_START_WITH(token, "HAVING", "WINDOW", "ORDER", "UNION", "EXCEPT", "INTERSECT"))
        *use = USE_HANDLE;
    else if (uses->len == 1 && TOKENS_START_WITH(token, "SET", "FROM", "WHERE"))
        unveiler->in_set = unveiler->in_target = TOKENS_START_WITH(token, "SET");
    else if (uses->len == 1 && unveiler->in_set && (assigns || tokens_is_symbol(token, ",")))
        unveiler->in_target = !assigns;
    unveiler->previous = assigns ? (Tokens){} : token;
}

static bool is_operator(Tokens token)
{
    return tokens_is_symbol(token, "=<>!|") ||
           TOKENS_START_WITH(token, "->", "LIKE", "GLOB", "REGEXP", "BETWEEN", "IN", "IS");
}

/* For a name or call that comes before `next`. */
static Use use_of_name(const Unveiler *unveiler, Tokens next)
{
    Tokens previous = unveiler->previous;
    if (unveiler->in_target || tokens_is_symbol(next, "(.") || tokens_is_symbol(previous, ":@") ||
        next.type == TOKEN_STRING || TOKENS_START_WITH(previous, "AS", "FROM", "JOIN") ||
        TOKENS_START_WITH(next, "IS NULL", "IS NOT NULL", "ISNULL", "NOTNULL", "NOT NULL"))
        return USE_HANDLE;
    tokens_take(&next, "NOT");
    bool is_matched =
        TOKENS_START_WITH(previous, "CASE", "WHEN") && TOKENS_START_WITH(next, "WHEN", "THEN");
    return is_matched || is_operator(previous) || is_operator(next)
               ? USE_BYTES
               : unveiler->uses->data[unveiler->uses->len - 1];
}

/* What follows the parentheses that open `at`. */
static Tokens skip_group(Tokens at)
{
    int depth = 0;
    do {
        depth += tokens_is_symbol(at, "(") - tokens_is_symbol(at, ")");
        tokens_advance(&at);
    } while (depth > 0 && !ends_statement(at));
    return at;
}

/* Moves `at` on to the last part of a dotted name. */
static bool pass_name(Unveiler *unveiler, Tokens *at, GError **error)
{
    const char *start = at->start;
    Tokens next = tokens_start(at->end);
    for (Tokens part = next; tokens_take(&part, ".") && tokens_is_name(part); part = next) {
        *at = part;
        next = tokens_start(part.end);
    }
    if (TOKENS_START_WITH(*at, CHOOSERS) && unveiler->uses->len < MAX_DEPTH)
        unveiler->of_choice = use_of_name(unveiler, skip_group(next));
    Use use = use_of_name(unveiler, next);
    if (use == USE_HANDLE)
        return true;
    if (!unveiler->columns && !load_columns(unveiler, error))
        return false;

    g_autofree char *name = lower_name(*at);
    void *type;
    if (!g_hash_table_lookup_extended(unveiler->columns, name, NULL, &type))
        return true;
    bool is_sized = use == USE_SIZE && GPOINTER_TO_SIZE(type) == COLUMN_BLOB;
    g_string_append_len(unveiler->out, unveiler->copied, start - unveiler->copied);
    g_string_append_printf(unveiler->out, "%s(%.*s" CALL_END,
                           is_sized ? UNVEIL_SIZING : unveiler->function, (int)(at->end - start),
                           start);
    unveiler->copied = at->end;
    return true;
}

bool unveil(Catalog *catalog, const char *sql, const char *function, char **unveiled,
            const char **tail, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(GByteArray) uses = g_byte_array_append(g_byte_array_new(), &(uint8_t){USE_HANDLE}, 1);
    Unveiler unveiler = {catalog, sql, function, .out = out, .copied = sql, .uses = uses};
    Tokens at = tokens_start(sql);
    bool passed = true;
    for (; passed && !ends_statement(at); tokens_advance(&at)) {
        passed = !tokens_is_name(at) || pass_name(&unveiler, &at, error);
        pass_token(&unveiler, at);
    }
    g_clear_pointer(&unveiler.columns, g_hash_table_unref);
    if (!passed)
        return false;

    *tail = at.end;
    *unveiled = NULL;
    if (out->len > 0)
        *unveiled =
            g_strdup(g_string_append_len(out, unveiler.copied, at.start - unveiler.copied)->str);
    return true;
}

char *unveil_column_name(sqlite3_stmt *statement, int column)
{
    GString *name = g_string_new(sqlite3_column_name(statement, column));
    if (g_string_replace(name, UNVEIL_FETCHING "(", "", 0) +
        g_string_replace(name, UNVEIL_SIZING "(", "", 0))
        g_string_replace(name, CALL_END, "", 0);
    return g_string_free(name, false);
}

bool unveil_has_handle(Catalog *catalog, sqlite3_context *context, sqlite3_value *value)
{
    const char *text =
        sqlite3_value_type(value) == SQLITE_TEXT ? (const char *)sqlite3_value_text(value) : NULL;
    if (text && (blob_parse_handle(text, &(int64_t){}) || operand_is_lent(catalog, text)))
        return true;
    sqlite3_result_value(context, value);
    return false;
}

static void give_zeros(sqlite3_context *context, int, sqlite3_value **arguments)
{
    Catalog *catalog = sqlite3_user_data(context);
    g_auto(Operand) operand = {};
    g_autoptr(GError) error = NULL;
    if (!unveil_has_handle(catalog, context, arguments[0]))
        return;
    if (!operand_from_sql(catalog, arguments[0], &operand, &error))
        sqlite3_result_error(context, error->message, -1);
    else if (sqlite3_result_zeroblob64(context, operand.blob.descriptor.length) != SQLITE_OK)
        sqlite3_result_error(context, "the blob is too large for length(); use blob_size()", -1);
}

static void refuse(sqlite3_context *context, int, sqlite3_value **arguments)
{
    if (unveil_has_handle(sqlite3_user_data(context), context, arguments[0]))
        sqlite3_result_error(context,
                             "that needs a blob's bytes, which are not fetched here; "
                             "store what you need of them in a column with 'rowfs sql'",
                             -1);
}

void unveil_register(Catalog *catalog, sqlite3 *db)
{
    int flags = SQLITE_UTF8 | SQLITE_DETERMINISTIC;
    sqlite3_create_function(db, UNVEIL_SIZING, 1, flags, catalog, give_zeros, NULL, NULL);
    sqlite3_create_function(db, UNVEIL_REFUSING, 1, flags, catalog, refuse, NULL, NULL);
}
