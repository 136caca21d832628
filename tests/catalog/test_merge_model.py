"""Seeded random edits and changes of the source, against a three-way merge in Python."""

import random

import pytest
from support.edited_source import EditedSource, picture
from support.sql_catalog import db, literal


class Player:
    def __init__(self, db, kind, seed):
        self.rng = random.Random(seed)
        self.names = (f"p{number}" for number in range(1000))
        self.shards = {shard: {next(self.names): 1 for _ in range(5)} for shard in "ab"}
        self.source = EditedSource(db, kind, self.shards)
        db("ALTER TABLE t ADD COLUMN note TEXT")
        self.base = self.labels_in_source()
        self.base_shards = [set(rows) for rows in self.shards.values()]
        self.deleted = set()
        self.edits = {"label": {}, "blob": {}, "note": {}}

    def labels_in_source(self):
        return {name: label for rows in self.shards.values() for name, label in rows.items()}

    def forget(self, name):
        self.deleted.discard(name)
        for edits in self.edits.values():
            edits.pop(name, None)

    def edit(self):
        name = self.rng.choice(sorted(self.base.keys() - self.deleted))
        match self.rng.randrange(5):
            case 0:
                self.source.delete(name)
                self.forget(name)
                self.deleted.add(name)
            case 1:
                self.edits["blob"][name] = data = self.rng.randbytes(self.rng.choice([9, 2500]))
                self.source.update(name, blob=literal(data))
            case 2:
                self.edits["note"][name] = name.upper()
                self.source.update(name, note=f"'{name.upper()}'")
            case _:
                self.edits["label"][name] = label = self.rng.randint(1, 3)
                self.source.update(name, label=label)
                if label == self.base[name]:
                    del self.edits["label"][name]

    def change_source(self):
        shard = self.rng.choice([shard for shard, rows in self.shards.items() if rows])
        rows = self.shards[shard]
        name = self.rng.choice(list(rows))
        match self.rng.randrange(7):
            case 0:
                self.shards[shard + "x"] = self.shards.pop(shard)
            case 1:
                self.shards[shard] = dict(self.rng.sample(list(rows.items()), len(rows)))
            case 2:
                label = rows.pop(name)
                self.rng.choice(list(self.shards.values()))[name] = label
            case 3:
                del rows[name]
            case 4:
                self.shards[shard] = {next(self.names): 1} | rows
            case _:
                rows[name] = self.rng.randint(1, 3)

    def merge(self, side):
        """Moves the model on to the source as it is now, and gives the options that this needs."""
        now, labels = self.labels_in_source(), self.edits["label"]
        changed = {name for name, label in now.items() if label != self.base.get(name)}
        unmatched = self.base.keys() - now.keys()
        is_named, arrived = self.source.kind.is_named, now.keys() - self.base.keys()
        if not is_named:
            unmatched |= changed
        needed = set()
        for name in unmatched:
            is_shard_gone = any(name in rows and rows <= unmatched for rows in self.base_shards)
            # All pictures have one size, so any new path could be that of a renamed one.
            may_be_renamed = self.source.kind.name == "path" or is_shard_gone
            is_in_doubt = (arrived and may_be_renamed) if is_named else changed
            if (
                name in labels
                or name in self.edits["blob"]
                or (name in self.edits["note"] and (is_in_doubt or is_shard_gone))
                or (name in self.deleted and is_in_doubt)
            ):
                needed.add("--drop-unmatched")
            self.forget(name)
        for name in changed & labels.keys():
            if labels[name] != now[name]:
                needed.add(f"--on-conflict={side}")
            if labels[name] == now[name] or side == "source":
                del labels[name]
        self.base = now
        self.base_shards = [set(rows) for rows in self.shards.values()]
        return needed

    def refresh(self):
        needed = self.merge(self.rng.choice(["edits", "source"]))
        if needed:
            message = self.source.refresh(self.shards, status=1)
            assert all(option.replace("=", " ") in message for option in needed)
        self.source.refresh(self.shards, *needed)

    def check(self):
        live = self.base.keys() - self.deleted
        assert self.source.labels() == {n: self.base[n] for n in live} | self.edits["label"]
        assert self.source.blobs() == {n: picture(n) for n in live} | self.edits["blob"]
        assert self.source.column("note") == dict.fromkeys(live) | self.edits["note"]


@pytest.mark.parametrize(
    ("seed", "kind"), list(enumerate(["parquet", "keyed", "copied", "tar", "webdataset", "sqlite"]))
)
def test_refreshes_agree_with_the_model(db, kind, seed):
    player = Player(db, kind, seed)
    for _ in range(10):
        for _ in range(player.rng.randint(1, 3)):
            player.edit()
        if player.rng.random() < 0.3:
            db.run("compact")
            db.run("gc", "--keep=0")
        for _ in range(player.rng.randrange(4)):
            player.change_source()
        player.refresh()
        player.check()
    db.run("verify", "--deep")
