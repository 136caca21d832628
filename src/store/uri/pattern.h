/* pattern.h - brace expansion and globs, the same for every store.
 * Threads: a Glob is immutable; any thread may use one. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define GLOB_CHARACTERS "*?["
#define MAX_EXPANSIONS 1000000

/* The texts that {a,b} lists and {000..127} ranges stand for, in order; other braces are plain
 * text. ERROR_UNSUPPORTED: there are more than MAX_EXPANSIONS. */
GPtrArray *braces_expand(const char *pattern, GError **error);

/* A relative path with "*", "?" and "[]" within its segments, or "**" for any number of them. As
 * in a shell, a wildcard does not match a leading dot. */
typedef struct Glob Glob;

Glob *glob_new(const char *pattern, GError **error);

void glob_free(Glob *glob);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Glob, glob_free)

bool glob_matches(const Glob *glob, const char *path);

/* Whether anything below the directory `path` could match. */
bool glob_enters(const Glob *glob, const char *path);

/* The text that every match starts with. */
const char *glob_stem(const Glob *glob);

/* Whether a match could lie in a subdirectory. */
bool glob_is_deep(const Glob *glob);
