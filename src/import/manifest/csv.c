/* csv.c - manifests in CSV and TSV. They are read twice: first to learn each column's
 * type, since one "007" in its last row makes a column text, and then for the rows. */
#include "import/manifest/cell_type.h"
#include "import/manifest/csv_records.h"
#include "import/manifest/lines.h"
#include "import/manifest/manifest.h"
#include "import/scan/format.h"

#include <inttypes.h>

typedef struct {
    char *name;
    ColumnRole role;
    Survey survey; /* only if it has no role */
    ColumnType type;
} Heading;

typedef struct {
    Scan *scan;
    Dialect dialect;
    Notation notation;
    GArray *headings; /* of Heading */
    bool has_others;  /* a named column has no role */
    Manifest *manifest;
    Value *values; /* of the current row */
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

/* False for the header, which repeats where files were joined, and for an empty row. But if the
 * columns only say where values lie, then bare separators are the one way to write a null value. */
static bool is_row(const Sheet *sheet, const Record *record)
{
    bool is_empty = sheet->has_others;
    bool is_header = record->count == sheet->headings->len;
    for (size_t i = 0; i < record->count && (is_empty || is_header); i++) {
        const char *text = record->cells[i].text;
        is_empty = is_empty && cell_is_blank(text);
        is_header = is_header && g_str_equal(text, g_array_index(sheet->headings, Heading, i).name);
    }
    return record->line != sheet->dialect.header_line && !is_empty && !is_header;
}

static bool fail_encoding(const Record *record, const Cell *cell, GError **error)
{
    g_autofree char *shown = g_utf8_make_valid(cell->text, (gssize)MIN(cell->size, 80));
    return fail_at_line(error, record->line, "'%s' is not UTF-8; save the file as UTF-8", shown);
}

static bool survey_record(void *data, const Record *record, GError **error)
{
    Sheet *sheet = data;
    if (record->line == sheet->dialect.header_line)
        read_header(sheet, record);

    bool counts = is_row(sheet, record);
    for (size_t i = 0; i < record->count; i++) {
        const Cell *cell = &record->cells[i];
        if (cell_is_blank(cell->text))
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
        if (counts)
            survey_add(&heading->survey, cell->text, record->line);
    }
    return true;
}

/* Spreadsheets add empty columns. */
static bool is_unused(const Heading *heading)
{
    return !*heading->name && heading->survey.shapes == 0;
}

/* Says why a column of mostly numbers is text, which compares and sorts in another way, and how a
 * number such as "1.200" was read. */
static void explain_type(Sheet *sheet, const char *name, const Heading *heading)
{
    const Survey *survey = &heading->survey;
    const Example *odd = &survey->odd, *grouped = &survey->grouped;
    if (heading->type != COLUMN_TEXT) {
        if (grouped->line > 0 && notation_groups_by_points(&sheet->notation))
            scan_note(sheet->scan,
                      "column %s: the file has decimal commas, so a point sets off thousands, as "
                      "in '%s' in line %" PRIu64,
                      name, grouped->text, grouped->line);
    } else if (odd->line == 0 && grouped->line > 0) {
        scan_note(sheet->scan,
                  "column %s is text, because line %" PRIu64 " has '%s', whose point may set off "
                  "decimals or thousands; for numbers, save the file with commas between cells, "
                  "decimal points and no thousands marks",
                  name, grouped->line, grouped->text);
    } else if (odd->line > 0 && survey->numbers > survey->cells / 2) {
        scan_note(sheet->scan,
                  "column %s is text, because line %" PRIu64 " has '%s'; for numbers, write digits "
                  "with a decimal point and no leading zero, or leave the cell empty",
                  name, odd->line, odd->text);
    }
}

static bool declare_columns(Sheet *sheet, GError **error)
{
    sheet->manifest = manifest_new(sheet->scan);
    sheet->values = g_new(Value, sheet->headings->len);
    sheet->notation.has_semicolons = sheet->dialect.separator == ';';
    for (size_t i = 0; i < sheet->headings->len; i++)
        notation_add(&sheet->notation, &g_array_index(sheet->headings, Heading, i).survey);
    for (size_t i = 0; i < sheet->headings->len; i++) {
        Heading *heading = &g_array_index(sheet->headings, Heading, i);
        heading->type = survey_type(&heading->survey, &sheet->notation);
        g_autofree char *numbered = g_strdup_printf("column%zu", i + 1);
        const char *name = *heading->name ? heading->name : numbered;
        explain_type(sheet, name, heading);
        if (!is_unused(heading) && !manifest_add_field(sheet->manifest, name, heading->type, error))
            return false;
    }
    return true;
}

static Value value_of(const Sheet *sheet, const Heading *heading, const Cell *cell)
{
    bool is_count = heading->role == ROLE_OFFSET || heading->role == ROLE_LENGTH;
    if (cell->size == 0 || (is_count && cell_is_missing(cell->text)))
        return (Value){};
    if (heading->role != ROLE_OTHER || heading->type == COLUMN_TEXT)
        return value_text(cell->text, cell->size);
    return cell_number(cell->text, heading->type, &sheet->notation);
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
            sheet->values[count++] = value_of(sheet, heading, &record->cells[i]);
    }
    return manifest_put(sheet->manifest, record->line, sheet->values, count, error);
}

/* Spreadsheets quote the cells of a TSV file, but most programs write them raw. A file whose quotes
 * do not pair up is of the second kind. */
static bool survey_sheet(Sheet *sheet, GError **error)
{
    bool bad_quote = false;
    g_autoptr(GError) cause = NULL;
    if (records_visit(sheet->scan, &sheet->dialect, survey_record, sheet, &bad_quote, &cause))
        return true;
    if (!bad_quote || sheet->dialect.separator != '\t') {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    sheet->dialect.no_quotes = true;
    return records_visit(sheet->scan, &sheet->dialect, survey_record, sheet, &bad_quote, error);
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
    .is_manifest = true,
};

const Format format_tsv = {
    .name = "tsv",
    .suffixes = (const char *const[]){".tsv", ".tsv.gz", ".tsv.zst", NULL},
    .scan = scan_tsv,
    .is_manifest = true,
};
