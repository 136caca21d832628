#include "base/error.h"

#include <errno.h>

GQuark rowfs_error_quark(void)
{
    return g_quark_from_static_string("rowfs-error");
}

bool fail(GError **error, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(ROWFS_ERROR, code, format, arguments));
    va_end(arguments);
    return false;
}

static ErrorCode code_of_errno(int number)
{
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        return ERROR_NOT_FOUND;
    case EACCES:
    case EPERM:
        return ERROR_DENIED;
    default:
        return ERROR_FAILED;
    }
}

bool fail_errno(GError **error, const char *format, ...)
{
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *subject = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail(error, code_of_errno(number), "%s: %s", subject, g_strerror(number));
}

bool error_is(const GError *error, ErrorCode code)
{
    return g_error_matches(error, ROWFS_ERROR, (int)code);
}

void error_blame_caller(GError **error)
{
    if (error && error_is(*error, ERROR_NOT_FOUND))
        (*error)->code = ERROR_USAGE;
}
