#include "sql/engine.h"

#include "catalog/db/history.h"
#include "catalog/db/query.h"
#include "catalog/sql/functions.h"
#include "catalog/sql/operand.h"
#include "catalog/sql/user_sql.h"
#include "sql/definition.h"
#include "sql/presigned.h"
#include "sql/writable.h"

/* To prepare a small query takes longer than to run it, so this many short ones are kept. */
#define MAX_KEPT_QUERIES 32
#define MAX_KEPT_LENGTH 4096

struct Engine {
    EngineOptions options;
    Access access;
    Parameters parameters; /* those not yet bound */
    bool in_transaction;   /* after BEGIN; the writer starts with the first write */
    bool is_marked;        /* the current statement can be undone on its own */
    Writer *writer;
    sqlite3 *writable; /* NULL until a row is written */
    GHashTable *kept;  /* text -> Rows: scripts' last queries, on the session's connection */
};

Engine *engine_new(const EngineOptions *options)
{
    Session *session = options->shared_reader ? session_new_on(options->shared_reader)
                                              : session_new(options->reader);
    GHashTable *kept =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rows_free);
    return g_memdup2(&(Engine){*options, {session, .tally = TALLY_INIT}, .kept = kept},
                     sizeof(Engine));
}

static void end_reading(Engine *engine)
{
    g_hash_table_remove_all(engine->kept);
    session_detach(engine->access.session);
    engine->access.catalog = NULL;
}

/* Without a commit, this undoes the writes. */
static void end_writing(Engine *engine)
{
    g_clear_pointer(&engine->writable, sqlite3_close);
    g_clear_pointer(&engine->access.packer, packer_free);
    end_reading(engine);
    g_clear_pointer(&engine->writer, writer_free);
    engine->in_transaction = engine->is_marked = false;
}

void engine_free(Engine *engine)
{
    end_writing(engine);
    session_free(engine->access.session);
    g_hash_table_unref(engine->kept);
    g_free(engine);
}

void engine_set_parameters(Engine *engine, Parameters parameters)
{
    engine->parameters = parameters;
}

bool engine_is_in_transaction(const Engine *engine)
{
    return engine->in_transaction;
}

bool engine_finish(const Engine *engine, GError **error)
{
    return !engine->in_transaction ||
           fail(error, ERROR_INVALID, "BEGIN has no COMMIT, so the transaction was rolled back");
}

static void use_catalog(Engine *engine, Catalog *catalog)
{
    engine->access.catalog = catalog;
    access_register(catalog_db(catalog), &engine->access);
    /* Only queries have these, so that a signed URL is never stored. */
    presigned_register(catalog_db(catalog), &engine->access);
}

/* Outside a transaction each statement sees the newest commit. */
static bool begin_reading(Engine *engine, GError **error)
{
    Session *session = engine->access.session;
    int64_t newest;
    if (engine->writer || (session->catalog && (engine->in_transaction || engine->options.at)))
        return true;
    if (session->catalog && history_find(session->catalog, NULL, &newest, NULL) &&
        newest == catalog_commit(session->catalog))
        return true;
    end_reading(engine);
    if (!session_attach(session, engine->options.path, engine->options.at, error))
        return false;
    use_catalog(engine, session->catalog);
    /* SQLite sorts in runs of this size, by following pointers: they should fit the CPU's cache. */
    return query_execute(session->catalog, error, "PRAGMA cache_size = -1024");
}

static bool begin_writing(Engine *engine, GError **error)
{
    if (engine->writer)
        return true;
    if (engine->options.at)
        return fail(error, ERROR_USAGE, "--at %s: an earlier commit cannot be changed",
                    engine->options.at);

    Session *session = engine->access.session;
    int64_t read_at =
        engine->in_transaction && session->catalog ? catalog_commit(session->catalog) : 0;
    end_reading(engine);
    engine->writer = writer_begin(engine->options.path, "sql", error);
    if (!engine->writer)
        return false;
    Catalog *catalog = writer_catalog(engine->writer);
    use_catalog(engine, catalog);
    engine->access.packer = packer_new(engine->writer, session_reader(session));
    if (read_at && catalog_commit(catalog) != read_at + 1)
        return fail(error, ERROR_FAILED,
                    "%s: has changed since this transaction read it; BEGIN IMMEDIATE prevents that",
                    engine->options.path);
    return true;
}

