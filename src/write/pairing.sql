-- The tables of pairing.c, made empty. pairing.h describes their columns.

-- The old and the new rows that have no pair so far. An old one has a `row`, a new one a `number`.
CREATE TEMP TABLE IF NOT EXISTS rowfs_unpaired (
    row INTEGER,
    version INTEGER,
    state INTEGER,
    number INTEGER,
    object INTEGER,
    first_input INTEGER,
    is_named INTEGER,
    is_wanted INTEGER,
    identity INTEGER,
    content INTEGER,
    sizes INTEGER,
    is_path INTEGER,
    uri INTEGER, -- a hash; only new and absent rows have one
    mix INTEGER -- a hash of identity and content
);
DELETE FROM rowfs_unpaired;

-- Each new row that is provably one of the old ones.
CREATE TEMP TABLE IF NOT EXISTS rowfs_pairs (
    number INTEGER PRIMARY KEY,
    row INTEGER,
    version INTEGER,
    first_input INTEGER,
    state INTEGER
);
DELETE FROM rowfs_pairs;
