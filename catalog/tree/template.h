/* template.h - one `[COLUMN=]TEMPLATE`: its parts, and the path that it gives for a row. */
#pragma once

#include "catalog/db/query.h"

typedef enum {
    PART_TEXT,
    PART_COLUMN,
    PART_EXT,
} PartType;

typedef struct {
    PartType type;
    char *text;        /* or the column's name */
    unsigned width;    /* pad with zeros to this many bytes */
    bool keep_slashes; /* the value starts the file's name, so it may be a path */
    const int *index;  /* the column's place in a query's rows, for the caller to set */
} TemplatePart;

typedef struct {
    char *column;  /* whose values are the files; NULL: the first blob column */
    GArray *parts; /* of TemplatePart */
    bool has_ext;
} Template;

/* ERROR_USAGE says what is wrong with it. */
Template *template_parse(const char *text, GError **error);

void template_free(Template *template);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Template, template_free)

/* Sets `path` for the query's current row; it still needs name_clean_path(). `ext` may be NULL.
 * True if a value had to be changed. */
bool template_render(const Template *template, const Query *row, const char *ext, GString *path);
