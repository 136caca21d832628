"""Answers statements with plain SQLite, in the words of `rowfs sql --format json`.

The system's Python runs this, since it has the SQLite that rowfs is linked to. Standard input has a
JSON list of [statement, query or null, keep]. Standard output gets the version, and for each the
column names and rows of the query, or else of the statement; or null if that fails.
"""

import base64
import json
import sqlite3
import sys


def as_printed(value):
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def answer(db, statement, query, keep):
    db.execute("BEGIN")
    try:
        rows = db.execute(statement)
        rows = db.execute(query) if query else rows
        names = [column[0] for column in rows.description or []]
        return names, [list(map(as_printed, row)) for row in rows]
    except sqlite3.Error:
        return None
    finally:
        db.execute("COMMIT" if keep else "ROLLBACK")


def main():
    db = sqlite3.connect(":memory:", isolation_level=None)
    db.text_factory = lambda data: data.decode(errors="replace")
    answers = [answer(db, *request) for request in json.load(sys.stdin)]
    json.dump([sqlite3.sqlite_version, answers], sys.stdout)


if __name__ == "__main__":
    main()
