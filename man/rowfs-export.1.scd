rowfs-export(1)

# NAME

rowfs-export - copy a file or tree out of a catalog, with no mount

# SYNOPSIS

*rowfs export* _CATALOG_ _PATH_ _DIR_ [_OPTION_...]

# DESCRIPTION

Copies the file _PATH_, or the contents of the directory _PATH_, into _DIR_,
which it creates if need be. A _PATH_ of *.* is the whole catalog. Permissions,
modification times and symbolic links are kept; set-user-ID bits and their kin
are not.

Nothing is written outside _DIR_: a symbolic link below it is never followed. As
with *tar*(1), a file replaces any file or link of its name.

A file gets its name only once it is whole. An export that is killed may leave
one hidden file, _.rowfs-partial-\*_.

# OPTIONS

; include at-option

; include reader-options

; include help-option

# EXIT STATUS

0 when done, 2 for a wrong call, and 1 at the first file that cannot be read or
written. Those before it stay.

# EXAMPLES

Copy _photos/train/cat/a.jpg_ to _train/cat/a.jpg_, and so on:

```
rowfs export data.rowfs photos/train ./train
```

# SEE ALSO

*rowfs*(1), *rowfs-cat*(1)
