-- The catalog, format 2. docs/format.md says what it means.
-- Catalogs are checked against these statements, apart from comments and spacing.
-- A new table or index needs only its statement here. A new column goes last in its table, and
-- needs an ALTER TABLE in upgrade.sql too.
-- Times are nanoseconds since 1970.

-- One record for each commit.
CREATE TABLE rowfs_commits (
    id INTEGER PRIMARY KEY, -- counts from 1
    time INTEGER NOT NULL, -- later than that of the commit before
    operation TEXT NOT NULL, -- the command that made it, such as "add" or "sql"
    sources TEXT, -- the versions of the lake tables that it read; NULL if none
    inserted INTEGER NOT NULL DEFAULT 0, -- how many rows it inserted
    updated INTEGER NOT NULL DEFAULT 0, -- how many it updated
    deleted INTEGER NOT NULL DEFAULT 0, -- how many it deleted
    last_entry INTEGER NOT NULL, -- the highest id of an entry so far
    last_text INTEGER NOT NULL, -- the highest id so far of a blob that a template made from text
    expired INTEGER NOT NULL DEFAULT 0 -- 1 once gc may have removed what only this commit had
);

-- Users' tables. The rows of each are in an SQL table of its own; see schema.h.
CREATE TABLE rowfs_tables (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- the T of rowfs_rows_T
    name TEXT NOT NULL, -- as SQL and the mount show it
    key TEXT, -- the name of the column whose values are unique; NULL if none
    main_column INTEGER NOT NULL DEFAULT 0, -- the column that paths mean by default; 0 if none
    next_row INTEGER NOT NULL DEFAULT 0, -- the id for the next new row
    last_blob INTEGER NOT NULL DEFAULT 0, -- how far its range of blob ids is used
    inline_limit INTEGER, -- the largest value to keep in the catalog; NULL for the default
    storage TEXT, -- the S3 prefix for its packs; NULL for beside the catalog
    added INTEGER NOT NULL, -- the commit that added it
    removed INTEGER -- the commit that dropped it; NULL while it is live
);

-- The columns of those tables.
CREATE TABLE rowfs_columns (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- the C of vC and bC in rowfs_rows_T
    tab INTEGER NOT NULL, -- the table
    name TEXT NOT NULL, -- its name in SQL
    given_name TEXT NOT NULL, -- its name in the source, which may not be free in SQL
    type INTEGER NOT NULL, -- a ColumnType; see table.h
    width INTEGER NOT NULL, -- how many numbers a vector has; else 0
    has_files INTEGER NOT NULL, -- 1 if its values are blobs, or are shown as files too
    holds INTEGER NOT NULL, -- whether it takes any blob, references or views; see table.h
    is_own INTEGER NOT NULL, -- 1 if SQL declared it, and not a source
    is_required INTEGER NOT NULL, -- 1 for NOT NULL
    added INTEGER NOT NULL, -- the commit that added it
    class_names TEXT, -- of a class label: a JSON array of the names of classes 0, 1 and so on
    name_column INTEGER -- of a class label: the column that shows those names, if rowfs fills it
);
CREATE INDEX rowfs_columns_by_table ON rowfs_columns (tab);

-- The size of a table or column, from one commit until the next record.
CREATE TABLE rowfs_totals (
    tab INTEGER, -- the table
    col INTEGER, -- a column with files; 0 for the table itself
    added INTEGER, -- the commit
    count INTEGER NOT NULL, -- the column's live blobs, or the table's live rows
    bytes INTEGER NOT NULL, -- the sum of those blobs' lengths
    PRIMARY KEY (tab, col, added)
) WITHOUT ROWID;

-- Files and URLs, each pinned to one version.
CREATE TABLE rowfs_objects (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- what other tables call `object`
    uri TEXT NOT NULL, -- relative where it lies below the catalog's directory
    etag TEXT, -- with its quotes; NULL where size and mtime pin it
    size INTEGER NOT NULL, -- in bytes
    mtime INTEGER NOT NULL, -- when it was last modified
    confined INTEGER NOT NULL, -- 1 if a remote source named it, so it must be a public address
    revision TEXT, -- the store's commit that holds this version; NULL if there is none
    managed INTEGER NOT NULL, -- for a pack that this catalog wrote, its version; else 0
    retired INTEGER, -- for a pack, the commit that moved its live values to another
    copy TEXT, -- in a publication, where its bytes are read instead; else NULL
    ctime INTEGER, -- of a local file when it was last indexed; NULL if format 1 recorded it
    fingerprint INTEGER -- tells a copy of that file from another; NULL unless values lie within it
);
CREATE INDEX rowfs_objects_by_uri ON rowfs_objects (uri);

