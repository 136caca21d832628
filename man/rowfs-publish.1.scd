rowfs-publish(1)

# NAME

rowfs-publish - upload a read-only catalog that others mount by its URI

# SYNOPSIS

*rowfs publish* _CATALOG_ _URI_ [_OPTION_...]

# DESCRIPTION

Uploads the catalog to a _URI_ in a bucket. That must end in *.rowfs*; one that
ends in a slash gets the catalog's own name. The values that lie in local packs
and files go to _URI_*.packs/* first, unless they are there already. The catalog
goes last and in one step, so readers see the old publication or the new one.

What was deleted or replaced is left out, with the commits that have it, unless
an earlier publication at _URI_ had it.

Local files from outside the catalog's directory are uploaded only under an
*--allow* prefix. Remote objects stay where they are, and readers need access to
them.

Each command that reads a catalog takes the _URI_ in its place, and keeps a copy
in the cache directory. *rowfs mount --refresh* follows later publications.

# OPTIONS

*--force*
	Replace the object at _URI_ even if it is not an earlier commit of this
	catalog. Running mounts then keep the old catalog until they are mounted
	again.

*--history*
	Publish every commit that the catalog retains, with the values that have
	been deleted or replaced since.

; include reader-options

; include help-option

# EXIT STATUS

0 when done, 1 on failure, 2 for a wrong call.

# EXAMPLES

```
rowfs publish data.rowfs s3://bucket/data.rowfs
rowfs mount s3://bucket/data.rowfs mnt --refresh 10m
```

# SEE ALSO

*rowfs*(1), *rowfs-mount*(1), *rowfs-gc*(1)
