#include "cli/printer.h"

#include "base/error.h"
#include "base/units.h"
#include "cli/cell.h"

#include <stdio.h>
#include <unistd.h>

#define FLUSH_BYTES (64 * KIB)

/* A table's first rows are held back to size its columns. Later ones stream, and widen them. */
#define HELD_ROWS 100
#define HELD_BYTES MIB
#define MAX_COLUMN_WIDTH 80 /* a longer cell pushes the rest of its own row along */
#define COLUMN_GAP 2

typedef struct {
    char *heading; /* as it is printed */
    size_t width;
    bool has_numbers, has_text;
} OutputColumn;

struct Printer {
    OutputFormat format;
    size_t count;
    OutputColumn *fields;
    bool on_terminal;

    GString *cells; /* of a table's rows that are not yet laid out, each cell ending in NUL */
    size_t rows;
    bool has_heading;

    GString *out;
    GError *error;
};

bool flush_output(GError **error)
{
    return (!ferror(stdout) && fflush(stdout) == 0) || fail_errno(error, "standard output");
}

static void flush(Printer *printer)
{
    GString *out = printer->out;
    if (!printer->error) {
        fwrite(out->str, 1, out->len, stdout);
        flush_output(&printer->error);
    }
    g_string_truncate(out, 0);
}

static void end_line(Printer *printer)
{
    g_string_append_c(printer->out, '\n');
    if (printer->on_terminal || printer->out->len >= FLUSH_BYTES)
        flush(printer);
}

static void append_repeated(GString *out, char c, size_t count)
{
    g_string_set_size(out, out->len + count);
    memset(out->str + out->len - count, c, count);
}

/* `padding` is the space that earlier cells left unwritten. It is written only before text, so that
 * no line ends in spaces. Returns the padding that is due after this cell. */
static size_t append_aligned(GString *out, const OutputColumn *field, const char *cell,
                             size_t padding)
{
    size_t width = cell_width(cell);
    size_t spare = field->width - MIN(width, field->width);
    if (!*cell)
        return padding + spare + COLUMN_GAP;

    size_t before = field->has_numbers && !field->has_text ? spare : 0;
    append_repeated(out, ' ', padding + before);
    g_string_append(out, cell);
    return spare - before + COLUMN_GAP;
}

static void print_table_heading(Printer *printer)
{
    size_t padding = 0;
    for (size_t i = 0; i < printer->count; i++)
        padding =
            append_aligned(printer->out, &printer->fields[i], printer->fields[i].heading, padding);
    end_line(printer);

    for (size_t i = 0; i < printer->count; i++) {
        append_repeated(printer->out, ' ', i > 0 ? COLUMN_GAP : 0);
        append_repeated(printer->out, '-', printer->fields[i].width);
    }
    end_line(printer);
}

static void lay_out_table(Printer *printer)
{
    if (!printer->has_heading)
        print_table_heading(printer);
    printer->has_heading = true;

    for (const char *cell = printer->cells->str; printer->rows > 0; printer->rows--) {
        size_t padding = 0;
        for (size_t i = 0; i < printer->count; i++, cell += strlen(cell) + 1)
            padding = append_aligned(printer->out, &printer->fields[i], cell, padding);
        end_line(printer);
    }
    g_string_truncate(printer->cells, 0);
}

static void widen(OutputColumn *field, const char *cell)
{
    size_t width = cell_width(cell);
    if (width > field->width && width <= MAX_COLUMN_WIDTH)
        field->width = width;
}

static void add_table_row(Printer *printer, const Value *values)
{
    GString *cells = printer->cells;
    for (size_t i = 0; i < printer->count; i++) {
        OutputColumn *field = &printer->fields[i];
        size_t start = cells->len;
        append_table_cell(cells, &values[i]);
        widen(field, cells->str + start);
        g_string_append_c(cells, '\0');
        field->has_numbers |= values[i].type == VALUE_INTEGER || values[i].type == VALUE_REAL;
        field->has_text |= values[i].type == VALUE_TEXT || values[i].type == VALUE_BYTES;
    }
    if (++printer->rows >= HELD_ROWS || cells->len >= HELD_BYTES || printer->has_heading)
        lay_out_table(printer);
}