-- What was added to each table, for a refresh to read again.
CREATE TABLE rowfs_sources (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- what inputs call `source`
    tab INTEGER NOT NULL, -- the table
    uri TEXT NOT NULL, -- a file, directory, pattern or lake table
    options TEXT NOT NULL, -- those with which it was added
    added INTEGER NOT NULL -- the commit that added it
);
CREATE UNIQUE INDEX rowfs_sources_by_uri ON rowfs_sources (tab, uri);

-- An input is one reading of one version of a source's object.
CREATE TABLE rowfs_inputs (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- rises in the order of reading
    source INTEGER NOT NULL, -- the source that listed the object
    object INTEGER NOT NULL, -- the version that was read
    first_input INTEGER, -- the input that read this URI's first version; NULL for that one
    added INTEGER NOT NULL, -- the commit that added it
    removed INTEGER -- the commit that found the object changed or gone
);
CREATE INDEX rowfs_inputs_by_source ON rowfs_inputs (source);
CREATE INDEX rowfs_inputs_by_object ON rowfs_inputs (object);

-- The other objects that an input's values lie in, as a manifest's do.
CREATE TABLE rowfs_references (
    input INTEGER, -- the input
    object INTEGER, -- one of those objects
    PRIMARY KEY (input, object)
) WITHOUT ROWID;

-- Where each value lies. descriptor.h explains the columns from `length` to `head`.
CREATE TABLE rowfs_blobs (
    id INTEGER PRIMARY KEY, -- each table has a range of its own
    added INTEGER NOT NULL, -- the commit that added it
    removed INTEGER, -- the commit that removed it; NULL while it is live
    tab INTEGER, -- the table; NULL, as are the next two, if a template made it from text
    row INTEGER, -- the row's id
    col INTEGER, -- the column
    key TEXT, -- its index or key in a list; else NULL
    label TEXT, -- what follows the row's id in its file's name; NULL in the main column
    ext TEXT, -- its file's extension, with the dot; NULL if unknown
    mtime INTEGER, -- its file's mtime; NULL for the time of the commit that added it
    length INTEGER NOT NULL, -- of the whole value
    object INTEGER, -- the object that holds it; NULL for an inline value
    offset INTEGER, -- where its stored bytes start in the object
    stored INTEGER, -- how many bytes are stored there; NULL for the length
    codec INTEGER, -- a Codec, by which they are decoded; NULL for plain bytes
    decoded INTEGER, -- how many bytes they decode to
    skip INTEGER, -- where the value starts among those
    detail BLOB, -- what else the codec needs
    head BLOB, -- the first bytes of the value, or all of an inline one
    checksum INTEGER -- of an inline value; NULL if format 1 stored it
);
CREATE INDEX rowfs_blobs_by_row ON rowfs_blobs (tab, row);
CREATE INDEX rowfs_blobs_by_removal ON rowfs_blobs (removed) WHERE removed IS NOT NULL;

-- The cells of sources' rows that SQL has changed. With the next table, this is what a refresh
-- needs to merge those changes with the source's; see digest.h.
CREATE TABLE rowfs_edited_cells (
    tab INTEGER, -- the table
    row INTEGER, -- the row's id
    col INTEGER, -- the column
    digest INTEGER NOT NULL, -- of what the source last said in the cell; 0 for null
    PRIMARY KEY (tab, row, col)
) WITHOUT ROWID;

-- The sources' rows that SQL has deleted. `input` is negated while the source lacks the row. It is
-- 0 if format 1 kept nothing of the row, and `identity` is then the commit that deleted it.
CREATE TABLE rowfs_deleted_rows (
    tab INTEGER, -- the table
    row INTEGER, -- the id that the row had
    input INTEGER NOT NULL, -- the one that read the first version of the row's object
    identity INTEGER NOT NULL, -- a hash of its path or the source's key; else its position
    digests BLOB, -- of the cells that the source last gave it
    PRIMARY KEY (tab, row)
) WITHOUT ROWID;

-- The cell that each value of a BLOB_VIEW follows. Its blob repeats the target's descriptor.
CREATE TABLE rowfs_views (
    col INTEGER NOT NULL, -- the view's column
    row INTEGER NOT NULL, -- the view's row
    target_col INTEGER NOT NULL, -- the column that it follows
    target_row INTEGER NOT NULL, -- the row that it follows
    added INTEGER NOT NULL, -- the commit that added it
    removed INTEGER -- the commit that removed it; NULL while it is live
);
CREATE INDEX rowfs_views_by_row ON rowfs_views (col, row);
CREATE INDEX rowfs_views_by_target ON rowfs_views (target_col, target_row) WHERE removed IS NULL;

