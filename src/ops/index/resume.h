/* resume.h - finished parts, kept in the cache directory until their commit, so that a job which
 * is run again need not read their objects. All of it is best effort: nothing here can fail.
 * Threads: any thread may call, for a key that no other is using. */
#pragma once

#include "import/part/spool.h"
#include "write/pack.h"

/* `key` says what was read, how, and for which catalog; its pack is staged under that name too. */
void resume_keep(const char *cache_directory, const char *key, Spool *part, Pack *pack);

/* NULL unless the part is whole, and so is `*pack`, if it has one. */
Spool *resume_find(const char *cache_directory, const char *key, const char *pack_directory,
                   Pack **pack);

void resume_forget(const char *cache_directory, const char *key);

/* Deletes parts that have waited for a week, and their staged packs. */
void resume_prune(const char *cache_directory);
