/* fetch_parser.h - the parser behind fetch_rewrite.h. Private to the fetch_*.c files.
 *
 * It descends through SQLite's grammar, resolves names as SQLite does, and notes edits to the text.
 * The first failure is kept, and the parser then sees the statement's end, so no function returns
 * an error. All memory belongs to the Parser. */
#pragma once

#include "catalog/sql/fetch_rewrite.h"
#include "catalog/sql/tokens.h"

#define ROW_ID_COLUMN (-1) /* as the id of a SourceColumn */

typedef struct FromItem FromItem;
typedef struct Select Select;
typedef struct ResultColumn ResultColumn;

typedef struct {
    const char *name;
    Values values;
    const FromItem *source;
    int64_t id;       /* of a catalog's column that is read directly; else 0 */
    bool is_hidden;   /* from `*` */
    bool is_implicit; /* it is `_rowid` or `_source`, and the user has not named it */
    bool is_merged;   /* into a column to its left, by USING or NATURAL */
    const char *sql;  /* what its unqualified name stands for after such a merge; else NULL */
    Values merged;    /* of that */
} SourceColumn;

/* A table or subquery in FROM. */
struct FromItem {
    const char *name;
    GPtrArray *columns; /* of SourceColumn */
};

typedef struct {
    const char *start, *end; /* in the statement */
    const char *sql;         /* in their place, for a column that the statement does not spell */
    Values values;
    const SourceColumn *column; /* if it is just that */
    ResultColumn *result;       /* if it is just the alias of that */
    Select *select;             /* if it is just a subquery */
    const char *collated;       /* the column's name, if it is just a column with COLLATE */
} Expression;

struct ResultColumn {
    Expression expression;
    const char *name;
    bool has_alias;
    bool needs_alias; /* it would lose its name if it were edited */
    bool is_edited;
    bool has_subquery; /* which may be edited later */
    bool is_located;   /* a function asks through its alias where the blob lies */
};

/* One SELECT of a compound, or one row of VALUES. It is the scope of the names in it. */
typedef struct Scope {
    struct Scope *outer;
    GPtrArray *sources;    /* of FromItem */
    GPtrArray *results;    /* of ResultColumn; NULL until their aliases may be used */
    GPtrArray *conditions; /* of const char *: the start and end of each ON, to be parsed last */
    bool has_new_join;     /* USING or NATURAL has been replaced by ON */
    unsigned uses;         /* how many names it has resolved */
} Scope;

struct Select {
    GPtrArray *scopes; /* of Scope */
    bool is_distinct;  /* it has UNION, INTERSECT or EXCEPT */
};

typedef struct CommonTable {
    struct CommonTable *next;  /* in the same WITH, and then in those around it */
    struct CommonTable *first; /* of the same WITH */
    const char *name;
    GPtrArray *names; /* of its columns; empty if it gives none */
    Tokens body;
    Select *select; /* NULL until it is used */
    Scope *outer;   /* at that use */
    bool is_parsed, is_recursive, is_correlated;
} CommonTable;

/* What the assignments of an UPDATE do. */
typedef struct {
    Scope *scope;
    GPtrArray *assigned, *read; /* of SourceColumn; the second has what their subqueries read */
    bool is_correlated;         /* such a subquery depends on the row */
} Update;

typedef struct {
    Catalog *catalog;
    const FetchOptions *options;
    Tokens at;
    const char *passed; /* the end of the token before */
    Scope *scope;
    CommonTable *common_tables;
    Update *update;    /* NULL outside its assignments */
    GPtrArray *scopes; /* all of them */
    GArray *edits;
    bool is_changed; /* an edit is needed, and does not only keep or give a name */
    GPtrArray *blocks, *arrays;
    GError *error;
} Parser;

static inline bool may_be_handle(Values values)
{
    return values.form >= FORM_BLOB;
}

/* fetch_parser.c */

void parser_init(Parser *parser, Catalog *catalog, const char *sql, const FetchOptions *options);
void parser_clear(Parser *parser);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parser, parser_clear)

#define PARSER_NEW(parser, type, ...) \
    ((type *)parser_keep(parser, g_memdup2(&(type){__VA_ARGS__}, sizeof(type))))
