librowfs(3)

# NAME

librowfs - read and write the tables of a rowfs catalog, with no mount

# SYNOPSIS

*#include <rowfs.h>*

cc program.c $(pkg-config --cflags --libs rowfs)

# DESCRIPTION

The library is the engine of *rowfs*(1) without FUSE. It shares the command's
cache, and takes its keys and endpoints from the same environment. *rowfs.h*
has each call's exact contract.

*rowfs_open*(), *rowfs_close*(), *rowfs_commit*(), *rowfs_version*()
	A handle sees the newest commit in each call, unless it was opened *at* one.
	The first write creates a missing catalog.

*rowfs_find*(), *rowfs_find_files*(), *rowfs_blobs_size*(), *rowfs_blobs_free*()
	Look up blobs by row id or by path. This fetches nothing. What was found
	stays the same, and safe from *rowfs-gc*(1), until it is freed.

*rowfs_blobs_fetch*()
	Reads them all, or a range of each, as one batch of merged requests, into an
	Arrow array of type large_binary.

*rowfs_blobs_read*()
	Reads a range of one into the caller's memory, and fetches ahead as a mount
	does.

*rowfs_blobs_share*()
	Gives a presigned URL for each, as *rowfs-share*(1) does.

*rowfs_plan*()
	Says which rows this process will read next.

*rowfs_sql*()
	Runs SQL with parameters, and gives the rows as an Arrow C stream.

*rowfs_create_table*(), *rowfs_append*()
	Write the rows of an Arrow C stream in one commit.

*rowfs_tables*(), *rowfs_columns*(), *rowfs_stat*(), *rowfs_list*()
	Describe the catalog and its tree, as Arrow C streams.

Any thread may call, also on the same handle. Notes for the user go to GLib's
log domain *rowfs*, which by default is standard error.

# FORK

Handles work in both processes after *fork*(2), which waits for the reads under
way and ends the plans. The exception is a child that is forked after
*rowfs_append*() or *rowfs_create_table*() has taken its first batch and before it
returns: all its calls fail.

# ERRORS

A call that fails returns NULL or one of these, and puts it in the *RowfsError*
with a message that names the object and the cause.

*EINVAL*
	A wrong call or bad input: an unknown table, column or row, a range past the
	end, wrong SQL, a violated constraint.

*ENOTSUP*
	Input that rowfs does not take, or that is past a limit.

*ENOENT*, *EACCES*
	A catalog, path or object is missing, or refused.

*ESTALE*
	An object has changed since it was indexed, or another catalog has
	replaced the one that is open.

*ETIMEDOUT*
	A server or a lock did not answer in time.

*EIO*
	Anything else.

# EXAMPLE

_rowfs.h_ only declares Arrow's structs. Include their definitions too, from
Arrow's _abi.h_ or from nanoarrow.

```
RowfsError error;
struct ArrowArray images;
RowfsCatalog *catalog = rowfs_open("data.rowfs", NULL, &error);
RowfsBlobs *blobs = catalog
	? rowfs_find(catalog, "photos", "image", (int64_t[]){7, 42}, 2, &error)
	: NULL;
if (!blobs || rowfs_blobs_fetch(blobs, NULL, &images, &error) != 0)
	fprintf(stderr, "%s\\n", error.message);
rowfs_blobs_free(blobs);
rowfs_close(catalog);
```

# SEE ALSO

*rowfs*(1), *rowfs-sql*(1)
