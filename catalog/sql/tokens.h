/* tokens.h - SQL text word by word, for the little that SQLite does not parse for us. */
#pragma once

#include <glib.h>

typedef enum {
    TOKEN_END,
    TOKEN_WORD,   /* a keyword, a bare name or a number */
    TOKEN_NAME,   /* in double quotes, backticks or brackets */
    TOKEN_STRING, /* in single quotes */
    TOKEN_SYMBOL, /* any other character, or a quote that never ends */
} TokenType;

/* The current token. It borrows the text, and may be copied to look ahead. */
typedef struct {
    TokenType type;
    const char *start, *end;
} Tokens;

Tokens tokens_start(const char *sql);
void tokens_advance(Tokens *tokens);

bool tokens_is_name(Tokens token); /* bare or quoted */
bool tokens_is_symbol(Tokens token, const char *symbols);

/* Moves on if what comes is these words or symbols, given with spaces between; case is ignored. */
bool tokens_take(Tokens *tokens, const char *phrase);

/* Whether one of the phrases comes next. */
#define TOKENS_START_WITH(tokens, ...) \
    tokens_start_with(tokens, (const char *const[]){__VA_ARGS__, NULL})
bool tokens_start_with(Tokens tokens, const char *const *phrases);

/* Moves on if the token is of that type, and returns its text without quotes; else NULL.
 * A bare word serves as a name. */
char *tokens_take_text(Tokens *tokens, TokenType type);

/* The token as a name, for which SQLite takes a string too. NULL for any other token. */
char *tokens_name(Tokens token);
char *tokens_lower_name(Tokens token);

/* Moves on if the statement has ended. */
bool tokens_take_end(Tokens *tokens);

/* Fails with: near "x": expected `what`. */
bool tokens_fail(const Tokens *tokens, const char *what, GError **error);
