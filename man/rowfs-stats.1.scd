rowfs-stats(1)

# NAME

rowfs-stats - show what a mount has read, fetched and waited for

# SYNOPSIS

*rowfs stats* _MOUNTPOINT_ [_OPTION_...]

# DESCRIPTION

Prints a mount's figures since it began. Reads that the kernel answers from its
own cache never reach rowfs, and are not counted.

*reads*, *hit_rate*, *waited_seconds*
	Reads, the share of them that did not wait, and the time that they took.

*served_bytes*, *fetched_bytes*
	Given to readers, and received from stores.

*requests*, *retries*, *link_delay_seconds*
	Requests sent, those that repeated a failed one, and the time to a first byte.

*prefetched_bytes*, *unused_prefetch_bytes*
	Fetched before anyone asked, and the part that has not been read.

*plan_paths*, *plan_passed*, *plan_unknown*
	Paths in the current plans, those that readers have passed, and those that
	name no file.

*cache_bytes*, *cache_limit_bytes*, *memory_bytes*
	What the cache takes on disk, may take there, and holds in memory.

*commit*, *last_refresh_timestamp_seconds*
	The commit that the mount shows, and when one of its refreshes last
	succeeded, in seconds since 1970. That is 0 until one has.

*errors*, *last_error*
	Calls that failed with EIO, refreshes that failed, and the cause of the last.

# OPTIONS

*--watch*
	Print them again every second.

*--format* _FORMAT_
	*table* (the default), *csv*, *json*, or *prometheus* for its text format.

; include help-option

# EXIT STATUS

0 when done, 1 if _MOUNTPOINT_ is no live rowfs mount, 2 for a wrong call.

# EXAMPLES

```
rowfs stats mnt --watch
rowfs stats mnt --format prometheus > /var/lib/node_exporter/rowfs.prom
```

# SEE ALSO

*rowfs*(1), *rowfs-mount*(1), *rowfs-plan*(1)
