/* manifest_csv.c - manifests in CSV and TSV. They are read twice: first to learn each column's
 * type, since one "007" in its last row makes a column text, and then for the rows. */
#include "import/format.h"
#include "import/manifest.h"
#include "import/manifest_lines.h"
#include "import/manifest_records.h"

#include <math.h>
#include <string.h>

#define DIGITS "0123456789"

/* A double holds any whole number of so many digits, and takes so many to print exactly. */
#define EXACT_DIGITS 15
#define PRINTED_DIGITS 17

/* What a cell looks like. */
typedef enum {
    SHAPE_MISSING = 1 << 0, /* "NA" and the like */
    SHAPE_INTEGER = 1 << 1,
    SHAPE_LONG_INTEGER = 1 << 2, /* which a double would round */
    SHAPE_REAL = 1 << 3,
    SHAPE_TEXT = 1 << 4,
} Shape;

typedef struct {
    char *name;
    Role role;
    unsigned shapes; /* of all its cells; 0 if they are empty */
    ColumnType type;
} Heading;

typedef struct {
    Scan *scan;
    Dialect dialect;
    GArray *headings; /* of Heading */
    bool has_others;  /* a named column has no role */
    Manifest *manifest;
    Value *values; /* room for one row */
} Sheet;

static void heading_clear(void *heading)
{
    g_free(((Heading *)heading)->name);
}

static void sheet_clear(Sheet *sheet)
{
    g_array_unref(sheet->headings);
    g_clear_pointer(&sheet->manifest, manifest_free);
    g_free(sheet->values);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Sheet, sheet_clear)

static bool is_blank(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return *text == '\0';
}

