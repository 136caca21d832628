rowfs-sql(1)

# NAME

rowfs-sql - query a catalog's tables

# SYNOPSIS

*rowfs sql* _CATALOG_ [_SQL_] [_OPTION_...]

# DESCRIPTION

Runs SQLite statements in order, prints their rows, and stops at the first that
fails. It refuses any that would write. With no _SQL_ it reads standard input;
on a terminal it prompts, and goes on after a mistake.

Each table has *\_rowid* and its own columns. A blob column holds a handle, so a
query fetches nothing unless it calls *read_blob*.

# FUNCTIONS

*read_blob*(_b_ [, _offset_ [, _length_]])
	The bytes, counted from 0.

*blob_size*(_b_)
	Their number.

*blob_kind*(_b_)
	*inline*, *managed* or *reference*.

*blob_uri*(_b_), *blob_offset*(_b_), *blob_length*(_b_), *blob_codec*(_b_)
	The object and range in which the value is stored, and how it is encoded
	there. The codec is null for plain bytes.

# OPTIONS

; include format-option

; include reader-options

; include help-option

# EXIT STATUS

0 when done, 1 if a statement failed or was refused, 2 for a wrong call.

# EXAMPLES

```
rowfs sql data.rowfs 'SELECT label, sum(blob_size(image)) FROM train GROUP BY 1'
rowfs sql data.rowfs --format csv < report.sql
```

# SEE ALSO

*rowfs*(1), *rowfs-info*(1), *rowfs-folder*(1)
