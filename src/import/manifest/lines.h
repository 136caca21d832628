/* lines.h - a manifest's text, line by line. It is UTF-8, or UTF-16 where a byte order
 * mark says so, and may be compressed. Threads: those of the scan. */
#pragma once

#include "import/scan/scan.h"

#define LINE_LIMIT_MIB 16

typedef struct Lines Lines;

typedef struct {
    const char *text; /* with its LF, CRLF or CR, but no NUL; valid until the next call */
    size_t size;      /* 0 at the end */
    uint64_t number;  /* from 1 */
} Line;

Lines *lines_open(Scan *scan, GError **error);

void lines_free(Lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lines, lines_free)

bool lines_next(Lines *lines, Line *line, GError **error);

/* Whether it has nothing but some of `spaces`. The end of the text is no blank line. */
bool line_is_blank(const Line *line, const char *spaces);

/* ERROR_INVALID, with the line's number in front. Returns false. */
bool fail_at_line(GError **error, uint64_t number, const char *format, ...) G_GNUC_PRINTF(3, 4);
