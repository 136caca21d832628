rowfs-compact(1)

# NAME

rowfs-compact - repack small and half-dead packs

# SYNOPSIS

*rowfs compact* _CATALOG_ [_OPTION_...]

# DESCRIPTION

Copies the live values of small and half-dead packs into new ones, in one
commit. Files keep their inodes and times, and readers are not disturbed. The old
packs stay until *rowfs-gc*(1) frees them.

# OPTIONS

; include reader-options

; include help-option

# EXIT STATUS

0 when done, 1 on failure, 2 for a wrong call.

# EXAMPLES

```
rowfs compact data.rowfs && rowfs gc data.rowfs
```

# SEE ALSO

*rowfs*(1), *rowfs-gc*(1)