/* How R, pandas, Excel and database dumps write a missing number. */
static bool means_missing(const char *text)
{
    static const char *const words[] = {"NA", "N/A", "#N/A", "NaN", "NULL", "None", "\\N"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}

/* After the whole part: a fraction, an exponent or both. "1e5" is more often an id, so an exponent
 * with no fraction needs its sign. */
static bool is_real(const char *number, const char *rest)
{
    size_t fraction = *rest == '.' ? strspn(rest + 1, DIGITS) : 0;
    const char *end = fraction > 0 ? rest + 1 + fraction : rest;
    bool has_exponent = *end == 'e' || *end == 'E';
    if (!has_exponent) {
        const char *first = number + strspn(number, "-0.");
        while (end > first && end[-1] == '0')
            end--;
        return fraction > 0 && is_blank(rest + 1 + fraction) && end - first <= PRINTED_DIGITS + 1;
    }
    bool has_sign = end[1] == '+' || end[1] == '-';
    size_t exponent = strspn(end + 1 + has_sign, DIGITS);
    return exponent > 0 && (has_sign || fraction > 0) && is_blank(end + 1 + has_sign + exponent) &&
           isfinite(g_ascii_strtod(number, NULL));
}

/* A number only if nothing is lost by that: "007", "+49" and an id of 20 digits are text. */
static Shape shape_of(const char *text)
{
    const char *number = text + strspn(text, " ");
    const char *whole = number + (*number == '-');
    size_t digits = strspn(whole, DIGITS);
    if (digits == 0)
        return means_missing(number) ? SHAPE_MISSING : SHAPE_TEXT;
    if (digits > 1 && *whole == '0')
        return SHAPE_TEXT;
    if (!is_blank(whole + digits))
        return is_real(number, whole + digits) ? SHAPE_REAL : SHAPE_TEXT;
    if (digits <= EXACT_DIGITS)
        return SHAPE_INTEGER;
    return g_ascii_string_to_signed(number, 10, G_MININT64, G_MAXINT64, NULL, NULL)
               ? SHAPE_LONG_INTEGER
               : SHAPE_TEXT;
}

static ColumnType type_of(const Heading *heading)
{
    unsigned shapes = heading->shapes & ~SHAPE_MISSING;
    if (heading->role != ROLE_OTHER || shapes & SHAPE_TEXT || heading->shapes == SHAPE_MISSING)
        return COLUMN_TEXT;
    if (shapes & SHAPE_REAL)
        return shapes & SHAPE_LONG_INTEGER ? COLUMN_TEXT : COLUMN_REAL;
    return shapes ? COLUMN_INTEGER : COLUMN_ANY;
}

static void read_header(Sheet *sheet, const Record *header)
{
    g_array_set_size(sheet->headings, 0);
    for (size_t i = 0; i < header->count; i++) {
        Heading heading = {.name = g_strdup(g_strstrip(header->cells[i].text))};
        heading.role = manifest_role(scan_options(sheet->scan), heading.name);
        sheet->has_others |= heading.role == ROLE_OTHER && *heading.name;
        g_array_append_val(sheet->headings, heading);
    }
}

/* Not the header, again where files were joined, nor a spreadsheet's empty row. But if the columns
 * only give the place, then bare separators are the one way to write a null value. */
static bool is_row(const Sheet *sheet, const Record *record)
{
    bool is_empty = sheet->has_others;
    bool is_header = record->count == sheet->headings->len;
    for (size_t i = 0; i < record->count && (is_empty || is_header); i++) {
        const char *text = record->cells[i].text;
        is_empty = is_empty && is_blank(text);
        is_header = is_header && g_str_equal(text, g_array_index(sheet->headings, Heading, i).name);
    }
    return record->line != sheet->dialect.header_line && !is_empty && !is_header;
}

static bool fail_encoding(const Record *record, const Cell *cell, GError **error)
{
    g_autofree char *shown = g_utf8_make_valid(cell->text, (gssize)MIN(cell->size, 80));
    return fail_at_line(error, record->line, "'%s' is not UTF-8; save the file as UTF-8", shown);
}

static bool survey(void *data, const Record *record, GError **error)
{
    Sheet *sheet = data;
    if (record->line == sheet->dialect.header_line)
        read_header(sheet, record);

    bool counts = is_row(sheet, record);
    for (size_t i = 0; i < record->count; i++) {
        const Cell *cell = &record->cells[i];
        if (is_blank(cell->text))
            continue;
        if (i >= sheet->headings->len)
            return fail_at_line(error, record->line,
                                "%zu cells, but the header has %u; put a cell that holds '%c' "
                                "in quotes",
                                record->count, sheet->headings->len, sheet->dialect.separator);
        Heading *heading = &g_array_index(sheet->headings, Heading, i);
        if (heading->role != ROLE_OTHER) /* a path may be any bytes */
            continue;
        if (!g_utf8_validate_len(cell->text, cell->size, NULL))
            return fail_encoding(record, cell, error);
        if (counts && !(heading->shapes & SHAPE_TEXT))
            heading->shapes |= shape_of(cell->text);
    }
    return true;
}

/* Spreadsheets add empty columns. */
static bool is_unused(const Heading *heading)
{
    return !*heading->name && heading->shapes == 0;
}

static bool declare_columns(Sheet *sheet, GError **error)
{
    sheet->manifest = manifest_new(sheet->scan);
    sheet->values = g_new(Value, sheet->headings->len);
    for (size_t i = 0; i < sheet->headings->len; i++) {
        Heading *heading = &g_array_index(sheet->headings, Heading, i);
        heading->type = type_of(heading);
        g_autofree char *numbered = g_strdup_printf("column%zu", i + 1);
        const char *name = *heading->name ? heading->name : numbered;
        if (!is_unused(heading) && !manifest_add_field(sheet->manifest, name, heading->type, error))
            return false;
    }
    return true;
}

static Value value_of(const Heading *heading, const Cell *cell)
{
    bool is_count = heading->role == ROLE_OFFSET || heading->role == ROLE_LENGTH;
    if (heading->type == COLUMN_TEXT && !is_count)
        return cell->size > 0 ? value_text(cell->text, cell->size) : (Value){0};

    const char *text = cell->text + strspn(cell->text, " ");
    if (!g_ascii_isdigit(*text) && (is_blank(text) || means_missing(text)))
        return (Value){0};
    if (is_count)
        return value_text(cell->text, cell->size);
    return heading->type == COLUMN_REAL ? value_real(g_ascii_strtod(text, NULL))
                                        : value_integer(g_ascii_strtoll(text, NULL, 10));
}

static bool put_record(void *data, const Record *record, GError **error)
{
    Sheet *sheet = data;
    if (!is_row(sheet, record))
        return true;
    size_t count = 0;
    for (size_t i = 0; i < MIN(record->count, sheet->headings->len); i++) {
        const Heading *heading = &g_array_index(sheet->headings, Heading, i);
        if (!is_unused(heading))
            sheet->values[count++] = value_of(heading, &record->cells[i]);
    }
    return manifest_put(sheet->manifest, record->line, sheet->values, count, error);
}

/* Spreadsheets quote the cells of a TSV file, but most programs write them raw. A file whose quotes
 * do not pair up is of the second kind. */
static bool survey_sheet(Sheet *sheet, GError **error)
{
    bool bad_quote = false;
    g_autoptr(GError) cause = NULL;
    if (records_visit(sheet->scan, &sheet->dialect, survey, sheet, &bad_quote, &cause))
        return true;
    if (!bad_quote || sheet->dialect.separator != '\t') {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    sheet->dialect.no_quotes = true;
    return records_visit(sheet->scan, &sheet->dialect, survey, sheet, &bad_quote, error);
}

static bool scan_sheet(Scan *scan, char usual_separator, GError **error)
{
    g_auto(Sheet) sheet = {.scan = scan, .headings = g_array_new(FALSE, FALSE, sizeof(Heading))};
    g_array_set_clear_func(sheet.headings, heading_clear);
    bool bad_quote;
    return dialect_find(scan, usual_separator, &sheet.dialect, error) &&
           survey_sheet(&sheet, error) && declare_columns(&sheet, error) &&
           records_visit(scan, &sheet.dialect, put_record, &sheet, &bad_quote, error) &&
           manifest_finish(sheet.manifest, error);
}

static bool scan_csv(Scan *scan, GError **error)
{
    return scan_sheet(scan, ',', error);
}

static bool scan_tsv(Scan *scan, GError **error)
{
    return scan_sheet(scan, '\t', error);
}

const Format format_csv = {
    .name = "csv",
    .suffixes = (const char *const[]){".csv", ".csv.gz", ".csv.zst", NULL},
    .scan = scan_csv,
};

const Format format_tsv = {
    .name = "tsv",
    .suffixes = (const char *const[]){".tsv", ".tsv.gz", ".tsv.zst", NULL},
    .scan = scan_tsv,
};
