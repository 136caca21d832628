/* daemon.h - becoming a service, but only once the work has begun well. */
#pragma once

#include <glib.h>

/* Returns in a child, which keeps the terminal for now. The parent exits with 0 when the child
 * detaches, or else as the child does. Call it before any thread, SQLite, LMDB or curl.
 * The descriptors that `arguments` name, as in /dev/fd/3, stay open for good. */
bool daemon_fork(char *const *arguments, GError **error);

/* Like daemon_fork(), but the parent goes on when the child is ready, and the child gets
 * `end_signal` if the parent ends. Returns as fork() does. */
pid_t daemon_fork_supervised(int end_signal, GError **error);

/* Replaces standard input and output with /dev/null. */
void daemon_release_streams(void);

/* Tells whoever started the process that it is ready. After daemon_fork() it leaves the terminal,
 * the working directory and the caller's other descriptors; a process that has not forked tells the
 * service manager, if there is one. */
void daemon_ready(void);

/* A closed pipe no longer ends the process. SIGTERM and SIGINT do even if it is a container's
 * first, to which the kernel gives no signal that lacks a handler. */
void daemon_heed_signals(void);
