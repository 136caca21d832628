/* Asks the system which process has locked a catalog. */
#include "catalog/db/lock_holder.h"

#include "catalog/db/connection.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* Asking with fcntl() would need a descriptor, and to close that drops this process's own locks. */
static char *find_writer(const char *locks, const char *file)
{
    struct stat status;
    if (stat(file, &status) != 0)
        return NULL;
    g_autofree char *pattern = g_strdup_printf(
        "^\\d+: POSIX +ADVISORY +WRITE +(\\d+) \\w+:\\w+:%" PRIu64 " ", (uint64_t)status.st_ino);
    g_auto(GStrv) parts = g_regex_split_simple(pattern, locks, G_REGEX_MULTILINE, 0);
    return g_strv_length(parts) > 1 ? g_strdup(parts[1]) : NULL;
}

/* Further arguments may hold secrets. */
static char *describe(const char *pid)
{
    g_autofree char *path = g_strconcat("/proc/", pid, "/cmdline", NULL);
    g_autofree char *arguments = NULL;
    size_t size;
    if (!g_file_get_contents(path, &arguments, &size, NULL) || size == 0)
        return g_strconcat("process ", pid, NULL);

    g_autofree char *program = g_path_get_basename(arguments);
    size_t second = strlen(arguments) + 1;
    bool has_command = g_str_equal(program, PACKAGE_NAME) && second < size;
    return g_strdup_printf("process %s (%s%s%s)", pid, program, has_command ? " " : "",
                           has_command ? arguments + second : "");
}

char *lock_holder(const char *path)
{
    g_autofree char *real = connection_real_path(path);
    g_autofree char *shared = g_strconcat(real, "-shm", NULL);
    g_autofree char *locks = NULL;
    g_autofree char *pid = NULL;
    if (g_file_get_contents("/proc/locks", &locks, NULL, NULL) &&
        !(pid = find_writer(locks, shared)))
        pid = find_writer(locks, real);
    return pid ? describe(pid) : g_strdup("another process");
}
