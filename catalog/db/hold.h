/* hold.h - how readers tell gc which commits they are on.
 *
 * A hold is a read lock on one byte of the catalog's directory, at an offset made of the file's
 * name and the commit. It needs no file and no right to write, and it ends with its process. Like
 * WAL mode, it does not reach across machines. Any thread may call. */
#pragma once

#include <glib.h>
#include <stdint.h>

typedef struct Hold Hold;

/* `path` is the catalog's real one. Where the directory cannot be locked, this holds nothing. */
Hold *hold_new(const char *path, int64_t commit);

Hold *hold_ref(Hold *hold);
void hold_unref(Hold *hold);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hold, hold_unref)

/* The oldest commit that any process holds, or `limit` if there is none before that. */
int64_t hold_oldest(const char *path, int64_t limit);

/* By the same means, a writer tells the next that it has yet to finish its checkpoint. */
Hold *hold_checkpoint(const char *path);
bool hold_has_checkpoint(const char *path);
