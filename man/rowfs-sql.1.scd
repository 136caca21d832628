rowfs-sql(1)

# NAME

rowfs-sql - query and change a catalog's tables

# SYNOPSIS

*rowfs sql* _CATALOG_ [_SQL_] [_OPTION_...]

# DESCRIPTION

Runs SQLite statements in order, prints their rows, and stops at the first that
fails. With no _SQL_ it reads standard input; on a terminal it is a shell with
line editing and history, and goes on after a mistake. At a prompt, Ctrl-C drops
the unfinished statement, and Ctrl-D ends the shell.

CREATE TABLE, ALTER TABLE, DROP TABLE, INSERT, UPDATE and DELETE each make one
commit, unless they stand between BEGIN and COMMIT. The first creates _CATALOG_
if it is missing. A statement that fails changes nothing, and in the shell its
transaction stays open.

Each table has *\_rowid* and its own columns. A statement gives the answer that
SQLite gives on plain tables that hold the bytes, or is refused with a message
that says what to write. A blob is fetched only where its bytes may matter: not
to select it, to store it in a blob column, to test it for null, or to give its
size, type or location.

# FUNCTIONS

*read_blob*(_b_ [, _offset_ [, _length_]])
	The bytes, counted from 0.

*blob_size*(_b_)
	Their number.

*blob_kind*(_b_)
	*inline*, *managed*, *reference* or *view*.

*blob_uri*(_b_), *blob_offset*(_b_), *blob_length*(_b_), *blob_codec*(_b_)
	The object and range in which the value is stored, and how it is encoded
	there. The codec is null for plain bytes.

*blob_target*(_b_)
	The table, column and row that a view follows.

*presigned_url*(_table_, _b_, _seconds_ [, _to_ [, _type_]]), *try_presigned_url*(...)
	A URL as from *rowfs-share*(1), for a blob that _table_ owns. The second
	gives null for a row that fails.

*readfile*(_path_), *blob_ref*(_uri_ [, _offset_ [, _length_]]), *blob_view*(_table_, _column_, _rowid_)
	Values to store: a copy of a file, a range left where it lies, and a view of
	another row.

*vector_distance*(_a_, _b_ [, _metric_])
	By *cosine* (the default), *l2* or *dot*. Less is nearer.

*table_changes*(_table_, _since_)
	A table of the rows that *rowfs-changes*(1) lists.

# OPTIONS

*--blobs* _WHAT_
	Print a selected blob column as its *descriptor* (the default), its
	*content*, or the *handle* that other programs' SQLite shows.

; include format-option

; include at-option

; include reader-options

; include help-option

# EXIT STATUS

0 when done, 1 if a statement failed or was refused, 2 for a wrong call.

# EXAMPLES

```
rowfs sql data.rowfs 'SELECT label, sum(blob_size(image)) FROM train GROUP BY 1'
rowfs sql data.rowfs --format csv < report.sql
rowfs sql new.rowfs "CREATE TABLE t (name TEXT PRIMARY KEY, data BLOB);
    INSERT INTO t VALUES ('cat', readfile('cat.jpg'))"
```

# SEE ALSO

*rowfs*(1), *rowfs-info*(1), *rowfs-folder*(1)
