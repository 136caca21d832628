-- The ledger of shared objects; see ledger.h. Times are microseconds since 1970.

CREATE TABLE IF NOT EXISTS shares (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    root TEXT NOT NULL,
    name TEXT NOT NULL,
    type TEXT NOT NULL,
    batch TEXT NOT NULL,
    reserved INTEGER NOT NULL,
    expires INTEGER, -- of its last URL; NULL while it has had none
    retired INTEGER NOT NULL -- gc is about to delete it
);
CREATE UNIQUE INDEX IF NOT EXISTS shares_in_use ON shares (root, name, type) WHERE NOT retired;
