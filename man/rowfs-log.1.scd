rowfs-log(1)

# NAME

rowfs-log - list a catalog's commits

# SYNOPSIS

*rowfs log* _CATALOG_ [_OPTION_...]

# DESCRIPTION

Prints each retained commit with its time, its operation, and the rows that it
inserted, updated and deleted. *--at* and *--since* take these numbers. The
column *sources* has the version of each Lance, Paimon or Hudi table that the
commit read, as in *videos.lance@12*.

# OPTIONS

; include format-option

; include reader-options

; include help-option

# EXIT STATUS

0 when done, 1 on failure, 2 for a wrong call.

# EXAMPLES

```
rowfs log data.rowfs
```

# SEE ALSO

*rowfs*(1), *rowfs-changes*(1), *rowfs-gc*(1)
