rowfs-info(1)

# NAME

rowfs-info - describe a catalog, or the row and bytes behind a file

# SYNOPSIS

*rowfs info* _CATALOG_ [_PATH_] [_OPTION_...]++
*rowfs info* _MOUNTED-PATH_ [_OPTION_...]

# DESCRIPTION

For a catalog or mount point, it prints a row for each of these kinds. It
fetches nothing, so it shows where a stranger's catalog leads before that is
mounted.

*table*
	Its count of rows, and the bytes of its blobs.

*column*
	Its type and, if it has files, their count and bytes.

*folder*
	Its query.

*host*, *directory*
	A place that the catalog refers to, with the count and bytes of the objects
	there. What a manifest names still counts after its rows are deleted, and so
	does a pack until *rowfs compact* or *rowfs gc* replaces or removes it.

For a file, named by its _PATH_ in a catalog or by its place in a mount, it
prints the *table*, *\_rowid*, *column* and list *key* that it comes from, its *size*,
and where it is stored: *kind*, *uri*, *etag*, *offset*, *length* and *codec*, as
in *rowfs-sql*(1). The row's values follow, each as *row.*_COLUMN_.

# OPTIONS

; include format-option

; include reader-options

; include help-option

# EXIT STATUS

0 when done, 1 on failure, 2 for a wrong call.

# EXAMPLES

```
rowfs info data.rowfs
rowfs info mnt/photos/42.jpg --format json
```

# SEE ALSO

*rowfs*(1), *rowfs-sql*(1)