void *parser_keep(Parser *parser, void *block);
GPtrArray *parser_array(Parser *parser);
const char *parser_format(Parser *parser, const char *format, ...); /* as sqlite3_mprintf() */

void parser_refuse(Parser *parser, const char *message);
void parser_give_up(Parser *parser); /* at the current token */

void parser_seek(Parser *parser, Tokens at);
void parser_advance(Parser *parser);
bool parser_take(Parser *parser, const char *phrase);
void parser_expect(Parser *parser, const char *phrase);
void parser_skip(Parser *parser); /* a token, or all that a parenthesis encloses */
const char *parser_name(Parser *parser);
GPtrArray *parser_names(Parser *parser);  /* in parentheses; empty if none come */
const char *parser_alias(Parser *parser); /* NULL if none comes */

bool starts_clause(Tokens at); /* one that follows the results, or the end of a SELECT */
bool starts_join(Tokens at);
bool starts_subquery(Tokens at);

void edit_replace(Parser *parser, const char *start, const char *end, const char *sql);
void edit_enclose(Parser *parser, Expression *expression, const char *open, const char *close);
void edit_add_alias(Parser *parser, const char *end, const char *name);
char *edits_apply(Parser *parser, const char *sql);

/* These three edit an expression that may give handles: for a use of its bytes, of only its size
 * and type, or as a key by which rows are sorted or matched with one another. */
void need_bytes(Parser *parser, Expression *expression);
void need_size(Parser *parser, Expression *expression);
void need_key(Parser *parser, Expression *expression);

typedef void Need(Parser *parser, Expression *expression);

/* Of an expression that gives either. */
Values values_merge(Values a, Values b);

/* fetch_expression.c */

Expression parse_expression(Parser *parser);
void parse_value(Parser *parser); /* an expression whose bytes are needed */

/* fetch_call.c */

Values parse_call(Parser *parser);
void parse_window(Parser *parser);
bool call_makes_handles(Tokens name);

/* fetch_from.c */

void parse_with(Parser *parser);
FromItem *parse_table_name(Parser *parser, bool may_be_common);

/* These two add to the scope. */
void parse_table(Parser *parser, bool may_be_common);
void parse_source(Parser *parser);

/* fetch_join.c */

void parse_from(Parser *parser);
void parse_conditions(Parser *parser);

/* fetch_scope.c */

Scope *scope_begin(Parser *parser, Scope *outer);
SourceColumn *source_add(Parser *parser, FromItem *source, const char *name, Values values);
SourceColumn *source_find(const FromItem *source, const char *name);
Expression column_expression(Parser *parser, const SourceColumn *column, bool is_qualified);
ResultColumn *scope_find_alias(const Scope *scope, const char *name);
bool is_rowid(Tokens token);                                /* one of SQLite's names for it */
void note_read(Parser *parser, const SourceColumn *column); /* for the Update, if any */
void parse_column(Parser *parser, Expression *expression);

/* fetch_select.c */

/* Fills in `select`. Its results keep their handles where they can. */
void parse_select(Parser *parser, Select *select, bool is_subquery);
Select *parse_subquery(Parser *parser); /* with its parentheses */

/* Parses the FROM clause, if any, after the list that starts here, and comes back to the list.
 * Returns the position after that clause. */
Tokens parse_from_first(Parser *parser, const char **list_end);

void parse_clauses(Parser *parser); /* ON, WHERE, GROUP BY and HAVING */
void result_need(Parser *parser, ResultColumn *result, Need *need);
void select_need(Parser *parser, Select *select, guint index, Need *need);
Values select_values(const Select *select, guint index);
guint select_width(const Select *select);

static inline ResultColumn *select_result(const Select *select, guint scope, guint index)
{
    return ((Scope *)select->scopes->pdata[scope])->results->pdata[index];
}

/* fetch_order.c */

void parse_terms(Parser *parser, bool is_order); /* of GROUP BY or ORDER BY, in a simple SELECT */
void parse_sort_keys(Parser *parser);            /* of a window or an aggregate */
void parse_order_and_limit(Parser *parser, Select *select);
