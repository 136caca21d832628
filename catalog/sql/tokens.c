#include "catalog/sql/tokens.h"

#include "base/error.h"

#include <string.h>

static const char *skip_blanks(const char *at)
{
    while (true) {
        at += strspn(at, " \t\r\n\f");
        if (at[0] == '-' && at[1] == '-') {
            at = strchrnul(at, '\n');
        } else if (at[0] == '/' && at[1] == '*') {
            const char *end = strstr(at + 2, "*/");
            at = end ? end + 2 : at + strlen(at);
        } else if (strncmp(at, "\xef\xbb\xbf", 3) == 0) {
            at += 3; /* a byte order mark */
        } else {
            return at;
        }
    }
}

static bool is_in_word(char c)
{
    return g_ascii_isalnum(c) || c == '_' || c == '$' || (guchar)c >= 0x80;
}

/* Past the closing quote, which stands for itself when doubled. NULL if there is none. */
static const char *end_of_quoted(const char *start)
{
    char quote = *start == '[' ? ']' : *start;
    const char *at = strchr(start + 1, quote);
    while (at && quote != ']' && at[1] == quote)
        at = strchr(at + 2, quote);
    return at ? at + 1 : NULL;
}

Tokens tokens_start(const char *sql)
{
    const char *start = skip_blanks(sql);
    if (!*start)
        return (Tokens){TOKEN_END, start, start};
    const char *end = strchr("'\"`[", *start) ? end_of_quoted(start) : NULL;
    if (end)
        return (Tokens){*start == '\'' ? TOKEN_STRING : TOKEN_NAME, start, end};
    for (end = start; is_in_word(*end);)
        end++;
    return end > start ? (Tokens){TOKEN_WORD, start, end}
                       : (Tokens){TOKEN_SYMBOL, start, start + 1};
}

void tokens_advance(Tokens *tokens)
{
    *tokens = tokens_start(tokens->end);
}

bool tokens_is_name(Tokens token)
{
    return token.type == TOKEN_WORD || token.type == TOKEN_NAME;
}

bool tokens_is_symbol(Tokens token, const char *symbols)
{
    return token.type == TOKEN_SYMBOL && strchr(symbols, *token.start);
}

bool tokens_take(Tokens *tokens, const char *phrase)
{
    Tokens ahead = *tokens;
    for (Tokens wanted = tokens_start(phrase); wanted.type != TOKEN_END; tokens_advance(&wanted)) {
        size_t size = wanted.end - wanted.start;
        if ((size_t)(ahead.end - ahead.start) != size ||
            g_ascii_strncasecmp(ahead.start, wanted.start, size) != 0)
            return false;
        tokens_advance(&ahead);
    }
    *tokens = ahead;
    return true;
}

bool tokens_start_with(Tokens tokens, const char *const *phrases)
{
    /* Setting this bit lowers a letter, and spares nearly every phrase a closer look. */
    for (; *phrases && tokens.type != TOKEN_END; phrases++)
        if ((**phrases | 0x20) == (*tokens.start | 0x20) && tokens_take(&tokens, *phrases))
            return true;
    return false;
}

char *tokens_take_text(Tokens *tokens, TokenType type)
{
    Tokens token = *tokens;
    if (token.type != type && !(type == TOKEN_NAME && token.type == TOKEN_WORD))
        return NULL;
    tokens_advance(tokens);
    if (token.type == TOKEN_WORD)
        return g_strndup(token.start, token.end - token.start);

    GString *text = g_string_new(NULL);
    for (const char *at = token.start + 1; at < token.end - 1; at += 1 + (*at == token.end[-1]))
        g_string_append_c(text, *at);
    return g_string_free(text, false);
}

char *tokens_name(Tokens token)
{
    return tokens_take_text(&token, token.type == TOKEN_STRING ? TOKEN_STRING : TOKEN_NAME);
}

char *tokens_lower_name(Tokens token)
{
    g_autofree char *name = tokens_name(token);
    return name ? g_ascii_strdown(name, -1) : NULL;
}

bool tokens_take_end(Tokens *tokens)
{
    return tokens->type == TOKEN_END || tokens_take(tokens, ";");
}

bool tokens_fail(const Tokens *tokens, const char *what, GError **error)
{
    if (tokens->type == TOKEN_END)
        return fail(error, ERROR_INVALID, "the statement ends early: expected %s", what);
    return fail(error, ERROR_INVALID, "near \"%.*s\": expected %s",
                (int)MIN(tokens->end - tokens->start, 60), tokens->start, what);
}