static void add_csv_row(Printer *printer, const Value *values)
{
    GString *line = printer->on_terminal ? printer->cells : printer->out;
    for (size_t i = 0; i < printer->count; i++) {
        if (i > 0)
            g_string_append_c(line, ',');
        append_csv_cell(line, &values[i]);
    }
    if (printer->on_terminal) {
        append_printable(printer->out, line->str, line->len);
        g_string_truncate(line, 0);
    }
    end_line(printer);
}

static void add_json_row(Printer *printer, const Value *values)
{
    g_string_append_c(printer->out, '{');
    for (size_t i = 0; i < printer->count; i++) {
        g_string_append(printer->out, printer->fields[i].heading);
        append_json_cell(printer->out, &values[i]);
    }
    g_string_append_c(printer->out, '}');
    end_line(printer);
}

static void set_table_headings(Printer *printer, const Value *names)
{
    for (size_t i = 0; i < printer->count; i++) {
        GString *heading = g_string_new(NULL);
        append_table_cell(heading, &names[i]);
        widen(&printer->fields[i], heading->str);
        printer->fields[i].heading = g_string_free(heading, false);
    }
}

/* A JSON parser keeps one value for each key, so a repeated "id" becomes "id:1". */
static void set_json_keys(Printer *printer, const Value *names)
{
    g_autoptr(GHashTable) taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; i < printer->count; i++) {
        g_autoptr(GString) key = g_string_new(NULL);
        append_json_cell(key, &names[i]);
        size_t closing_quote = key->len - 1;
        for (unsigned repeat = 1; !g_hash_table_add(taken, g_strdup(key->str)); repeat++)
            g_string_append_printf(g_string_truncate(key, closing_quote), ":%u\"", repeat);
        printer->fields[i].heading = g_strconcat(i > 0 ? "," : "", key->str, ":", NULL);
    }
}

Printer *printer_new(OutputFormat format, const char *const *columns, size_t count)
{
    Printer *printer = g_new(Printer, 1);
    *printer = (Printer){
        .format = format,
        .count = count,
        .fields = g_new0(OutputColumn, count),
        .on_terminal = isatty(STDOUT_FILENO),
        .cells = g_string_new(NULL),
        .out = g_string_new(NULL),
    };

    g_autofree Value *names = g_new(Value, count);
    for (size_t i = 0; i < count; i++)
        names[i] = value_text(columns[i], strlen(columns[i]));
    if (format == OUTPUT_TABLE)
        set_table_headings(printer, names);
    else if (format == OUTPUT_CSV)
        add_csv_row(printer, names);
    else
        set_json_keys(printer, names);
    return printer;
}

bool printer_add_row(Printer *printer, const Value *values)
{
    if (printer->format == OUTPUT_TABLE)
        add_table_row(printer, values);
    else if (printer->format == OUTPUT_CSV)
        add_csv_row(printer, values);
    else
        add_json_row(printer, values);
    return !printer->error;
}

bool printer_finish(Printer *printer, GError **error)
{
    if (printer->format == OUTPUT_TABLE)
        lay_out_table(printer);
    flush(printer);
    bool printed = !printer->error;
    if (!printed)
        g_propagate_error(error, printer->error);

    for (size_t i = 0; i < printer->count; i++)
        g_free(printer->fields[i].heading);
    g_free(printer->fields);
    g_string_free(printer->cells, true);
    g_string_free(printer->out, true);
    g_free(printer);
    return printed;
}

bool print_record(OutputFormat format, const char *const *columns, const Value *values,
                  size_t count, GError **error)
{
    if (format != OUTPUT_TABLE) {
        Printer *printer = printer_new(format, columns, count);
        printer_add_row(printer, values);
        return printer_finish(printer, error);
    }

    Printer *printer = printer_new(format, (const char *[]){"name", "value"}, 2);
    for (size_t i = 0; i < count; i++)
        printer_add_row(printer, (Value[]){value_text(columns[i], strlen(columns[i])), values[i]});
    return printer_finish(printer, error);
}
