rowfs-warm(1)

# NAME

rowfs-warm - fetch files or directories of a mount into the cache

# SYNOPSIS

*rowfs warm* _MOUNTED-PATH_...

# DESCRIPTION

Has the mount fetch each file, and all that lies below each directory, in large
requests. It returns when they are in the cache. Readers of the mount go first
meanwhile.

# OPTIONS

; include help-option

# EXIT STATUS

0 when done, 1 if they cannot be read or do not fit the cache, 2 for a wrong call.

# EXAMPLES

```
rowfs warm mnt/train
```

# SEE ALSO

*rowfs*(1), *rowfs-plan*(1), *rowfs-stats*(1)
