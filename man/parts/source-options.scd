*--from* _FORMAT_
	Read the sources as *files*, *csv*, *tsv*, *jsonl*, *tar*, *webdataset*,
	*zip*, *parquet*, *sqlite*, *lance*, *paimon* or *hudi*. Without it, their
	names and first bytes decide. The last three need *rowfs-lance*,
	*rowfs-paimon* or *rowfs-hudi* on PATH, from the Python package.
	*files* takes each object as one blob.

*--table* _NAME_
	The table to read, in an SQLite database that has several, or in a LanceDB
	database. Other formats refuse it.

*--as-of* _VERSION_
	Read this version or tag of a Lance, Paimon or Hudi table, and not its newest.
	Refreshes keep to it, until the table is added again without the option.

*--config* _NAME_
	Read this config of a Hugging Face data set, as the card in its top directory
	defines it. Without it, the default config is read.

*--split* _NAME_
	Read only the files of this split, as the card or else their paths name it.
	Refreshes keep to the config and split. Adding the source to the same table
	with another replaces its rows.

*--blob* _COLUMN_
	Make files of a text column too, or name the column of a manifest that holds
	the URIs. May be repeated. Loose files, tars and zips refuse it.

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
	Copy the values into packs, beside the catalog or in the table's storage, so
	that reading them no longer needs the sources.
