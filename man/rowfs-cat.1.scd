rowfs-cat(1)

# NAME

rowfs-cat - print files of a catalog, with no mount

# SYNOPSIS

*rowfs cat* _CATALOG_ _PATH_... [_OPTION_...]

# DESCRIPTION

Writes each file to standard output, in order, while it fetches those that
follow. A _PATH_ is what a mount of the catalog would show, such as
_photos/42.jpg_ or _.rowfs/rows/photos/42_. If one is missing, nothing is
printed.

# OPTIONS

*--offset* _SIZE_
	Skip this many bytes of each file. Past its end, a file gives nothing.

*--length* _SIZE_
	Print at most this many bytes of each file.

; include at-option

; include reader-options

; include help-option

# EXIT STATUS

0 when done, 1 if a file is missing or cannot be read, 2 for a wrong call.

# EXAMPLES

```
rowfs cat data.rowfs photos/42.jpg > 42.jpg
rowfs cat data.rowfs videos/7.mp4 --offset 1M --length 4096 | xxd
```

# SEE ALSO

*rowfs*(1), *rowfs-export*(1)
