#include "import/manifest/lines.h"

#include "base/error.h"
#include "base/units.h"
#include "import/scan/sequential_reader.h"

#include <inttypes.h>
#include <string.h>

#define CHUNK_SIZE (256 * KIB)

struct Lines {
    SequentialReader *input;
    bool at_end;
    GString *text;
    size_t start; /* of the next line in `text` */
    uint64_t number;
    GIConv utf16;         /* NULL for UTF-8 */
    GString *unconverted; /* a character that a chunk's end has split */
};

bool fail_at_line(GError **error, uint64_t number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail(error, ERROR_INVALID, "line %" PRIu64 ": %s", number, cause);
}

static bool append_chunk(Lines *lines, const Chunk *chunk, GError **error)
{
    lines->at_end = chunk->size == 0;
    GString *raw = lines->utf16 ? lines->unconverted : lines->text;
    g_string_append_len(raw, (const char *)chunk->bytes, (gssize)chunk->size);
    if (!lines->utf16)
        return true;

    gsize used;
    gsize size;
    g_autofree char *text =
        g_convert_with_iconv(raw->str, (gssize)raw->len, lines->utf16, &used, &size, NULL);
    if (!text || (lines->at_end && used < raw->len))
        return fail(error, ERROR_INVALID, "the UTF-16 text is damaged or cut short");
    g_string_append_len(lines->text, text, (gssize)size);
    g_string_erase(raw, 0, (gssize)used);
    return true;
}

Lines *lines_open(Scan *scan, GError **error)
{
    SequentialReader *input = sequential_reader_open(scan, CHUNK_SIZE, error);
    if (!input)
        return NULL;
    g_autoptr(Lines) lines = g_new(Lines, 1);
    *lines = (Lines){input, .text = g_string_new(NULL), .unconverted = g_string_new(NULL)};

    Chunk chunk;
    if (!sequential_reader_read(input, &chunk, error))
        return NULL;
    if (chunk.size >= 2 && memcmp(chunk.bytes, "\xff\xfe", 2) == 0)
        lines->utf16 = g_iconv_open("UTF-8", "UTF-16LE");
    if (chunk.size >= 2 && memcmp(chunk.bytes, "\xfe\xff", 2) == 0)
        lines->utf16 = g_iconv_open("UTF-8", "UTF-16BE");
    if (lines->utf16 == (GIConv)-1) {
        lines->utf16 = NULL;
        fail_errno(error, "cannot convert UTF-16");
        return NULL;
    }
    return append_chunk(lines, &chunk, error) ? g_steal_pointer(&lines) : NULL;
}

void lines_free(Lines *lines)
{
    sequential_reader_free(lines->input);
    if (lines->utf16)
        g_iconv_close(lines->utf16);
    g_string_free(lines->text, TRUE);
    g_string_free(lines->unconverted, TRUE);
    g_free(lines);
}

/* Reads until the next line and the byte after it are in `text`, and gives its length. */
static bool buffer_line(Lines *lines, size_t *length, GError **error)
{
    for (*length = 0;;) {
        const char *start = lines->text->str + lines->start;
        size_t left = lines->text->len - lines->start;
        *length += strcspn(start + *length, "\r\n");
        if (*length < left && start[*length] == '\0')
            return fail_at_line(error, lines->number, "a zero byte, so this is no UTF-8 text");
        if (*length > LINE_LIMIT_MIB * MIB)
            return fail_at_line(error, lines->number, "longer than %d MiB", LINE_LIMIT_MIB);
        if (*length + 1 < left || lines->at_end)
            return true;

        g_string_erase(lines->text, 0, (gssize)lines->start);
        lines->start = 0;
        Chunk chunk;
        if (!sequential_reader_read(lines->input, &chunk, error) ||
            !append_chunk(lines, &chunk, error))
            return false;
    }
}

bool lines_next(Lines *lines, Line *line, GError **error)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";

    size_t size;
    lines->number++;
    if (!buffer_line(lines, &size, error))
        return false;
    const char *text = lines->text->str + lines->start;
    size += text[size] == '\r';
    size += text[size] == '\n';
    lines->start += size;

    /* On any line, since files that were joined with cat keep theirs. */
    size_t mark = strncmp(text, byte_order_mark, 3) == 0 ? 3 : 0;
    *line = (Line){text + mark, size - mark, lines->number};
    return true;
}

bool line_is_blank(const Line *line, const char *spaces)
{
    char next = line->text[strspn(line->text, spaces)];
    return line->size > 0 && (next == '\n' || next == '\r' || next == '\0');
}
