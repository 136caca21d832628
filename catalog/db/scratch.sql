-- What a commit in the making has to remember, kept on disk so that memory does not grow with it.

-- Inputs retired in this commit. `pending`: their rows are not yet in `retired`.
CREATE TEMP TABLE rowfs_retiring (
    tab INTEGER,
    uri TEXT,
    first_input INTEGER,
    pending INTEGER,
    PRIMARY KEY (tab, uri, first_input)
) WITHOUT ROWID;
CREATE INDEX temp.rowfs_retiring_pending ON rowfs_retiring (tab, first_input) WHERE pending;

-- Their rows, until they are put again. Those left at the end are deleted.
CREATE TEMP TABLE rowfs_retired (
    tab INTEGER,
    identity,
    first_input INTEGER,
    version INTEGER,
    row INTEGER,
    PRIMARY KEY (identity, tab, first_input, version) -- SQLite compares the first field fastest
) WITHOUT ROWID;

-- Rows that were updated or deleted.
CREATE TEMP TABLE rowfs_changed (tab INTEGER, row INTEGER, PRIMARY KEY (tab, row)) WITHOUT ROWID;

-- The same, until the views of them have followed.
CREATE TEMP TABLE rowfs_dirty_rows (tab INTEGER, row INTEGER, PRIMARY KEY (tab, row)) WITHOUT ROWID;

-- Managed values that compaction has copied.
CREATE TEMP TABLE rowfs_moves (
    object INTEGER,
    offset INTEGER,
    new_object INTEGER,
    new_offset INTEGER,
    PRIMARY KEY (object, offset)
) WITHOUT ROWID;

-- An index of one column, for a join in a statement that writes.
CREATE TEMP TABLE rowfs_probes (
    cursor INTEGER,
    value NUMERIC, -- so a lookup finds all that can be equal under any affinity
    row INTEGER,
    PRIMARY KEY (cursor, value, row)
) WITHOUT ROWID;

-- Directories that may have become empty.
CREATE TEMP TABLE rowfs_vacated (entry INTEGER PRIMARY KEY);

-- A blob that was made from text goes, and comes back, with its one entry.
CREATE TEMP TRIGGER rowfs_entry_removed AFTER UPDATE OF removed ON main.rowfs_entries
BEGIN
    INSERT OR IGNORE INTO rowfs_vacated SELECT new.parent WHERE new.removed IS NOT NULL;
    UPDATE rowfs_blobs SET removed = new.removed WHERE id = new.blob AND col IS NULL;
END;
