#include "mount/mount_options.h"

#include "base/error.h"

#include <stdint.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_SOURCE_SHOWN 512

typedef enum {
    OPTION_UID,
    OPTION_GID,
    OPTION_UMASK,
    OPTION_ALLOW_ROOT,
    OPTION_REFUSED,
} OptionKey;

/* mount(8) and mount.fuse3 add these to a line of fstab by themselves. */
static const char *const IMPLIED_OPTIONS[] = {"rw", "suid", "dev", NULL};

/* The discarded options would make libfuse fail the mount, and none changes what is read. */
static const struct fuse_opt OWN_OPTIONS[] = {
    FUSE_OPT_KEY("uid=", OPTION_UID),
    FUSE_OPT_KEY("gid=", OPTION_GID),
    FUSE_OPT_KEY("umask=", OPTION_UMASK),
    FUSE_OPT_KEY("allow_root", OPTION_ALLOW_ROOT),
    FUSE_OPT_KEY("rw", OPTION_REFUSED),
    FUSE_OPT_KEY("suid", OPTION_REFUSED),
    FUSE_OPT_KEY("dev", OPTION_REFUSED),
    FUSE_OPT_KEY("max_read=", FUSE_OPT_KEY_DISCARD),
    FUSE_OPT_KEY("defaults", FUSE_OPT_KEY_DISCARD),
    FUSE_OPT_KEY("atime", FUSE_OPT_KEY_DISCARD),
    FUSE_OPT_KEY("relatime", FUSE_OPT_KEY_DISCARD),
    FUSE_OPT_KEY("norelatime", FUSE_OPT_KEY_DISCARD),
    FUSE_OPT_KEY("strictatime", FUSE_OPT_KEY_DISCARD),
    FUSE_OPT_KEY("nodiratime", FUSE_OPT_KEY_DISCARD),
    FUSE_OPT_KEY("lazytime", FUSE_OPT_KEY_DISCARD),
    FUSE_OPT_END,
};

/* libfuse has no way to ask which options it knows. */
static const char *const LIBFUSE_OPTIONS[] = {
    "allow_other", "async",   "auto_unmount", "context",   "default_permissions",
    "defcontext",  "dirsync", "exec",         "fscontext", "fsname",
    "noatime",     "nodev",   "noexec",       "nosuid",    "ro",
    "rootcontext", "subtype", "sync",         "user",      NULL,
};

typedef struct {
    Permissions *permissions;
    GError **error;
} Parser;

static bool take_own_option(Permissions *permissions, OptionKey key, const char *option,
                            GError **error)
{
    if (key == OPTION_REFUSED)
        return fail(error, ERROR_USAGE,
                    "-o %s: a mount is always ro, nosuid and nodev; 'rowfs sql' changes a table",
                    option);
    guint64 number;
    const char *value = strchr(option, '=') + 1;
    if (key == OPTION_UMASK) {
        if (!g_ascii_string_to_unsigned(value, 8, 0, ACCESSPERMS, &number, NULL))
            return fail(error, ERROR_USAGE, "-o %s: is not an octal mask, such as 022", option);
        permissions->has_umask = true;
        permissions->umask = number;
        return true;
    }
    if (!g_ascii_string_to_unsigned(value, 10, 0, UINT32_MAX - 1, &number, NULL))
        return fail(error, ERROR_USAGE, "-o %s: is not a numeric id, as 'id' prints them", option);
    *(key == OPTION_UID ? &permissions->uid : &permissions->gid) = number;
    return true;
}

/* The callback of fuse_opt_parse(). It returns 1 to keep the option, 0 to drop it, -1 to fail. */
static int on_option(void *data, const char *option, int key, FuseArguments *)
{
    const Parser *parser = data;
    parser->permissions->allows_root |= key == OPTION_ALLOW_ROOT;
    if (key < 0 || key == OPTION_ALLOW_ROOT)
        return 1;
    return take_own_option(parser->permissions, key, option, parser->error) ? 0 : -1;
}

static void add_list(FuseArguments *arguments, const char *list)
{
    fuse_opt_add_arg(arguments, "-o");
    fuse_opt_add_arg(arguments, list);
}

bool mount_options_parse(char *const *given, const char *source, Permissions *permissions,
                         FuseArguments *arguments, GError **error)
{
    /* `mount -a` compares this name to see that a line of fstab is already mounted. It is cut short
     * because programs that read the mount table limit the length of a line. */
    g_autofree char *name = g_strdup_printf("fsname=%.*s", MAX_SOURCE_SHOWN, source);
    g_autofree char *escaped_name = NULL;
    fuse_opt_add_opt_escaped(&escaped_name, name);

    fuse_opt_add_arg(arguments, PACKAGE_NAME);
    add_list(arguments, escaped_name);
    for (char *const *list = given; list && *list; list++)
        add_list(arguments, *list);
    /* These come last, so that they override the user's options. */
    add_list(arguments, "ro,nosuid,nodev,default_permissions,subtype=rowfs");

    *permissions = (Permissions){getuid(), getgid()};
    return fuse_opt_parse(arguments, &(Parser){permissions, error}, OWN_OPTIONS, on_option) == 0;
}

char *mount_options_for_fusermount(char *const *given, const char *source)
{
    /* Before version 2.9.8 it knows no escapes. */
    g_autofree char *name = g_strdelimit(g_strdup(source), ",\\", '_');
    g_auto(FuseArguments) arguments = FUSE_ARGS_INIT(0, NULL);
    mount_options_parse(given, name, &(Permissions){}, &arguments, NULL);

    /* Parsing has joined them into one list, after "-o". With auto_unmount it would not exit. */
    g_auto(GStrv) options = g_strsplit(arguments.argv[2], ",", -1);
    GString *list = g_string_new(NULL);
    for (char **option = options; *option; option++)
        if (!g_str_equal(*option, "auto_unmount"))
            g_string_append_printf(list, "%s%s", list->len ? "," : "",
                                   g_str_equal(*option, "allow_root") ? "allow_other" : *option);
    return g_string_free(list, false);
}

void mount_options_from_fstab(const char *list, GStrvBuilder *arguments)
{
    g_auto(GStrv) options = g_strsplit(list, ",", -1);
    for (char **option = options; *option; option++) {
        size_t length = strcspn(*option, "=");
        g_autofree char *name = g_strndup(*option, length);
        if (g_strv_contains(IMPLIED_OPTIONS, *option))
            continue;
        if (fuse_opt_match(OWN_OPTIONS, *option) || g_strv_contains(LIBFUSE_OPTIONS, name)) {
            g_strv_builder_add_many(arguments, "-o", *option, NULL);
        } else if (!g_str_has_prefix(name, "x-")) {
            g_autofree char *long_option =
                g_strconcat("--", g_strdelimit(name, "_", '-'), *option + length, NULL);
            g_strv_builder_add(arguments, long_option);
        }
    }
}