-- Vectors rounded to 8 bits, for search; see sketch.h.
CREATE TABLE rowfs_sketches (
    col INTEGER NOT NULL, -- the column of vectors
    block INTEGER NOT NULL, -- which run of row versions it covers, from 0
    sketches BLOB NOT NULL -- one for each vector in that run
);
CREATE UNIQUE INDEX rowfs_sketches_by_block ON rowfs_sketches (col, block);

-- How each directory in the root is laid out: a table's own, or a folder.
CREATE TABLE rowfs_shapes (
    id INTEGER PRIMARY KEY AUTOINCREMENT, -- new with each change of layout
    name TEXT NOT NULL, -- the directory's name
    tab INTEGER, -- the table; NULL for a folder
    query TEXT, -- a folder's query; else NULL
    paths BLOB, -- its templates, each ended by a NUL; NULL if it has none
    ext TEXT, -- the extension that was chosen for its files; else NULL
    top INTEGER, -- its entry; NULL where files are named by row ids, and need no entries
    added INTEGER NOT NULL, -- the commit that added it
    removed INTEGER -- the commit that removed it; NULL while it is live
);
CREATE INDEX rowfs_shapes_by_table ON rowfs_shapes (tab);

-- The files, links and directories whose names are not just row ids.
CREATE TABLE rowfs_entries (
    id INTEGER PRIMARY KEY, -- greater than its parent's
    added INTEGER NOT NULL, -- the commit that added it
    removed INTEGER, -- the commit that removed it; NULL while it is live
    parent INTEGER NOT NULL, -- its directory's entry
    name TEXT NOT NULL, -- one part of a path
    mode INTEGER NOT NULL, -- type and permissions, as in stat
    size INTEGER NOT NULL, -- in bytes
    mtime INTEGER NOT NULL, -- as in stat
    blob INTEGER, -- a file's bytes; else NULL
    top INTEGER NOT NULL, -- the entry of the table or folder that it lies in
    row INTEGER, -- the row that it shows; NULL if none
    first_input INTEGER, -- for a named file or link, the first input of the object that named it
    altered INTEGER, -- 1 if the name is not the one that was asked for
    link TEXT -- a symbolic link's target; else NULL
);
CREATE INDEX rowfs_entries_by_parent ON rowfs_entries (parent);
CREATE INDEX rowfs_entries_by_name ON rowfs_entries (parent, name);
CREATE INDEX rowfs_entries_by_row ON rowfs_entries (top, row) WHERE removed IS NULL;
CREATE INDEX rowfs_entries_by_removal ON rowfs_entries (removed) WHERE removed IS NOT NULL;

-- Named files and links that a later one of the same name hides, until that is removed.
CREATE TABLE rowfs_hidden (
    id INTEGER PRIMARY KEY, -- rises in the order in which they were hidden
    parent INTEGER NOT NULL, -- its directory's entry
    name TEXT NOT NULL, -- one part of a path
    mode INTEGER NOT NULL, -- type and permissions, as in stat
    size INTEGER NOT NULL, -- in bytes
    mtime INTEGER NOT NULL, -- as in stat
    blob INTEGER, -- a file's bytes; else NULL
    top INTEGER NOT NULL, -- the entry of the table that it lies in
    row INTEGER, -- the row that it shows; NULL if none
    first_input INTEGER NOT NULL, -- the first input of the object that named it
    link TEXT -- a symbolic link's target; else NULL
);
CREATE INDEX rowfs_hidden_by_name ON rowfs_hidden (parent, name, first_input);
CREATE INDEX rowfs_hidden_by_row ON rowfs_hidden (top, row);

-- Directories that a source names, and which therefore stay when empty.
CREATE TABLE rowfs_directories (
    entry INTEGER, -- the directory
    first_input INTEGER, -- the first input of an object that names it
    PRIMARY KEY (entry, first_input)
) WITHOUT ROWID;

-- The objects that each publication of this catalog needs, so that gc keeps them.
CREATE TABLE rowfs_published (
    uri TEXT, -- the object
    publication TEXT, -- the published catalog's URI
    noted INTEGER NOT NULL, -- the time of the last publish that needed it
    dropped INTEGER, -- the time of the first that did not; NULL until then
    etag TEXT, -- the version that is known to hold the right bytes
    PRIMARY KEY (uri, publication)
) WITHOUT ROWID;

-- The commits that each publication has had. Their deleted values may be published again.
CREATE TABLE rowfs_published_commits (
    publication TEXT, -- its URI
    number INTEGER, -- the commit
    PRIMARY KEY (publication, number)
) WITHOUT ROWID;

-- In a reader's copy of a published catalog, the object that it was fetched from. Else empty.
CREATE TABLE rowfs_origin (
    uri TEXT NOT NULL, -- the publication's URI
    etag TEXT, -- as in rowfs_objects
    size INTEGER NOT NULL, -- in bytes
    mtime INTEGER NOT NULL -- when it was last modified
);
