rowfs-refresh(1)

# NAME

rowfs-refresh - bring tables up to date with their sources

# SYNOPSIS

*rowfs refresh* _CATALOG_ [_TABLE_] [_OPTION_...]

# DESCRIPTION

Lists the sources of _TABLE_, or of every table, again. It reads the objects
that are new or changed, with the options that they were added with, and removes
the rows of those that have gone. Rows that remain keep their ids.

What was done in SQL stays: deleted rows, edited cells and added columns. Where
that cannot be merged with the source's changes for certain, the refresh fails,
names the rows, and says which option settles it.

Of a Lance, Paimon or Hudi table it reads only the fragments, splits or file
groups that have changed. That takes the format's connector on PATH.

It makes one commit, or none if nothing has changed.

For the mount point of a published catalog it fetches the newest publication,
which a mount with *--refresh* then shows.

# OPTIONS

; include merge-options

; include reader-options

; include help-option

# EXIT STATUS

0 when done, 2 for a wrong call, and 1 on failure, which leaves the catalog as
it was: a listing that fails removes nothing.

# EXAMPLES

```
rowfs refresh data.rowfs photos
```

# SEE ALSO

*rowfs*(1), *rowfs-add*(1)
