/* source_options.h - the options that say how a source is read, and the JSON form in which a
 * catalog keeps them. A new option is a member here, a line in the table of source_options.c, and
 * an entry in cli_source_options(). Threads: any thread may call. */
#pragma once

#include <glib.h>

/* Any of the pointers may be NULL. */
typedef struct {
    char *format; /* --from */
    char *table;
    char *as_of;
    char *config;
    char *split;
    GStrv blobs;
    char *key;
    char *where;
    GStrv paths;
    char *ext;
    gboolean copy;

    /* These are recorded for the next refresh, and are no options of the command line. */
    gboolean is_format_given; /* the user named the format, rather than rowfs choosing it */
    GStrv split_rules;        /* "SPLIT=PATTERN", for each pattern of the card that chose objects */
} SourceOptions;

SourceOptions source_options_copy(const SourceOptions *options);
void source_options_clear(SourceOptions *options);

/* Whether none of the options is given. */
bool source_options_are_empty(const SourceOptions *options);

/* ERROR_USAGE: an option is not UTF-8. */
char *source_options_to_json(const SourceOptions *options, GError **error);

/* Reads what source_options_to_json() wrote. The caller clears `options`, also after a failure. */
bool source_options_from_json(const char *text, SourceOptions *options);

/* Whether both choose the same config and split. */
bool source_options_select_alike(const SourceOptions *a, const SourceOptions *b);

/* Whether an object that was read with `old` has all that reading it with `new` would give. */
bool source_options_cover(const SourceOptions *old, const SourceOptions *new);
