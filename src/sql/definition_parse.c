#include "sql/definition.h"

#include "base/error.h"
#include "base/units.h"

#define MAX_VECTOR 65536
#define MAX_INLINE_LIMIT (1 * MIB)

void definition_free(Definition *definition)
{
    g_array_unref(definition->columns);
    g_free(definition->table);
    g_free(definition->key);
    g_free(definition->storage);
    g_free(definition);
}

static bool expect(Tokens *tokens, const char *phrase, GError **error)
{
    return tokens_take(tokens, phrase) || tokens_fail(tokens, phrase, error);
}

static bool take_name(Tokens *tokens, const char *what, char **name, GError **error)
{
    *name = tokens_take_text(tokens, TOKEN_NAME);
    return *name || tokens_fail(tokens, what, error);
}

static bool take_number(Tokens *tokens, uint64_t least, uint64_t most, int64_t *number,
                        GError **error)
{
    Tokens at = *tokens;
    g_autofree char *text = tokens_take_text(tokens, TOKEN_WORD);
    g_autofree char *what =
        g_strdup_printf("a number from %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT, least, most);
    return (text &&
            g_ascii_string_to_signed(text, 10, (int64_t)least, (int64_t)most, number, NULL)) ||
           tokens_fail(&at, what, error);
}

/* A name that is not among these is more likely a slip than a wish for no type. */
static bool take_type_name(Tokens *tokens, Column *column)
{
    static const struct {
        const char *names;
        ColumnType type;
        Holds holds;
    } types[] = {
        {"INT,INTEGER,BIGINT,SMALLINT,TINYINT,BOOLEAN,BOOL", COLUMN_INTEGER},
        {"REAL,FLOAT,DOUBLE PRECISION,DOUBLE", COLUMN_REAL},
        {"TEXT,STRING,VARCHAR,CHAR,CLOB,JSON,DATE,TIME,DATETIME,TIMESTAMP", COLUMN_TEXT},
        {"ANY,NUMERIC,DECIMAL", COLUMN_ANY},
        {"VECTOR", COLUMN_VECTOR},
        {"BLOB", COLUMN_BLOB},
        {"BLOB_REF", COLUMN_BLOB, HOLDS_REFERENCES},
        {"BLOB_VIEW", COLUMN_BLOB, HOLDS_VIEWS},
        {"BLOB_LIST", COLUMN_BLOB_LIST},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        g_auto(GStrv) names = g_strsplit(types[i].names, ",", -1);
        for (char **name = names; *name; name++)
            if (tokens_take(tokens, *name)) {
                column->type = types[i].type;
                column->holds = types[i].holds;
                return true;
            }
    }
    return false;
}

static bool take_type(Tokens *tokens, Column *column, GError **error)
{
    int64_t number = 0;
    if (!take_type_name(tokens, column))
        return true;
    if (column->type == COLUMN_VECTOR) {
        if (!expect(tokens, "(", error) || !take_number(tokens, 1, MAX_VECTOR, &number, error))
            return false;
        column->width = (uint32_t)number;
        return expect(tokens, ")", error);
    }
    /* As in SQLite, a length such as VARCHAR(20)'s means nothing. */
    return !tokens_take(tokens, "(") ||
           (take_number(tokens, 0, INT32_MAX, &number, error) &&
            (!tokens_take(tokens, ",") || take_number(tokens, 0, INT32_MAX, &number, error)) &&
            expect(tokens, ")", error));
}

/* Takes `name`. */
static bool set_key(Definition *definition, char *name, GError **error)
{
    g_autofree char *earlier = definition->key;
    definition->key = name;
    return !earlier || fail(error, ERROR_UNSUPPORTED, "a table has at most one PRIMARY KEY column");
}

static bool take_column(Tokens *tokens, Definition *definition, GError **error)
{
    g_array_append_val(definition->columns, (Column){.is_own = true});
    Column *column = &g_array_index(definition->columns, Column, definition->columns->len - 1);
    if (!take_name(tokens, "a column's name", &column->name, error) ||
        !take_type(tokens, column, error))
        return false;

    while (true) {
        if (tokens_take(tokens, "NOT NULL"))
            column->is_required = true;
        else if (!tokens_take(tokens, "PRIMARY KEY"))
            break;
        else if (!set_key(definition, g_strdup(column->name), error))
            return false;
    }
    return tokens->type != TOKEN_WORD ||
           tokens_fail(tokens,
                       "INT, REAL, TEXT, BLOB, BLOB_REF, BLOB_VIEW, BLOB_LIST or VECTOR(n), and "
                       "then only NOT NULL or PRIMARY KEY",
                       error);
}

static bool take_key_clause(Tokens *tokens, Definition *definition, GError **error)
{
    char *name;
    return take_name(tokens, "a column's name", &name, error) && set_key(definition, name, error) &&
           (tokens_take(tokens, ")") || tokens_fail(tokens, "), as a key has one column", error));
}

static bool take_setting(Tokens *tokens, Definition *definition, GError **error)
{
    if (tokens_take(tokens, "inline_limit ="))
        return take_number(tokens, 0, MAX_INLINE_LIMIT, &definition->inline_limit, error);
    if (!tokens_take(tokens, "storage ="))
        return tokens_fail(tokens, "inline_limit = BYTES, or storage = 's3://BUCKET/PREFIX'",
                           error);

    Tokens at = *tokens;
    g_free(definition->storage);
    char *storage = definition->storage = tokens_take_text(tokens, TOKEN_STRING);
    while (storage && g_str_has_suffix(storage, "/"))
        storage[strlen(storage) - 1] = '\0';
    return (storage && g_regex_match_simple("^((s3|oss|gs|r2)://([\\w.-]+@)?[\\w.-]+(/.*)?)?\\z",
                                            storage, G_REGEX_RAW, 0)) ||
           tokens_fail(&at, "'s3://BUCKET/PREFIX', or '' for beside the catalog", error);
}

static bool take_settings(Tokens *tokens, Definition *definition, GError **error)
{
    if (!expect(tokens, "(", error))
        return false;
    do {
        if (!take_setting(tokens, definition, error))
            return false;
    } while (tokens_take(tokens, ","));
    return expect(tokens, ")", error);
}

static bool take_creation(Tokens *tokens, Definition *definition, GError **error)
{
    if (!tokens_take(tokens, "("))
        return tokens_fail(tokens, "( and the columns; INSERT ... SELECT then fills a table",
                           error);
    do {
        if (!(tokens_take(tokens, "PRIMARY KEY (") ? take_key_clause
                                                   : take_column)(tokens, definition, error))
            return false;
    } while (tokens_take(tokens, ","));
    return expect(tokens, ")", error) &&
           (!tokens_take(tokens, "WITH") || take_settings(tokens, definition, error));
}

static bool take_alteration(Tokens *tokens, Definition *definition, GError **error)
{
    if (tokens_take(tokens, "SET"))
        return take_settings(tokens, definition, error);
    if (!tokens_take(tokens, "ADD COLUMN") && !tokens_take(tokens, "ADD"))
        return tokens_fail(tokens, "ADD COLUMN or SET", error);
    return take_column(tokens, definition, error) &&
           ((!definition->key && !g_array_index(definition->columns, Column, 0).is_required) ||
            fail(error, ERROR_UNSUPPORTED,
                 "an added column starts as null, so it cannot be NOT NULL or the key"));
}

Definition *definition_parse(Tokens *tokens, GError **error)
{
    g_autoptr(Definition) definition = g_new0(Definition, 1);
    definition->columns = g_array_new(false, true, sizeof(Column));
    g_array_set_clear_func(definition->columns, column_clear);
    definition->inline_limit = -1;
    definition->verb = tokens_take(tokens, "CREATE")  ? DEFINE_CREATE
                       : tokens_take(tokens, "ALTER") ? DEFINE_ALTER
                                                      : DEFINE_DROP;
    tokens_take(tokens, "DROP");
    if (!tokens_take(tokens, "TABLE")) {
        tokens_fail(tokens, "TABLE; a catalog has only tables, and folders (see 'rowfs folder')",
                    error);
        return NULL;
    }
    Verb verb = definition->verb;
    definition->is_conditional =
        tokens_take(tokens, verb == DEFINE_CREATE ? "IF NOT EXISTS" : "IF EXISTS");
    bool parsed = take_name(tokens, "a table's name", &definition->table, error) &&
                  (verb != DEFINE_CREATE || take_creation(tokens, definition, error)) &&
                  (verb != DEFINE_ALTER || take_alteration(tokens, definition, error)) &&
                  (tokens_take_end(tokens) || tokens_fail(tokens, "the statement's end", error));
    return parsed ? g_steal_pointer(&definition) : NULL;
}
