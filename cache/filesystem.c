#include "cache/filesystem.h"

#include "cache/cache.h"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

FilesystemKind filesystem_kind(uint32_t type)
{
    switch (type) {
    case BTRFS_SUPER_MAGIC:
    case ECRYPTFS_SUPER_MAGIC:
    case EXT4_SUPER_MAGIC: /* also ext2 and ext3 */
    case F2FS_SUPER_MAGIC:
    case MSDOS_SUPER_MAGIC:
    case NILFS_SUPER_MAGIC:
    case OVERLAYFS_SUPER_MAGIC:
    case RAMFS_MAGIC:
    case REISERFS_SUPER_MAGIC:
    case TMPFS_MAGIC:
    case XFS_SUPER_MAGIC:
    case 0xca451a4e: /* bcachefs */
    case 0x2011bab0: /* exFAT */
    case 0x3153464a: /* JFS */
    case 0x7366746e: /* NTFS */
    case 0x2fc12fc1: /* ZFS */
        return FILESYSTEM_LOCAL;
    case V9FS_MAGIC:
    case 0x65735546: /* FUSE */
        return FILESYSTEM_PROXIED;
    default:
        return FILESYSTEM_SHARED;
    }
}

FilesystemKind filesystem_kind_at(const char *path)
{
    struct statfs filesystem;
    if (statfs(path, &filesystem) == 0)
        return filesystem_kind((uint32_t)filesystem.f_type);
    g_autofree char *parent = g_path_get_dirname(path);
    return g_str_equal(parent, path) ? FILESYSTEM_SHARED : filesystem_kind_at(parent);
}

char *cache_default_directory(void)
{
    g_autofree char *usual = g_build_filename(g_get_user_cache_dir(), "rowfs", NULL);
    return filesystem_kind_at(usual) == FILESYSTEM_LOCAL
               ? g_steal_pointer(&usual)
               : g_strdup_printf("/var/tmp/rowfs-%u", geteuid());
}
