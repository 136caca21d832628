/* serve.h - mounts a catalog, and answers the kernel until it is unmounted or a signal ends it. */
#pragma once

#include "read/blob/blob_reader.h"

#include <signal.h>

/* Ends any mount. Unlike SIGTERM, no scheduler or service manager sends it to a whole job. */
#define SERVE_END_SIGNAL SIGRTMIN

typedef struct {
    const char *point;  /* a real path, made if it is missing; or one that is handed over */
    const char *source; /* what the mount table shows, to everyone */
    const char *catalog;
    const char *at;       /* a commit or time to keep to; NULL: follow the newest */
    const char *only;     /* the table or folder at the mount point; NULL: all of them */
    bool shows_hidden;    /* `.rowfs` is reachable even so */
    bool supervised;      /* no signal but SERVE_END_SIGNAL ends it */
    char *const *options; /* of -o; may be NULL */
    Guessing guessing;
    int64_t refresh_every;          /* microseconds; 0: never */
    char *const *refresh_arguments; /* for `rowfs` */
    void (*ready)(void *data);      /* called once the files can be read */
    void *ready_data;
} ServeOptions;

/* Afterwards the reader is stopped, and the signals that end a mount stay blocked. */
bool serve(Reader *reader, const ServeOptions *options, GError **error);
