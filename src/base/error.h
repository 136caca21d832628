/* error.h - the one GError domain. A message names the object, then the cause:
 * "s3://bucket/a.tar: access denied". Callers may add a prefix; the outermost reports it once. */
#pragma once

#include <glib.h>

#define ROWFS_ERROR (rowfs_error_quark())

typedef enum {
    ERROR_FAILED,      /* none of the below */
    ERROR_USAGE,       /* the call itself is wrong: exit status 2 */
    ERROR_NOT_FOUND,   /* no such object, table, column or path */
    ERROR_DENIED,      /* refused by a server, the system or a trust rule */
    ERROR_CHANGED,     /* an object is no longer the version that was indexed */
    ERROR_INVALID,     /* damaged or malformed input */
    ERROR_UNSUPPORTED, /* valid input that rowfs does not read, or past a stated limit */
    ERROR_UNAVAILABLE, /* a server or lock did not answer in time */
} ErrorCode;

GQuark rowfs_error_quark(void);

/* Both set *error and return false, so that a function can end with `return fail(...)`. */
bool fail(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Takes the code from errno, and appends its text to the message. */
bool fail_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

bool error_is(const GError *error, ErrorCode code);

/* Turns ERROR_NOT_FOUND into ERROR_USAGE, for a name that the caller got wrong, such as a
 * table's. */
void error_blame_caller(GError **error);
