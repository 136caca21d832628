-- The catalog, format 2. docs/format.md says what it means.
-- Catalogs are checked against these statements, apart from comments and spacing.
-- A new table or index needs only its statement here. A new column goes last in its table, and
-- needs an ALTER TABLE in upgrade.sql too.
-- `added` and `removed` are commits; times are nanoseconds since 1970.

CREATE TABLE rowfs_commits (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL,
    operation TEXT NOT NULL,
    sources TEXT, -- the versions of the lake tables that it read
    inserted INTEGER NOT NULL DEFAULT 0,
    updated INTEGER NOT NULL DEFAULT 0,
    deleted INTEGER NOT NULL DEFAULT 0,
    last_entry INTEGER NOT NULL, -- the highest numbers given out so far
    last_text INTEGER NOT NULL,
    expired INTEGER NOT NULL DEFAULT 0 -- gc may have taken what only this commit had
);

CREATE TABLE rowfs_tables (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    key TEXT,
    main_column INTEGER NOT NULL DEFAULT 0, -- the blob column that paths mean unless they say
    next_row INTEGER NOT NULL DEFAULT 0,
    last_blob INTEGER NOT NULL DEFAULT 0,
    inline_limit INTEGER, -- NULL: the default
    storage TEXT, -- the S3 prefix for its packs; NULL: beside the catalog
    added INTEGER NOT NULL,
    removed INTEGER
);

CREATE TABLE rowfs_columns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tab INTEGER NOT NULL,
    name TEXT NOT NULL,
    given_name TEXT NOT NULL, -- as the source has it
    type INTEGER NOT NULL,
    width INTEGER NOT NULL,
    has_files INTEGER NOT NULL,
    holds INTEGER NOT NULL, -- any blob, references or views
    is_own INTEGER NOT NULL, -- declared in SQL, so a refresh keeps its values
    is_required INTEGER NOT NULL,
    added INTEGER NOT NULL,
    class_names TEXT, -- of a class label: a JSON array of the names of classes 0, 1 and so on
    name_column INTEGER -- of a class label: the column that shows those names, if rowfs fills it
);
CREATE INDEX rowfs_columns_by_table ON rowfs_columns (tab);

-- A column's live blobs, or under column 0 the table's rows, from a commit on.
CREATE TABLE rowfs_totals (
    tab INTEGER,
    col INTEGER,
    added INTEGER,
    count INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (tab, col, added)
) WITHOUT ROWID;

CREATE TABLE rowfs_objects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    uri TEXT NOT NULL,
    etag TEXT,
    size INTEGER NOT NULL,
    mtime INTEGER NOT NULL,
    confined INTEGER NOT NULL,
    revision TEXT,
    managed INTEGER NOT NULL, -- for a pack that this catalog wrote, its version; else 0
    retired INTEGER, -- the commit that moved its live values to another
    copy TEXT, -- in a publication: where its bytes are read instead
    ctime INTEGER, -- of a local file when it was last indexed; NULL if format 1 recorded it
    fingerprint INTEGER -- tells a copy of that file from another; NULL unless values lie within it
);
CREATE INDEX rowfs_objects_by_uri ON rowfs_objects (uri);

CREATE TABLE rowfs_sources (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    tab INTEGER NOT NULL,
    uri TEXT NOT NULL,
    options TEXT NOT NULL,
    added INTEGER NOT NULL
);
CREATE UNIQUE INDEX rowfs_sources_by_uri ON rowfs_sources (tab, uri);

CREATE TABLE rowfs_inputs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    source INTEGER NOT NULL,
    object INTEGER NOT NULL,
    origin INTEGER, -- the input that read this URI's first version; NULL: this one
    added INTEGER NOT NULL,
    removed INTEGER
);
CREATE INDEX rowfs_inputs_by_source ON rowfs_inputs (source);
CREATE INDEX rowfs_inputs_by_object ON rowfs_inputs (object);

CREATE TABLE rowfs_references (
    input INTEGER,
    object INTEGER,
    PRIMARY KEY (input, object)
) WITHOUT ROWID;

