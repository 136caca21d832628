/* serve.h - mounts a catalog, and answers the kernel until it is unmounted or a signal ends it. */
#pragma once

#include "read/blob_reader.h"

typedef struct {
    const char *point; /* a real path; made if it is missing */
    const char *catalog;
    const char *at;       /* a commit or time to keep to; NULL: follow the newest */
    const char *only;     /* the table or folder at the mount point; NULL: all of them */
    bool shows_hidden;    /* `.rowfs` is reachable even so */
    char *const *options; /* for libfuse; may be NULL */
    Guessing guessing;
    int64_t refresh_every;          /* microseconds; 0: never */
    char *const *refresh_arguments; /* for `rowfs` */
    void (*ready)(void);            /* called once the files can be read */
} ServeOptions;

/* The reader is stopped afterwards. */
bool serve(Reader *reader, const ServeOptions *options, GError **error);
