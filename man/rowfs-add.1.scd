rowfs-add(1)

# NAME

rowfs-add - index sources into a table of a catalog

# SYNOPSIS

*rowfs add* _CATALOG_ _TABLE_ _SOURCE_... [_OPTION_...]

# DESCRIPTION

Appends the rows of each _SOURCE_ to _TABLE_, and creates a missing catalog or
table. It records where each value lies, and copies only what cannot be read in
place. Adding an object twice adds no rows. If it has changed, what was done to
its rows in SQL stays, as in *rowfs-refresh*(1).

A _SOURCE_ is a path, directory, glob or *{000..127}* range, or such a URI:
*http://*, *https://*, *s3://*, *oss://*, *gs://*, *r2://* or *hf://*. A
directory or prefix that holds shards of one format is read as those shards.

The job is one commit. If it is interrupted, running it again does not read the
finished objects again.

# OPTIONS

*--list-tasks*
	Change nothing, and print a line for each shard that would be read, for
	*rowfs-scan*(1).

*--parts* _DIRECTORY_
	Take the shards' rows from what *rowfs-scan*(1) left there. A shard is read
	here if its file is missing, damaged or another user's.

; include source-options

; include merge-options

; include reader-options

; include help-option

# EXIT STATUS

0 when done, 2 for a wrong call, and 1 on failure, which leaves the catalog as
it was.

# EXAMPLES

```
rowfs add data.rowfs photos 's3://bucket/shard-{000..127}.tar'
rowfs add data.rowfs train 'train-*.parquet' --path '{label}/{_rowid}{ext}'
```

# SEE ALSO

*rowfs*(1), *rowfs-refresh*(1), *rowfs-mount*(1), *rowfs-scan*(1)