CREATE TABLE rowfs_blobs (
    id INTEGER PRIMARY KEY, -- each table has a range of its own
    added INTEGER NOT NULL,
    removed INTEGER,
    tab INTEGER,
    row INTEGER,
    col INTEGER,
    key TEXT,
    label TEXT, -- what follows the row id in its name; NULL in the main column
    ext TEXT,
    mtime INTEGER, -- NULL: the commit's time
    length INTEGER NOT NULL,
    object INTEGER,
    offset INTEGER,
    stored INTEGER, -- NULL: the length
    codec INTEGER,
    decoded INTEGER,
    skip INTEGER,
    detail BLOB,
    head BLOB,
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

-- The rows that SQL has deleted, and that their source still has.
CREATE TABLE rowfs_deleted_rows (
    tab INTEGER, -- the table
    row INTEGER, -- the id that the row had
    input INTEGER NOT NULL, -- the one that read the first version of the row's object
    identity INTEGER NOT NULL, -- a hash of its path or the source's key; else its position
    digests BLOB, -- of the cells that the source last gave it
    PRIMARY KEY (tab, row)
) WITHOUT ROWID;

-- What each view follows. Its blob, if the target has one, repeats the target's descriptor.
CREATE TABLE rowfs_views (
    col INTEGER NOT NULL,
    row INTEGER NOT NULL,
    target_col INTEGER NOT NULL,
    target_row INTEGER NOT NULL,
    added INTEGER NOT NULL,
    removed INTEGER
);
CREATE INDEX rowfs_views_by_row ON rowfs_views (col, row);
CREATE INDEX rowfs_views_by_target ON rowfs_views (target_col, target_row) WHERE removed IS NULL;

-- The vectors of a block of row versions, rounded; see sketch.h.
CREATE TABLE rowfs_sketches (
    col INTEGER NOT NULL,
    block INTEGER NOT NULL,
    sketches BLOB NOT NULL
);
CREATE UNIQUE INDEX rowfs_sketches_by_block ON rowfs_sketches (col, block);

-- The directories in the root: a table's own, or a folder with its query.
CREATE TABLE rowfs_shapes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    tab INTEGER,
    query TEXT,
    paths BLOB, -- templates, each ended by a NUL
    ext TEXT,
    top INTEGER, -- its entry; NULL: files are named for their rows, and need no entries
    added INTEGER NOT NULL,
    removed INTEGER
);
CREATE INDEX rowfs_shapes_by_table ON rowfs_shapes (tab);

CREATE TABLE rowfs_entries (
    id INTEGER PRIMARY KEY, -- above its parent's
    added INTEGER NOT NULL,
    removed INTEGER,
    parent INTEGER NOT NULL,
    name TEXT NOT NULL,
    mode INTEGER NOT NULL,
    size INTEGER NOT NULL,
    mtime INTEGER NOT NULL,
    blob INTEGER,
    top INTEGER NOT NULL,
    row INTEGER,
    origin INTEGER, -- of a named file or link
    altered INTEGER, -- the name is not the one that was asked for
    link TEXT
);
CREATE INDEX rowfs_entries_by_parent ON rowfs_entries (parent);
CREATE INDEX rowfs_entries_by_name ON rowfs_entries (parent, name);
CREATE INDEX rowfs_entries_by_row ON rowfs_entries (top, row) WHERE removed IS NULL;
CREATE INDEX rowfs_entries_by_removal ON rowfs_entries (removed) WHERE removed IS NOT NULL;

-- Named files and links that a later one of the same name hides.
CREATE TABLE rowfs_hidden (
    id INTEGER PRIMARY KEY,
    parent INTEGER NOT NULL,
    name TEXT NOT NULL,
    mode INTEGER NOT NULL,
    size INTEGER NOT NULL,
    mtime INTEGER NOT NULL,
    blob INTEGER,
    top INTEGER NOT NULL,
    row INTEGER,
    origin INTEGER NOT NULL,
    link TEXT
);
CREATE INDEX rowfs_hidden_by_name ON rowfs_hidden (parent, name, origin);
CREATE INDEX rowfs_hidden_by_row ON rowfs_hidden (top, row);

-- Directories that a source names, and which therefore stay when empty.
CREATE TABLE rowfs_directories (
    entry INTEGER,
    origin INTEGER,
    PRIMARY KEY (entry, origin)
) WITHOUT ROWID;

-- The objects that each publication of this catalog needs, for gc.
CREATE TABLE rowfs_published (
    uri TEXT,
    publication TEXT,
    noted INTEGER NOT NULL, -- the time of the last publish that needed it
    dropped INTEGER, -- and of the first that did not
    etag TEXT, -- the version that is known to hold the right bytes
    PRIMARY KEY (uri, publication)
) WITHOUT ROWID;

-- The commits that each publication has had. Their deleted values may be published again.
CREATE TABLE rowfs_published_commits (
    publication TEXT, -- its URI
    number INTEGER, -- the commit
    PRIMARY KEY (publication, number)
) WITHOUT ROWID;

-- In the copy of a published catalog that a reader keeps: the object that it was fetched from.
CREATE TABLE rowfs_origin (
    uri TEXT NOT NULL,
    etag TEXT,
    size INTEGER NOT NULL,
    mtime INTEGER NOT NULL
);
