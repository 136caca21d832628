/* fetch_call.c - calls of functions. A function gets the bytes of each argument unless the table
 * here says that a handle serves, so a new SQL function is right without an entry. */
#include "catalog/sql/fetch_parser.h"

/* What a function does with an argument. */
enum {
    NEEDS_BYTES = 'b',
    NEEDS_SIZE = 's',
    TAKES_HANDLE = 'h',
    LOCATES = 'l',      /* it asks where the blob lies, which its bytes do not tell */
    RETURNS = 'r',      /* it may give the argument back, and does not look at it */
    RETURNS_LAST = 'e', /* the same if no argument follows, and else it is a condition */
    EDITS = 'j',        /* it changes JSON, which may be a list of blobs */
    COLLECTS = 'c',     /* it puts the argument into JSON, which makes a list of blobs */
    PICKS = 'p',        /* it gives a member of JSON, which in a list is a blob */
};

typedef struct {
    const char *name;
    const char *uses; /* one for each argument; the last goes for the rest */
    Form gives;       /* unless that follows from the arguments */
} Signature;

static const Signature signatures[] = {
    {"length", "s"},
    {"octet_length", "s"},
    {"typeof", "s"},
    {"count", "h"},

    {"coalesce", "r"},
    {"ifnull", "r"},
    {"iif", "breb"},
    {"first_value", "r"},
    {"last_value", "r"},
    {"nth_value", "rb"},
    {"lag", "rbr"},
    {"lead", "rbr"},

    {"json", "j"},
    {"json_array", "c"},
    {"json_object", "c"},
    {"json_group_array", "c"},
    {"json_group_object", "bc"},
    {"json_insert", "jc"},
    {"json_replace", "jc"},
    {"json_set", "jc"},
    {"json_patch", "j"},
    {"json_remove", "jb"},
    {"json_extract", "pb"},

    {"read_blob", "hb", FORM_BYTES},
    {"blob_size", "h"},
    {"blob_kind", "l"},
    {"blob_uri", "l"},
    {"blob_offset", "l"},
    {"blob_length", "l"},
    {"blob_codec", "l"},
    {"blob_target", "l"},
    {"presigned_url", "blb"},
    {"try_presigned_url", "blb"},

    {"readfile", "b", FORM_BLOB},
    {"blob_ref", "b", FORM_BLOB},
    {"blob_view", "b", FORM_BLOB},
    {DECLARE_BLOB, "h", FORM_BLOB},
    {DECLARE_TEXT, "h", FORM_TEXT},
    {DECLARE_MIXED, "h", FORM_MIXED},
    {DECLARE_LIST, "h", FORM_LIST},
};

static const Signature *find_signature(Tokens token)
{
    static const Signature other = {"", "b"};
    g_autofree char *name = tokens_name(token);
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++)
        if (g_ascii_strcasecmp(signatures[i].name, name) == 0)
            return &signatures[i];
    return &other;
}

bool call_makes_handles(Tokens name)
{
    return tokens_is_symbol(tokens_start(name.end), "(") &&
           find_signature(name)->gives >= FORM_BLOB;
}

static void check_location(Parser *parser, const Signature *signature, const Expression *argument)
{
    if (argument->result)
        argument->result->is_located = true;
    if (argument->values.was_fetched)
        parser_refuse(parser, parser_format(parser,
                                            "%s: these blobs were compared by their bytes, and so "
                                            "have no one location; call it on the table's column, "
                                            "inside the subquery",
                                            signature->name));
}

/* Gives what is known of the call's values, with this argument. */
static Values use_argument(Parser *parser, const Signature *signature, char use,
                           Expression *argument, Values so_far)
{
    Form form = argument->values.form;
    if (use == RETURNS || (use == RETURNS_LAST && tokens_is_symbol(parser->at, ")")))
        return values_merge(so_far, argument->values);
    if ((use == COLLECTS && form == FORM_BLOB) ||
        ((use == COLLECTS || use == EDITS) && form == FORM_LIST))
        return (Values){FORM_LIST};
    if (use == PICKS && form == FORM_LIST)
        return (Values){FORM_BLOB};

    if (use == NEEDS_SIZE)
        need_size(parser, argument);
    else if (use == LOCATES)
        check_location(parser, signature, argument);
    else if (use != TAKES_HANDLE)
        need_bytes(parser, argument);
    so_far.was_fetched |= !signature->name[0] && argument->values.was_fetched;
    return so_far;
}

/* A frame's bounds are constants. */
void parse_window(Parser *parser)
{
    parser_expect(parser, "(");
    while (parser->at.type != TOKEN_END && !parser_take(parser, ")")) {
        if (parser_take(parser, "PARTITION BY") || parser_take(parser, "ORDER BY"))
            parse_sort_keys(parser);
        else
            parser_skip(parser);
    }
}

static void parse_filter_and_window(Parser *parser)
{
    if (parser_take(parser, "FILTER ( WHERE")) {
        parse_value(parser);
        parser_expect(parser, ")");
    }
    Tokens next = tokens_start(parser->at.end);
    if (starts_clause(next) || tokens_is_symbol(next, ",") || !parser_take(parser, "OVER"))
        return;
    if (tokens_is_symbol(next, "("))
        parse_window(parser);
    else
        parser_name(parser);
}

Values parse_call(Parser *parser)
{
    const Signature *signature = find_signature(parser->at);
    const char *uses = signature->uses;
    Values values = {strchr(uses, RETURNS) ? FORM_BYTES : signature->gives,
                     signature->gives == FORM_TEXT ? "TEXT" : NULL};
    parser_advance(parser);
    parser_expect(parser, "(");
    bool is_distinct = !parser_take(parser, "ALL") && parser_take(parser, "DISTINCT");
    if (!parser_take(parser, "*") && !tokens_is_symbol(parser->at, ")")) {
        do {
            Expression argument = parse_expression(parser);
            values = use_argument(parser, signature, is_distinct ? NEEDS_BYTES : *uses, &argument,
                                  values);
            uses += uses[1] != '\0';
        } while (parser_take(parser, ","));
    }
    if (parser_take(parser, "ORDER BY"))
        parse_sort_keys(parser);
    parser_expect(parser, ")");
    parse_filter_and_window(parser);
    return values;
}
