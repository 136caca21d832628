rowfs-share(1)

# NAME

rowfs-share - print a presigned URL for each file

# SYNOPSIS

*rowfs share* _CATALOG_ _PATH_... [_OPTION_...]

# DESCRIPTION

Makes each file an object of its own in a bucket, or finds that it is one
already, and prints a URL by which anyone can fetch just that object until it
expires. The files are handled in parallel, and their URLs printed in order. If
one fails, none is printed.

The blob must lie in a table's own storage or sources, and a local one below the
catalog's directory; an *--allow* prefix permits others. The bucket's endpoint
must be https, and not the provider's internal one.

The URL is neither logged nor stored. *rowfs gc* deletes the object once its
last URL has expired.

# OPTIONS

*--expires* _DURATION_
	How long the URL works: from *1s* to *7d*. The default is *5m*. A URL that
	was signed with temporary keys ends with them.

*--to* _URI_
	The prefix below which the object is made. The default is the storage prefix
	of the table that owns the blob.

*--type* _TYPE_
	The object's media type. The default is *application/octet-stream*.

*--ext* _EXT_
	An extension for the object's name, such as *.jpg*. By default it has none.

; include at-option

; include reader-options

; include help-option

# FILES

_CATALOG_*.shares*
	The objects that were made, and until when each is needed. For a published
	catalog, or one in a read-only directory, this lies in the cache directory.

# EXIT STATUS

0 when done, 1 on failure, 2 for a wrong call.

# EXAMPLES

The first is for a table that has a storage prefix:

```
rowfs share data.rowfs photos/42.jpg --expires 1h
rowfs share data.rowfs photos/{1..99}.jpg --to s3://bucket/out --type image/jpeg
```

# SEE ALSO

*rowfs*(1), *rowfs-sql*(1), *rowfs-gc*(1)
