rowfs-scan(1)

# NAME

rowfs-scan - do a share of an add's reading, on any machine

# SYNOPSIS

*rowfs scan* _DIRECTORY_ [_OPTION_...]

# DESCRIPTION

Reads from standard input any of the lines that *rowfs add --list-tasks* printed,
scans the shard that each names, and leaves its rows as one file in _DIRECTORY_,
which is created if it is missing. *rowfs add --parts* then makes of those files
the catalog that it would have made by reading the shards itself.

A file appears whole and is named for its task, so a task may be done again, even
on two machines at once. All machines need the same version of rowfs, and their
own access to the shards. A task holds no secret: give a source's signed URL
again with *--allow*.

# OPTIONS

; include reader-options

; include help-option

# EXIT STATUS

0 when every task is done, 1 on failure, 2 for a wrong call.

# EXAMPLES

The third of 64 machines does every 64th task:

```
rowfs add data.rowfs train s3://bucket/shards/ --list-tasks > tasks
split -n r/3/64 tasks | rowfs scan /shared/parts
rowfs add data.rowfs train s3://bucket/shards/ --parts /shared/parts
```

# SEE ALSO

*rowfs*(1), *rowfs-add*(1)
