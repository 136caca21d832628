/* options.h - the cache's settings, from users' text and the environment. */
#pragma once

#include "cache/cache.h"

/* Reads "4096", "512M" or "1.5GiB". `setting` names the option or variable in the error. */
bool parse_size(const char *setting, const char *text, uint64_t *size, GError **error);

/* What is NULL comes from the environment, or is the default. The caller frees the directory. */
bool cache_options_read(const char *directory, const char *size, const char *merge_gap,
                        CacheOptions *options, GError **error);
