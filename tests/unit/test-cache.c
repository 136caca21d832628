/* What the cache's directory must do for a process that has several caches, or forks. */
#include "cache/directory.h"
#include "cache/filesystem.h"

#include <fcntl.h>
#include <ftw.h>
#include <linux/magic.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

static char *cache_path;

static CacheDirectory *enter(void)
{
    g_autoptr(GError) error = NULL;
    CacheDirectory *directory = directory_open(cache_path, 0, &error);
    g_assert_no_error(error);
    return directory;
}

/* A process does not see its own locks, nor has a child its parent's. */
static void assert_in_child(bool (*holds)(const CacheDirectory *directory),
                            const CacheDirectory *directory)
{
    pid_t child = fork();
    if (child == 0)
        _exit(!holds(directory));
    int status;
    g_assert_cmpint(waitpid(child, &status, 0), ==, child);
    g_assert_cmpint(status, ==, 0);
}

static bool sees_a_lock(const CacheDirectory *directory)
{
    struct flock found = {.l_type = F_WRLCK, .l_len = 1};
    int fd = openat(directory_fd(directory), LOCK_FILE_NAME, O_RDWR);
    return fcntl(fd, F_GETLK, &found) == 0 && found.l_pid == getppid();
}

static void test_leaving_one_cache_keeps_the_lock_of_another(void)
{
    g_autoptr(CacheDirectory) first = enter();
    directory_unref(enter());
    assert_in_child(sees_a_lock, first);
}

/* LMDB marks each process that reads with a lock at its id. */
static bool reads_as_itself(const CacheDirectory *directory)
{
    index_totals(directory_index(enter()));
    struct flock found = {.l_type = F_WRLCK, .l_start = getpid(), .l_len = 1};
    int fd = openat(directory_fd(directory), LOCK_FILE_NAME, O_RDWR);
    return fcntl(fd, F_OFD_GETLK, &found) == 0 && found.l_pid == getpid();
}

static void test_a_child_opens_the_index_anew(void)
{
    g_autoptr(CacheDirectory) directory = enter();
    assert_in_child(reads_as_itself, directory);
}

static void test_a_child_does_not_keep_its_parents_lock(void)
{
    CacheDirectory *directory = enter();
    pid_t child = fork();
    if (child == 0) {
        sleep(30);
        _exit(0);
    }
    directory_unref(directory);
    directory_unref(enter());
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
}

static void test_only_known_filesystems_are_local(void)
{
    const uint32_t beegfs = 0x19830326, wekafs = 0x18031977, panfs = 0xaad7aaea, lustre = 0xbd00bd0;
    const uint32_t shared[] = {beegfs, wekafs, panfs, lustre, NFS_SUPER_MAGIC, AFS_SUPER_MAGIC};
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
        g_assert_cmpint(filesystem_kind(shared[i]), ==, FILESYSTEM_SHARED);
    g_assert_cmpint(filesystem_kind(FUSE_SUPER_MAGIC), ==, FILESYSTEM_PROXIED);
    g_assert_cmpint(filesystem_kind(XFS_SUPER_MAGIC), ==, FILESYSTEM_LOCAL);

    g_autoptr(GError) error = NULL;
    g_assert_null(directory_open("/proc/missing/cache", 0, &error));
    g_assert_error(error, ROWFS_ERROR, ERROR_UNSUPPORTED);
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    cache_path = g_dir_make_tmp("rowfs-XXXXXX", NULL);
    g_test_add_func("/cache/leaving-one-keeps-the-lock-of-another",
                    test_leaving_one_cache_keeps_the_lock_of_another);
    g_test_add_func("/cache/a-child-opens-the-index-anew", test_a_child_opens_the_index_anew);
    g_test_add_func("/cache/a-child-does-not-keep-its-parents-lock",
                    test_a_child_does_not_keep_its_parents_lock);
    g_test_add_func("/cache/only-known-filesystems-are-local",
                    test_only_known_filesystems_are_local);
    int status = g_test_run();
    nftw(cache_path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
    return status;
}
