/* mount_options.h - the options of `-o`: those that rowfs applies itself, and the rest for libfuse.
 */
#pragma once

#include <fuse_opt.h>
#include <glib.h>
#include <sys/types.h>

/* Whose the files appear to be, and who is let in. */
typedef struct {
    uid_t uid;
    gid_t gid;
    bool has_umask; /* else files keep the permissions that their source gave them */
    mode_t umask;
    bool allows_root; /* the kernel lets everyone in, and libfuse refuses the others' opens */
} Ownership;

typedef struct fuse_args FuseArguments;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(FuseArguments, fuse_opt_free_args)

/* `given` holds lists with commas, and may be NULL. `source` is for the mount table. The caller
 * clears `arguments`, also after a failure. */
bool mount_options_parse(char *const *given, const char *source, Ownership *ownership,
                         FuseArguments *arguments, GError **error);

/* Turns a list from fstab into arguments for `rowfs mount`. What is not an option of mounts in
 * general stands for a long option: `cache-size=2G` for `--cache-size=2G`. */
void mount_options_from_fstab(const char *list, GStrvBuilder *arguments);
