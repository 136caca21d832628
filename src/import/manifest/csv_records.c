#include "import/manifest/csv_records.h"

#include "base/units.h"
#include "import/manifest/lines.h"
#include "import/manifest/manifest.h"

#include <csv.h>
#include <string.h>

#define SEPARATORS ",;\t|"

/* How far down a title and notes may push the header. */
#define LAST_HEADER_LINE 100

/* Far more than a table has columns. */
#define MAX_CELLS 65536

typedef struct {
    struct csv_parser csv;
    GString *text; /* the record's cells so far, each with its NUL */
    GArray *cells; /* of Cell; their text is set when the record is whole */
    size_t count;  /* of those that the record has */
    bool is_whole;
} Parser;

static int never(unsigned char)
{
    return 0;
}

static Parser parser_new(const Dialect *dialect)
{
    Parser parser = {.text = g_string_new(NULL), .cells = g_array_new(FALSE, FALSE, sizeof(Cell))};
    csv_init(&parser.csv, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_blk_size(&parser.csv, 64 * KIB);
    csv_set_delim(&parser.csv, dialect->separator);
    if (dialect->no_quotes)
        csv_set_quote(&parser.csv, '\0'); /* which no line has */
    if (!dialect->is_padded)
        csv_set_space_func(&parser.csv, never);
    return parser;
}

static void parser_clear(Parser *parser)
{
    csv_free(&parser->csv);
    g_string_free(parser->text, TRUE);
    g_array_unref(parser->cells);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Parser, parser_clear)

static void add_cell(Parser *parser, size_t size)
{
    if (parser->count == parser->cells->len)
        g_array_set_size(parser->cells, parser->count + 1);
    g_array_index(parser->cells, Cell, parser->count++).size = size;
}

static void on_cell(void *text, size_t size, void *data)
{
    Parser *parser = data;
    if (parser->count == MAX_CELLS)
        return;
    g_string_append_c(g_string_append_len(parser->text, text, (gssize)size), '\0');
    add_cell(parser, size);
}

static void on_record(int, void *data)
{
    ((Parser *)data)->is_whole = true;
}

/* Splits a record that is one line with no quotes or padding, as most are. libcsv, which goes byte
 * by byte, would take most of the scan's time. */
static bool parser_split(Parser *parser, const Dialect *dialect, const Line *line)
{
    if (line->size == 0 || dialect->is_padded ||
        (!dialect->no_quotes && memchr(line->text, '"', line->size)))
        return false;
    size_t size = strcspn(line->text, "\r\n");
    char *text = g_string_append_len(parser->text, line->text, (gssize)size)->str;
    for (char *end = text + size; text <= end && parser->count < MAX_CELLS;) {
        char *stop = strchrnul(text, dialect->separator);
        *stop = '\0';
        add_cell(parser, stop - text);
        text = stop + 1;
    }
    parser->is_whole = true;
    return true;
}

/* Takes one line, or with an empty one the end of the text. False for a misplaced quote. */
static bool parser_feed(Parser *parser, const Line *line)
{
    struct csv_parser *csv = &parser->csv;
    if (line->size == 0)
        return csv_fini(csv, on_cell, on_record, parser) == 0;

    for (size_t done = 0;; done++) {
        done += csv_parse(csv, line->text + done, line->size - done, on_cell, on_record, parser);
        if (done == line->size || csv->quoted)
            return done == line->size;
        /* In a cell that did not open with one, as in 5" disk, a quote can only mean itself. */
        int strict = csv_get_opts(csv);
        csv_set_opts(csv, 0);
        csv_parse(csv, line->text + done, 1, on_cell, on_record, parser);
        csv_set_opts(csv, strict);
    }
}

/* The cells so far, valid until the parser is reset. */
static Record parser_record(Parser *parser, uint64_t line)
{
    Record record = {line, (Cell *)parser->cells->data, parser->count};
    char *text = parser->text->str;
    for (size_t i = 0; i < record.count; i++) {
        record.cells[i].text = text;
        text += record.cells[i].size + 1;
    }
    return record;
}

static void parser_reset(Parser *parser)
{
    g_string_truncate(parser->text, 0);
    parser->count = 0;
    parser->is_whole = false;
}

static bool is_header(const SourceOptions *options, const Line *line, char separator)
{
    g_auto(Parser) parser = parser_new(&(Dialect){.separator = separator, .is_padded = true});
    if (parser_feed(&parser, line))
        parser_feed(&parser, &(Line){});
    Record record = parser_record(&parser, line->number);
    for (size_t i = 0; i < record.count; i++)
        if (manifest_role(options, g_strstrip(record.cells[i].text)) == ROLE_URI)
            return true;
    return false;
}

static bool is_padded(const Line *line, char separator)
{
    return memmem(line->text, line->size, (char[]){separator, ' '}, 2) ||
           memmem(line->text, line->size, (char[]){' ', separator}, 2);
}

/* A manifest that lacks its header starts with a URL, in which there may be a secret. */
static size_t showable_length(const Line *line)
{
    const size_t most = 500;
    size_t length = MIN(strcspn(line->text, "\r\n"), most);
    const char *url = memmem(line->text, length, "://", 3);
    return url ? (size_t)(url - line->text) : length;
}

bool dialect_find(Scan *scan, char usual, Dialect *dialect, GError **error)
{
    g_autoptr(Lines) lines = lines_open(scan, error);
    if (!lines)
        return false;
    g_autofree char *separators = g_strdup_printf("%c%s", usual, SEPARATORS);
    g_autoptr(GString) first = g_string_new(NULL);

    for (Line line; lines_next(lines, &line, error);) {
        if (line.size == 0 || line.number > LAST_HEADER_LINE)
            return manifest_fail_no_uri(scan_options(scan), g_strstrip(first->str), error);
        if (line.size > 4 && g_ascii_strncasecmp(line.text, "sep=", 4) == 0) { /* Excel's hint */
            separators[0] = line.text[4];
            continue;
        }
        for (const char *separator = separators; *separator; separator++) {
            if (is_header(scan_options(scan), &line, *separator)) {
                *dialect = (Dialect){line.number, *separator, is_padded(&line, *separator)};
                return true;
            }
        }
        if (first->len == 0)
            g_string_append_len(first, line.text, (gssize)showable_length(&line));
    }
    return false;
}

bool records_visit(Scan *scan, const Dialect *dialect, RecordVisit visit, void *data,
                   bool *bad_quote, GError **error)
{
    g_autoptr(Lines) lines = lines_open(scan, error);
    if (!lines)
        return false;
    g_auto(Parser) parser = parser_new(dialect);
    uint64_t start = dialect->header_line;
    size_t size = 0; /* of the record's lines so far */

    for (Line line; lines_next(lines, &line, error);) {
        if (line.number < dialect->header_line || (size == 0 && line_is_blank(&line, " ")))
            continue;
        start = size == 0 ? line.number : start;
        bool is_taken =
            (size == 0 && parser_split(&parser, dialect, &line)) || parser_feed(&parser, &line);
        size += line.size;
        *bad_quote = !is_taken || size > 2 * LINE_LIMIT_MIB * MIB;
        if (*bad_quote)
            return fail_at_line(error, start,
                                "a quoted cell does not end with its quote; close it, and double "
                                "any quote inside it");
        if (parser.is_whole) {
            Record record = parser_record(&parser, start);
            if (!visit(data, &record, error))
                return false;
            parser_reset(&parser);
            size = 0;
        }
        if (line.size == 0)
            return true;
    }
    return false;
}
