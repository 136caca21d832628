/* control_client.h - talks to a running mount through the mount itself; see control.h. */
#pragma once

#include "base/progress.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct Control Control;

/* `path` is a mount point or anything below one. ERROR_NOT_FOUND: it is in no rowfs mount. */
Control *control_open(const char *path, GError **error);

void control_close(Control *control);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Control, control_close)

const char *control_mountpoint(const Control *control);
const char *control_catalog(const Control *control);
uint64_t control_root(const Control *control);  /* the entry that the mount point shows */
uint64_t control_entry(const Control *control); /* the entry of the path that was opened */
