rowfs-folder(1)

# NAME

rowfs-folder - make a directory tree from a query

# SYNOPSIS

*rowfs folder* _CATALOG_ _NAME_ *--query* _SQL_ *--path* _TEMPLATE_... [_OPTION_...]++
*rowfs folder* _CATALOG_ _NAME_ *--remove*

# DESCRIPTION

Creates or replaces the folder _NAME_, a directory beside the catalog's tables
with a file for each row of a query and each template. It copies nothing, and
follows later changes to the tables that the query reads.

# OPTIONS

*--query* _SQL_
	The SELECT whose rows become files.

*--path* [_COLUMN_=]_TEMPLATE_
	Name the file of the query's first blob column, or of _COLUMN_, which may be
	text. A template takes *{column}*, *{column:04}* and *{ext}*. May be repeated.

*--ext* _EXT_
	What *{ext}* stands for, such as *.jpg*.

*--remove*
	Remove the folder instead.

; include help-option

# EXIT STATUS

0 when done, 2 for a wrong call, and 1 on failure, which leaves the catalog as
it was.

# EXAMPLES

Show one class with its captions, and mount nothing else:

```
rowfs folder data.rowfs cats --query 'SELECT * FROM train WHERE label = 3' \\
    --path '{_rowid}{ext}' --path 'caption={_rowid}.txt'
rowfs mount data.rowfs mnt --only cats
```

# SEE ALSO

*rowfs*(1), *rowfs-sql*(1), *rowfs-mount*(1)
