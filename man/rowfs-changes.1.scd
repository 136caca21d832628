rowfs-changes(1)

# NAME

rowfs-changes - list the rows inserted, updated and deleted since a commit

# SYNOPSIS

*rowfs changes* _CATALOG_ _TABLE_ *--since* _COMMIT_ [_OPTION_...]

# DESCRIPTION

Compares _TABLE_ with what it was at _COMMIT_, and prints each row that differs,
once: the kind of change, the commit that last changed it, its *\_rowid*, and its
present columns, which are null for a deleted row. Nothing is fetched.

# OPTIONS

*--since* _COMMIT_
	A commit that *rowfs-log*(1) lists, or an ISO 8601 time.

; include format-option

; include reader-options

; include help-option

# EXIT STATUS

0 when done, 1 on failure, 2 for a wrong call.

# EXAMPLES

```
rowfs changes data.rowfs photos --since 12
rowfs changes data.rowfs photos --since 2025-06-30 --format json
```

# SEE ALSO

*rowfs*(1), *rowfs-log*(1), *rowfs-sql*(1)
