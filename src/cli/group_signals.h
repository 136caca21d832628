/* group_signals.h - tells a signal that was sent to the whole process group, as by Ctrl-C or
 * killpg(), from one that was sent to this process alone.
 *
 * The kernel does not say which it was. So a child stays in the group with every signal blocked,
 * and is asked whether the signal is pending there too. Linux signals a group's newest member
 * first, so the child has it by then. Threads: only for a process that has one. */
#pragma once

#include <glib.h>

typedef struct GroupSignals GroupSignals;

/* Block the signals of interest first. The child ends when this process does, at the latest. */
GroupSignals *group_signals_new(GError **error);

/* Ask once for each signal that this process takes. */
bool group_signals_take(GroupSignals *group, int number);

void group_signals_free(GroupSignals *group);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GroupSignals, group_signals_free)
