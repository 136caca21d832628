-- The schema of format 1, against which an old catalog is checked before it is upgraded.
-- It never changes.
CREATE TABLE rowfs_commits (id INTEGER PRIMARY KEY, time INTEGER NOT NULL, operation TEXT NOT NULL,
    sources TEXT, inserted INTEGER NOT NULL DEFAULT 0, updated INTEGER NOT NULL DEFAULT 0, deleted
    INTEGER NOT NULL DEFAULT 0, last_entry INTEGER NOT NULL, last_text INTEGER NOT NULL, expired
    INTEGER NOT NULL DEFAULT 0);
CREATE TABLE rowfs_tables (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, key TEXT,
    main_column INTEGER NOT NULL DEFAULT 0, next_row INTEGER NOT NULL DEFAULT 0, last_blob INTEGER
    NOT NULL DEFAULT 0, inline_limit INTEGER, storage TEXT, added INTEGER NOT NULL, removed
    INTEGER);
CREATE TABLE rowfs_columns (id INTEGER PRIMARY KEY AUTOINCREMENT, tab INTEGER NOT NULL, name TEXT
    NOT NULL, given_name TEXT NOT NULL, type INTEGER NOT NULL, width INTEGER NOT NULL, has_files
    INTEGER NOT NULL, holds INTEGER NOT NULL, is_own INTEGER NOT NULL, is_required INTEGER NOT NULL,
    added INTEGER NOT NULL);
CREATE INDEX rowfs_columns_by_table ON rowfs_columns (tab);
CREATE TABLE rowfs_totals (tab INTEGER, col INTEGER, added INTEGER, count INTEGER NOT NULL, bytes
    INTEGER NOT NULL, PRIMARY KEY (tab, col, added)) WITHOUT ROWID;
CREATE TABLE rowfs_objects (id INTEGER PRIMARY KEY AUTOINCREMENT, uri TEXT NOT NULL, etag TEXT, size
    INTEGER NOT NULL, mtime INTEGER NOT NULL, confined INTEGER NOT NULL, revision TEXT, managed
    INTEGER NOT NULL, retired INTEGER, copy TEXT);
CREATE INDEX rowfs_objects_by_uri ON rowfs_objects (uri);
CREATE TABLE rowfs_sources (id INTEGER PRIMARY KEY AUTOINCREMENT, tab INTEGER NOT NULL, uri TEXT NOT
    NULL, options TEXT NOT NULL, added INTEGER NOT NULL);
CREATE UNIQUE INDEX rowfs_sources_by_uri ON rowfs_sources (tab, uri);
CREATE TABLE rowfs_inputs (id INTEGER PRIMARY KEY AUTOINCREMENT, source INTEGER NOT NULL, object
    INTEGER NOT NULL, origin INTEGER, added INTEGER NOT NULL, removed INTEGER);
CREATE INDEX rowfs_inputs_by_source ON rowfs_inputs (source);
CREATE INDEX rowfs_inputs_by_object ON rowfs_inputs (object);
CREATE TABLE rowfs_references (input INTEGER, object INTEGER, PRIMARY KEY (input, object)) WITHOUT
    ROWID;
CREATE TABLE rowfs_blobs (id INTEGER PRIMARY KEY, added INTEGER NOT NULL, removed INTEGER, tab
    INTEGER, row INTEGER, col INTEGER, key TEXT, label TEXT, ext TEXT, mtime INTEGER, length INTEGER
    NOT NULL, object INTEGER, offset INTEGER, stored INTEGER, codec INTEGER, decoded INTEGER, skip
    INTEGER, detail BLOB, head BLOB);
CREATE INDEX rowfs_blobs_by_row ON rowfs_blobs (tab, row);
CREATE INDEX rowfs_blobs_by_removal ON rowfs_blobs (removed) WHERE removed IS NOT NULL;
CREATE TABLE rowfs_views (col INTEGER NOT NULL, row INTEGER NOT NULL, target_col INTEGER NOT NULL,
    target_row INTEGER NOT NULL, added INTEGER NOT NULL, removed INTEGER);
CREATE INDEX rowfs_views_by_row ON rowfs_views (col, row);
CREATE INDEX rowfs_views_by_target ON rowfs_views (target_col, target_row) WHERE removed IS NULL;
CREATE TABLE rowfs_sketches (col INTEGER NOT NULL, block INTEGER NOT NULL, sketches BLOB NOT NULL);
CREATE UNIQUE INDEX rowfs_sketches_by_block ON rowfs_sketches (col, block);
CREATE TABLE rowfs_shapes (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, tab INTEGER,
    query TEXT, paths BLOB, ext TEXT, top INTEGER, added INTEGER NOT NULL, removed INTEGER);
CREATE INDEX rowfs_shapes_by_table ON rowfs_shapes (tab);
CREATE TABLE rowfs_entries (id INTEGER PRIMARY KEY, added INTEGER NOT NULL, removed INTEGER, parent
    INTEGER NOT NULL, name TEXT NOT NULL, mode INTEGER NOT NULL, size INTEGER NOT NULL, mtime
    INTEGER NOT NULL, blob INTEGER, top INTEGER NOT NULL, row INTEGER, origin INTEGER, altered
    INTEGER, link TEXT);
CREATE INDEX rowfs_entries_by_parent ON rowfs_entries (parent);
CREATE INDEX rowfs_entries_by_name ON rowfs_entries (parent, name);
CREATE INDEX rowfs_entries_by_row ON rowfs_entries (top, row) WHERE removed IS NULL;
CREATE INDEX rowfs_entries_by_removal ON rowfs_entries (removed) WHERE removed IS NOT NULL;
CREATE TABLE rowfs_hidden (id INTEGER PRIMARY KEY, parent INTEGER NOT NULL, name TEXT NOT NULL, mode
    INTEGER NOT NULL, size INTEGER NOT NULL, mtime INTEGER NOT NULL, blob INTEGER, top INTEGER NOT
    NULL, row INTEGER, origin INTEGER NOT NULL, link TEXT);
CREATE INDEX rowfs_hidden_by_name ON rowfs_hidden (parent, name, origin);
CREATE INDEX rowfs_hidden_by_row ON rowfs_hidden (top, row);
CREATE TABLE rowfs_directories (entry INTEGER, origin INTEGER, PRIMARY KEY (entry, origin)) WITHOUT
    ROWID;
CREATE TABLE rowfs_published (uri TEXT, publication TEXT, noted INTEGER NOT NULL, dropped INTEGER,
    PRIMARY KEY (uri, publication)) WITHOUT ROWID;
CREATE TABLE rowfs_origin (uri TEXT NOT NULL, etag TEXT, size INTEGER NOT NULL, mtime INTEGER NOT
    NULL);
