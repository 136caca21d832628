*--on-conflict* _SIDE_
	Where the source and SQL have changed one cell differently, or have both
	added a row with one key, keep the *edits* or take the *source*. Without
	this option a conflict is an error.

*--drop-unmatched*
	Give up what SQL did to rows that have gone from the source or can no longer
	be identified in it, so that such a row may come back after it was deleted.
	Without this option they are an error.
