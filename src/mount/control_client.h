/* control_client.h - talks to a running mount through the mount itself; see protocol.h. */
#pragma once

#include "base/progress.h"
#include "mount/protocol.h"

#include <sys/types.h>

typedef struct Control Control;

/* `path` is a mount point or anything below one. ERROR_NOT_FOUND: it is in no rowfs mount. */
Control *control_open(const char *path, GError **error);

void control_close(Control *control);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Control, control_close)

const char *control_mountpoint(const Control *control);
pid_t control_pid(const Control *control);      /* 0 if the daemon is in another container */
uint64_t control_root(const Control *control);  /* the entry that the mount point shows */
uint64_t control_entry(const Control *control); /* the entry of the path that was opened */

/* The path of the mount's catalog. Fails if it leads to another file here, as in a container. */
const char *control_catalog(const Control *control, GError **error);

/* The entry of another path. 0 if it cannot be found in this same mount. */
uint64_t control_find(const Control *control, const char *path);

bool control_stats(Control *control, MountStats *stats, GError **error);

/* See plans_begin() and plans_append(). At most CONTROL_TEXT_SIZE bytes go at a time. */
bool control_plan_begin(Control *control, const char *name, GError **error);
bool control_plan_append(Control *control, const char *name, const char *lines, size_t size,
                         GError **error);

/* Fetches up to CONTROL_MAX_ENTRIES files and directories into the cache, and waits for that. */
bool control_warm(Control *control, const uint64_t *entries, size_t count, Progress *progress,
                  GError **error);
