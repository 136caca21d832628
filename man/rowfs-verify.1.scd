rowfs-verify(1)

# NAME

rowfs-verify - check a catalog and its objects

# SYNOPSIS

*rowfs verify* _CATALOG_ [_OPTION_...]

# DESCRIPTION

Checks the catalog file, and that each object is still the version that was
indexed. Prints the table, row, column and fault of each value that cannot be
read.

# OPTIONS

*--deep*
	Also read every managed byte, and check it against its checksum; and check
	the sketches that vector search relies on against the vectors.

; include format-option

; include reader-options

; include help-option

# EXIT STATUS

0 if there is no fault, 1 if there is one, 2 for a wrong call.

# EXAMPLES

```
rowfs verify data.rowfs --deep
```

# SEE ALSO

*rowfs*(1), *rowfs-refresh*(1)