static bool commit(Engine *engine, GError **error)
{
    WriteSummary summary;
    g_clear_pointer(&engine->writable, sqlite3_close);
    bool committed = !engine->writer || packer_commit(engine->access.packer, &summary, error);
    end_writing(engine);
    return committed;
}

/* A mark costs a copy of each page that the statement changes, so it is made only where there can
 * be a next statement after a failure. */
static bool begin_statement(Engine *engine, GError **error)
{
    if (!begin_writing(engine, error))
        return false;
    if (!engine->in_transaction || !engine->options.is_interactive)
        return true;
    engine->is_marked = writer_mark(engine->writer, error);
    return engine->is_marked;
}

static bool undo_statement(Engine *engine)
{
    g_clear_pointer(&engine->writable, sqlite3_close);
    return engine->is_marked && packer_return_to_mark(engine->access.packer);
}

/* Ends a statement that may have written. */
static bool conclude(Engine *engine, bool worked, GError **error)
{
    if (worked && !engine->in_transaction)
        return commit(engine, error);
    if (worked && writer_settle(engine->writer, error))
        return true;
    if (undo_statement(engine))
        return false;
    if (engine->in_transaction && error) {
        char *message = g_strconcat((*error)->message, "; the transaction was rolled back", NULL);
        g_free((*error)->message);
        (*error)->message = message;
    }
    end_writing(engine);
    return false;
}

static bool run_definition(Engine *engine, Tokens *tokens, GError **error)
{
    g_autoptr(Definition) definition = definition_parse(tokens, error);
    if (!definition)
        return false;
    g_clear_pointer(&engine->writable, sqlite3_close);
    return conclude(engine,
                    begin_statement(engine, error) &&
                        definition_apply(definition, engine->writer, error),
                    error);
}

/* Moves `tokens` past the statement. */
static sqlite3_stmt *prepare(Engine *engine, sqlite3 *db, Tokens *tokens, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = NULL;
    const char *tail;
    if (!user_sql_prepare(engine->access.catalog, db, tokens->start, &statement, &tail, error))
        return NULL;
    *tokens = tokens_start(tail);
    while (tokens_take(tokens, ";"))
        continue;
    return parameters_bind(&engine->parameters, statement, tokens->type == TOKEN_END, error)
               ? g_steal_pointer(&statement)
               : NULL;
}

static sqlite3_stmt *prepare_write(Engine *engine, Tokens *tokens, GError **error)
{
    g_autoptr(sqlite3_stmt) statement = prepare(engine, engine->writable, tokens, error);
    if (!statement || sqlite3_column_count(statement) == 0)
        return g_steal_pointer(&statement);
    fail(error, ERROR_UNSUPPORTED, "RETURNING is not supported; select the rows afterwards");
    return NULL;
}

static bool begin_changing_rows(Engine *engine, GError **error)
{
    return begin_statement(engine, error) &&
           (engine->writable ||
            (engine->writable = writable_open(engine->writer, &engine->access, error)));
}

static bool run_write(Engine *engine, Tokens *tokens, GError **error)
{
    if (!begin_changing_rows(engine, error))
        return conclude(engine, false, error);

    /* A mistake in the text has changed nothing, so a transaction can go on. */
    sqlite3_stmt *statement = prepare_write(engine, tokens, error);
    if (!statement)
        return !engine->in_transaction && conclude(engine, false, error);
    bool worked = writable_step(statement, &engine->access.tally, error);
    sqlite3_finalize(statement);
    return conclude(engine, worked, error);
}

bool engine_insert(Engine *engine, const Insertion *insertion, GError **error)
{
    g_clear_pointer(&engine->writable, sqlite3_close);
    return conclude(
        engine,
        begin_writing(engine, error) &&
            (!insertion->creates || insertion_create_table(insertion, engine->writer, error)) &&
            begin_changing_rows(engine, error) &&
            insertion_run(insertion, engine->writable, &engine->access, error),
        error);
}

static bool show_rows(Engine *engine, Rows *rows, GError **error)
{
    bool shown = engine->options.show(engine->options.data, rows, error);
    rows_rewind(rows);
    return shown;
}

