rowfs-mount(1)

# NAME

rowfs-mount - show a catalog, or any sources, as files

# SYNOPSIS

*rowfs mount* _CATALOG_ _MOUNTPOINT_ [_OPTION_...]++
*rowfs mount* _SOURCE_... _MOUNTPOINT_ [_OPTION_...]

# DESCRIPTION

Mounts read-only, and returns once the files can be read. A catalog shows a
directory for each of its tables and folders. A URI that ends in *.rowfs* is a
catalog of *rowfs-publish*(1), which is fetched into the cache directory.

Any other _SOURCE_, as in *rowfs-add*(1), is indexed into a catalog in the cache
directory, and its one table is shown at _MOUNTPOINT_. The next mount of the same
sources reads only the objects that have changed.

_MOUNTPOINT_ is created if it is missing, and a dead rowfs mount there is
cleared. It must be empty, and cannot lie at or above the sources, the catalog or
the cache.

Mounting needs access to _/dev/fuse_. Root mounts directly, and others through
the system's *fusermount3* or *fusermount*. *rowfs-run*(1) needs neither program.

A _MOUNTPOINT_ of the form _/dev/fd/N_ is a FUSE connection that another program,
such as Apptainer, has mounted and handed over.

In the background, rowfs keeps none of the caller's descriptors, and so none of
its pipes or locks, except those that an argument names, as in _/dev/fd/3_.

SIGTERM, SIGINT and SIGHUP unmount, even if files are open. In the foreground,
rowfs tells the socket that *NOTIFY_SOCKET* names when it is ready, as the unit
_rowfs@.service_ needs.

A new commit shows within a second, and an open file keeps its old bytes.
_.rowfs/at/COMMIT_ shows an earlier one.

A read gives the bytes that were indexed, or fails with EIO. The cause goes to
the system log, at up to 20 messages a minute, and *rowfs-stats*(1) shows the
last one.

# OPTIONS

*-f*, *--foreground*
	Stay in the foreground, and log to standard error.

; include mount-options

; include at-option

; include reader-options

; include help-option

# SOURCE OPTIONS

These do not apply to a catalog.

; include source-options

# FSTAB

The type is *fuse.rowfs*, and the source an absolute path or a URI. Long options
are written among the others, without their dashes:

```
/srv/data.rowfs /mnt/data fuse.rowfs _netdev,allow_other,cache-size=200G 0 0
```

# EXIT STATUS

0 once it is mounted, 1 on failure, 2 for a wrong call. With *-f*, 0 once it has
been unmounted.

# EXAMPLES

```
rowfs mount 's3://bucket/shard-{000..127}.tar' shards
rowfs mount 'train-*.parquet' train --path '{label}/{_rowid}{ext}'
rowfs mount data.rowfs photos --only photos
```

# SEE ALSO

*rowfs*(1), *rowfs-unmount*(1), *rowfs-run*(1), *rowfs-add*(1), *rowfs-stats*(1)
