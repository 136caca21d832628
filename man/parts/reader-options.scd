*--cache-dir* _DIR_
	Where fetched bytes are kept. The default is *$ROWFS_CACHE_DIR*, else
	_$XDG_CACHE_HOME/rowfs_, else _~/.cache/rowfs_. If that is not on a local
	disk, a directory in _/var/tmp_ takes its place.

*--cache-size* _SIZE_
	The most that the cache takes on disk, at least 1M. The default is
	*$ROWFS_CACHE_SIZE*, else half of the disk's free space, or the size that was
	last given for this directory if that is larger.

*--merge-gap* _SIZE_
	Ranges of one object that lie this close are fetched in one request. The
	default and minimum is 4096.

*--allow* _PREFIX_
	Let a remote source refer to local files or private hosts that start with
	_PREFIX_. May be repeated.
