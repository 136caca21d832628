*--only* _NAME_
	Show one table or folder of a catalog at the mount point. Nothing else is
	reachable.

*--refresh* _DURATION_
	Follow the sources as *rowfs-refresh*(1) does, looking this often: *30s*,
	*10m*, *1h*. For a published catalog, follow its new publications.
	Even without it, a Lance, Paimon or Hudi table is refreshed when a read finds
	that one of its files has been cleaned away.

*--lookahead* _ROWS_
	How many rows are at first fetched ahead of a reader that follows an order.
	The default is 50; 0 turns it off.

*--no-fill*
	Never fetch a whole table because it is being read in shuffled order.

*--log-file* _FILE_
	Once mounted, add messages to _FILE_ instead. It may be rotated at any time.

*-o*, *--options* _OPTIONS_
	Those of *mount.fuse3*(8) that are not for its high-level interface, and the
	last three of these. A mount is always *ro*, *nosuid* and *nodev*, and
	their opposites are refused.

	- *allow_other*: let other users in, as far as each file's permissions do.
	- *uid=*_N_, *gid=*_N_: the owner and group of all files. That owner may also
	  use *plan*, *warm* and *stats*.
	- *umask=*_MASK_: give files all permissions but these, in octal. No file
	  becomes executable by that.
