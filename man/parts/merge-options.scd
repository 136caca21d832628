*--on-conflict* _SIDE_
	Where the source and SQL have changed one cell differently, or have both
	added a row with one key, keep the *edits* or take the *source*. Without
	this option a conflict is an error.

*--drop-unmatched*
	Give up the edits, added values and views of rows that have gone from the
	source or can no longer be identified in it. A deleted row that cannot be
	identified may then come back.
	Without this option they are an error.