static bool run_query(Engine *engine, Tokens *tokens, GError **error)
{
    if (!begin_reading(engine, error))
        return false;
    const char *text = tokens->start;
    bool may_keep = !engine->writer && strnlen(text, MAX_KEPT_LENGTH) < MAX_KEPT_LENGTH;
    Rows *known = may_keep ? g_hash_table_lookup(engine->kept, text) : NULL;
    if (known) {
        *tokens = tokens_start("");
        return parameters_bind(&engine->parameters, rows_statement(known), true, error) &&
               show_rows(engine, known, error);
    }

    sqlite3_stmt *statement = prepare(engine, catalog_db(engine->access.catalog), tokens, error);
    g_autoptr(Rows) rows =
        statement ? rows_new(statement, &engine->access, engine->options.display, error) : NULL;
    if (!rows)
        return false;
    if (!sqlite3_stmt_readonly(statement))
        return fail(error, ERROR_UNSUPPORTED,
                    "this statement would change the catalog's own tables");
    if (!show_rows(engine, rows, error))
        return false;
    if (may_keep && tokens->type == TOKEN_END) {
        if (g_hash_table_size(engine->kept) == MAX_KEPT_QUERIES)
            g_hash_table_remove_all(engine->kept);
        g_hash_table_insert(engine->kept, g_strdup(text), g_steal_pointer(&rows));
    }
    return true;
}

static bool take_transaction_end(Tokens *tokens, GError **error)
{
    tokens_take(tokens, "TRANSACTION");
    return tokens_take_end(tokens) || tokens_fail(tokens, "the statement's end", error);
}

static bool run_begin(Engine *engine, Tokens *tokens, GError **error)
{
    bool locks = tokens_take(tokens, "IMMEDIATE") || tokens_take(tokens, "EXCLUSIVE");
    tokens_take(tokens, "DEFERRED");
    if (!take_transaction_end(tokens, error))
        return false;
    if (engine->in_transaction)
        return fail(error, ERROR_FAILED, "BEGIN: a transaction is open already");
    end_writing(engine);
    if (locks && !begin_writing(engine, error))
        return conclude(engine, false, error);
    engine->in_transaction = true;
    return true;
}

static bool run_end(Engine *engine, Tokens *tokens, bool keeps, GError **error)
{
    if (!take_transaction_end(tokens, error))
        return false;
    if (!engine->in_transaction)
        return fail(error, ERROR_FAILED, "no transaction is open");
    if (keeps)
        return commit(engine, error);
    end_writing(engine);
    return true;
}

/* After WITH, the statement proper is what follows the parentheses. */
static bool writes_rows(Tokens tokens)
{
    bool has_with = tokens_take(&tokens, "WITH");
    for (int depth = 0; !tokens_take_end(&tokens); tokens_advance(&tokens)) {
        if (depth == 0 && TOKENS_START_WITH(tokens, "INSERT", "UPDATE", "DELETE", "REPLACE INTO"))
            return true;
        if (!has_with || (depth == 0 && TOKENS_START_WITH(tokens, "SELECT", "VALUES")))
            break;
        if (tokens.type == TOKEN_SYMBOL)
            depth += (*tokens.start == '(') - (*tokens.start == ')');
    }
    return false;
}

static bool run_statement(Engine *engine, Tokens *tokens, GError **error)
{
    if (writes_rows(*tokens))
        return run_write(engine, tokens, error);
    if (TOKENS_START_WITH(*tokens, "CREATE", "ALTER", "DROP"))
        return run_definition(engine, tokens, error);
    if (tokens_take(tokens, "BEGIN"))
        return run_begin(engine, tokens, error);
    if (tokens_take(tokens, "COMMIT") || tokens_take(tokens, "END"))
        return run_end(engine, tokens, true, error);
    if (tokens_take(tokens, "ROLLBACK"))
        return run_end(engine, tokens, false, error);

    /* SQLite calls these read-only, but they would act on the catalog's own connection. */
    if (TOKENS_START_WITH(*tokens, "SAVEPOINT", "RELEASE", "ATTACH", "DETACH", "VACUUM") ||
        (engine->writer &&
         TOKENS_START_WITH(*tokens, "PRAGMA", "EXPLAIN PRAGMA", "EXPLAIN QUERY PLAN PRAGMA")))
        return fail(error, ERROR_UNSUPPORTED, "%.*s is not supported here",
                    (int)(tokens->end - tokens->start), tokens->start);
    return run_query(engine, tokens, error);
}

bool engine_run(Engine *engine, const char *script, GError **error)
{
    bool worked = true;
    for (Tokens tokens = tokens_start(script); worked && tokens.type != TOKEN_END;) {
        worked = tokens_take(&tokens, ";") || run_statement(engine, &tokens, error);
        access_forget(&engine->access);
        if (engine->access.catalog)
            operand_forget_handles(engine->access.catalog);
    }
    return worked;
}
