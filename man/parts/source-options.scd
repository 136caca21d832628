*--from* _FORMAT_
	Read the sources as *files*, *csv*, *tsv*, *jsonl*, *tar*, *webdataset*,
	*zip*, *parquet* or *sqlite*. Without it, their names and first bytes decide.
	*files* takes each object as one blob.

*--table* _NAME_
	The table to read, in an SQLite database that has several.

*--blob* _COLUMN_
	Make files of a text column too, or name the column of a manifest that holds
	the URIs. May be repeated.

*--key* _COLUMN_
	The column by which a row is known, and keeps its id, across refreshes.

*--where* _SQL_
	Keep only the rows that meet this condition.

*--path* [_COLUMN_=]_TEMPLATE_
	Name each row's file. A template takes *{column}*, *{column:04}*,
	*{\_rowid}* and *{ext}*. Repeat it for more files a row; _COLUMN_ may be text.

*--ext* _EXT_
	What *{ext}* stands for, such as *.jpg*. Without it, a value's file name,
	MIME type or first bytes decide.

*--copy*
	Copy the values into packs beside the catalog, so that reading them no longer
	needs the sources.
