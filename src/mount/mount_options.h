/* mount_options.h - parses `-o` into the options that rowfs applies and those for libfuse. */
#pragma once

#include <fuse_opt.h>
#include <glib.h>
#include <sys/types.h>

/* The owner and permissions that files appear to have, and who may access them. */
typedef struct {
    uid_t uid;
    gid_t gid;
    bool has_umask; /* else files keep the permissions that their source gave them */
    mode_t umask;
    bool allows_root; /* the kernel lets everyone in, and libfuse refuses the others' opens */
} Permissions;

typedef struct fuse_args FuseArguments;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FuseArguments, fuse_opt_free_args)

/* `given` holds comma-separated lists, and may be NULL. `source` is what the mount table shows. The
 * caller clears `arguments`, even after a failure. */
bool mount_options_parse(char *const *given, const char *source, Permissions *permissions,
                         FuseArguments *arguments, GError **error);

/* The list that the fusermount of FUSE 2 takes, for options that have been parsed without error. */
char *mount_options_for_fusermount(char *const *given, const char *source);

/* Turns a list from fstab into arguments for `rowfs mount`. What is not an option of mounts in
 * general stands for a long option: `cache-size=2G` for `--cache-size=2G`. */
void mount_options_from_fstab(const char *list, GStrvBuilder *arguments);
