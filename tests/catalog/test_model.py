"""Seeded random writes, refreshes, compactions and collections, against a model in Python."""

import copy
import random
from dataclasses import dataclass, field

import pytest
from support.harness import files_below
from support.manifest_catalog import pets, picture
from support.sql_catalog import db, literal, shows


@dataclass
class Model:
    """Tables by row id: `own` is written in SQL, `t` is refreshed, and `u` points into both."""

    own: dict = field(default_factory=dict)  # (key, bytes)
    t: dict = field(default_factory=dict)  # (name, bytes)
    u: dict = field(default_factory=dict)  # (view's table, view's row, referenced bytes)
    next_id: dict = field(default_factory=lambda: {"own": 0, "t": 0, "u": 0})

    def insert(self, table, row):
        getattr(self, table)[self.next_id[table]] = row
        self.next_id[table] += 1

    def put(self, table, key, value):
        rows = getattr(self, table)
        known = [row for row, (other, _) in rows.items() if other == key]
        if known:
            rows[known[0]] = (key, value)
        else:
            self.insert(table, (key, value))

    def value(self, table, row):
        return getattr(self, table).get(row, (None, None))[1]

    def columns(self):
        return {
            ("own", "b"): {row: value for row, (_, value) in self.own.items()},
            ("t", "data"): {row: value for row, (_, value) in self.t.items()},
            ("u", "v"): {
                row: self.value(table, target) for row, (table, target, _) in self.u.items()
            },
            ("u", "r"): {row: value for row, (*_, value) in self.u.items()},
        }

    def files(self):
        names = {"b": "own/{}", "data": "t/{}.png", "v": "u/{}", "r": "u/{}.r"}
        files = {}
        for (table, column), values in self.columns().items():
            for row, value in values.items():
                ext = ".png" if table == "u" and self.u[row][0] == "t" else ""
                files[names[column].format(row) + ext] = value
        files |= {f"odd/{key}/x": value for key, value in self.own.values() if key % 2}
        return {name: value for name, value in files.items() if value is not None}


class Player:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.model = Model()

    def bytes(self):
        size = self.rng.choice([None, 0, 10, 3000, 9000])
        return None if size is None else b"\0" * bool(size) + self.rng.randbytes(size)

    def replace(self):
        key, value = self.rng.randrange(12), self.bytes()
        self.model.put("own", key, value)
        return f"INSERT OR REPLACE INTO own VALUES ({key}, {literal(value)})"

    def update(self):
        limit, value = self.rng.randrange(4), self.bytes()
        self.model.own |= {
            row: (key, value) for row, (key, _) in self.model.own.items() if key < limit
        }
        return f"UPDATE own SET b = {literal(value)} WHERE k < {limit}"

    def delete(self):
        table = self.rng.choice(["own", "u"])
        row = self.rng.randrange(self.model.next_id[table] + 1)
        getattr(self.model, table).pop(row, None)
        return f"DELETE FROM {table} WHERE _rowid = {row}"

    def point(self):
        table, column = self.rng.choice([("own", "b"), ("t", "data")])
        row = self.rng.randrange(self.model.next_id[table] + 1)
        if row in getattr(self.model, table):
            self.model.insert("u", (table, row, self.model.value(table, row)))
        view = f"blob_view('{table}', '{column}', _rowid)"
        return f"INSERT INTO u SELECT {view}, {column} FROM {table} WHERE _rowid = {row}"

    def transaction(self):
        moves = [self.replace, self.replace, self.update, self.delete, self.point, self.point]
        before = copy.deepcopy(self.model)
        statements = [self.rng.choice(moves)() for _ in range(self.rng.randint(1, 6))]
        if self.rng.random() < 0.15:
            self.model = before
            return f"BEGIN; {'; '.join(statements)}; ROLLBACK"
        return f"BEGIN; {'; '.join(statements)}; COMMIT"

    def manifest(self):
        rows = [(self.rng.randrange(3), 0, name) for name in "abcde" if self.rng.random() < 0.8]
        rows.append((0, 0, "z"))
        names = [name for *_, name in rows]
        self.model.t = {row: kept for row, kept in self.model.t.items() if kept[0] in names}
        for number, _, name in rows:
            self.model.put("t", name, picture(number))
        return rows


@pytest.mark.parametrize("seed", range(4))
def test_sql_snapshots_and_a_live_mount_agree_with_the_model(db, pets, rowfs, seed):
    player = Player(seed)
    pets.add(player.manifest(), "--key=name")
    db("CREATE TABLE own (k INT PRIMARY KEY, b BLOB); CREATE TABLE u (v BLOB_VIEW, r BLOB_REF)")
    db.run("folder", "odd", "--query=SELECT * FROM own WHERE k % 2", "--path={k}/x")
    live = rowfs.mount(db.path)

    history = {}
    for step in range(1, 41):
        match player.rng.randrange(10):
            case 0:
                db.run("compact")
            case 1:
                db.run("gc", "--keep=0")
            case 2:
                pets.refresh(player.manifest())
            case _:
                db(player.transaction())
        history[db.log()[-1]["commit"]] = copy.deepcopy(player.model)
        if step % 8 == 0:
            shows(live, player.model.files())

    db.run("verify", "--deep")
    retained = [commit["commit"] for commit in db.log() if commit["retained"]]
    for commit in sorted(set(retained) & set(history))[-6:]:
        assert files_below(live / f".rowfs/at/{commit}") == history[commit].files()
        for (table, column), values in history[commit].columns().items():
            assert db.contents(table, column, f"--at={commit}") == values
