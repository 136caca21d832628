rowfs(1)

# NAME

rowfs - show the BLOBs of a table as plain files

# SYNOPSIS

*rowfs* _COMMAND_ [_ARGUMENT_...]++
*rowfs help* [_COMMAND_]++
*rowfs --version*

# DESCRIPTION

rowfs indexes where each value of a table lies, in Parquet files, tar and zip
archives, manifests, SQLite databases, directories, or Lance, Paimon and Hudi
tables, on disk or behind HTTP or S3. It copies nothing, and reads through a
cache that fetches the next rows before they are asked for.

The index is a _catalog_: one SQLite file, _NAME.rowfs_ by habit. Wherever a
command takes a catalog, a mount point stands for the one that it shows, and
paths are then relative to the mount point. A command that only reads also takes
the URI of a published catalog.

Options may come before or after arguments, and *--* ends them. A _SIZE_ is
bytes, or a number with K, M, G or T, which are powers of 1024: *512M*,
*1.5GiB*.

# COMMANDS

*rowfs-mount*(1), *rowfs-unmount*(1)
	Show a catalog or any source as files.

*rowfs-run*(1)
	Mount for the life of a command.

*rowfs-add*(1), *rowfs-refresh*(1)
	Index sources into a table, and keep it up to date.

*rowfs-scan*(1)
	Do a share of that reading on another machine.

*rowfs-folder*(1)
	Make a directory tree from a query.

*rowfs-sql*(1), *rowfs-info*(1)
	Query, change and describe a catalog.

*rowfs-log*(1), *rowfs-changes*(1)
	List its commits, and the rows that they changed.

*rowfs-verify*(1), *rowfs-compact*(1), *rowfs-gc*(1)
	Check it, repack it, and free what is no longer needed.

*rowfs-publish*(1), *rowfs-share*(1)
	Upload it for other machines to mount, and give out URLs for its files.

*rowfs-cat*(1), *rowfs-export*(1)
	Read files with no mount.

*rowfs-warm*(1), *rowfs-plan*(1), *rowfs-stats*(1)
	Fill a mount's cache, tell it what comes next, and see how it does.

# OUTPUT

Messages go to standard error, as does a progress bar if that is a terminal.
Commands that print rows take *--format*:

*table*
	Aligned, for people. Null is blank. Control characters and bytes that are not
	UTF-8 are written as C escapes, and binary values are cut short.

*csv*
	With a heading. Null is an empty field, empty text is *""*, and binary is
	base64. Text that a spreadsheet would run as a formula gains a leading
	apostrophe.

*json*
	One object a line. Binary is base64, infinity is *1e999*, and bytes of text
	that are not UTF-8 become U+FFFD.

# ENVIRONMENT

*ROWFS_CACHE_DIR*, *ROWFS_CACHE_SIZE*
	The defaults of *--cache-dir* and *--cache-size*.

*ROWFS_LOCK_TIMEOUT*
	How many seconds a writer waits for another. The default is 30.

*AWS_ACCESS_KEY_ID*, *AWS_PROFILE*, *AWS_ENDPOINT_URL* and their kin
	Configure *s3://* as they do the AWS tools. *s3://*_PROFILE_*@*_BUCKET_ names
	a profile of its own.

*OSS_ACCESS_KEY_ID*, *GS_ACCESS_KEY_ID*, *R2_ACCESS_KEY_ID* and their kin
	Configure *oss://*, *gs://* and *r2://*; see _docs/s3.md_.

*ROWFS_CREDENTIALS_FILE*
	Logins, bearer tokens and Azure signatures for HTTP servers. The default is
	_~/.config/rowfs/credentials_.

*ROWFS_SECRETS*
	URLs with their logins or signatures, one on each line, so that commands can
	name them without.

*ROWFS_TIMEOUT*
	How many seconds a request is retried without progress. The default is 30.

*HF_TOKEN*
	The token for *hf://*.

# EXIT STATUS

0 when done, 1 on failure, 2 for a wrong call. A command whose standard output
is closed early ends by SIGPIPE, without a message.

# EXAMPLES

Train on remote Parquet files as on a directory of pictures:

```
rowfs mount 's3://bucket/train-*.parquet' train --path '{label}/{_rowid}{ext}'
python train.py --data train
rowfs unmount train
```
