rowfs-gc(1)

# NAME

rowfs-gc - free what no retained commit or reader needs

# SYNOPSIS

*rowfs gc* _CATALOG_ [_OPTION_...]

# DESCRIPTION

Forgets old commits, and deletes the packs that only they needed. It keeps what
a reference, a view, a publication or a running reader on this machine needs,
and deletes no file that the catalog did not write.

It also deletes the copies that *rowfs publish* made and that no publication has
needed for the time of *--keep*, and each object that *rowfs share* made and
whose URLs have all expired. Given a published catalog, it does only the last.

# OPTIONS

*--keep* _DURATION_
	Retain the commits that are this recent: *0s*, *12h*, *30d*. The default is *7d*.

; include reader-options

; include help-option

# EXIT STATUS

0 when done, 1 on failure, 2 for a wrong call.

# EXAMPLES

```
rowfs gc data.rowfs --keep 12h
```

# SEE ALSO

*rowfs*(1), *rowfs-compact*(1), *rowfs-log*(1)
