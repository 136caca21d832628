rowfs-plan(1)

# NAME

rowfs-plan - tell a mount which files will be read next

# SYNOPSIS

*rowfs plan* _MOUNTPOINT_ [*--name* _NAME_]

# DESCRIPTION

Takes from standard input the files that a loader is about to read, in order, and
returns without waiting for them. The mount then keeps a bounded window of them
fetched ahead of its readers. This hides the link's delay from a shuffled epoch
that does not fit the cache.

Each line is a path, absolute or relative to the mount point. For a part of a
file, a tab, an offset, a tab and a length follow it.

A plan is only advice: a wrong or stale one changes no read's result.
*rowfs-stats*(1) shows its progress, and counts the paths that name no file.

# OPTIONS

*--name* _NAME_
	A plan replaces the earlier one of its name, and runs beside those of other
	names. The default is *default*.

; include help-option

# EXIT STATUS

0 once the mount has the plan, 1 on failure, 2 for a wrong call.

# EXAMPLES

```
find mnt -type f -printf '%P\\n' | shuf > epoch.txt
rowfs plan mnt < epoch.txt
(cd mnt && xargs -d '\\n' cat) < epoch.txt > /dev/null
```

# SEE ALSO

*rowfs*(1), *rowfs-warm*(1), *rowfs-stats*(1)
