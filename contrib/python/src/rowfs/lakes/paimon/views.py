"""Resolves views to the descriptors in the newest snapshots of their upstream tables.

pypaimon can do that too, but a row at a time, against a snapshot that it does not tell, and one
deleted upstream row ends its read.
"""

import hashlib
import posixpath
import re
import threading
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pypaimon.schema.data_types import is_blob_type

from .. import Refusal, Table
from . import references
from .snapshot import PAIMON_ROW_ID, Snapshot, Split

_Target = tuple[str, int]  # DATABASE.TABLE, and the id of a field in it


class _Upstream:
    """The wanted rows of one column of an upstream table, read at their first use."""

    def __init__(
        self, name: str, snapshot: Snapshot, column: str, wanted: pa.ChunkedArray, notes: list[str]
    ) -> None:
        self._name, self._snapshot, self._column, self._notes = name, snapshot, column, notes
        self._wanted = np.unique(wanted)
        self._lock = threading.Lock()  # guards what follows
        self._descriptors: pa.Array | None = None  # one for each wanted row

    def take(self, rows: pa.Array) -> pa.Array:
        with self._lock:
            if self._descriptors is None:
                self._descriptors = self._read()
        return self._descriptors.take(np.searchsorted(self._wanted, rows))

    def _wants(self, rows: range | None) -> bool:
        if rows is None:
            return True
        first, end = np.searchsorted(self._wanted, [rows.start, rows.stop])
        return bool(first < end)

    def _read(self) -> pa.Array:
        rows, values = [pa.nulls(0, pa.int64())], [pa.nulls(0, pa.large_binary())]
        for split in self._snapshot.splits.values():
            if not self._wants(split.row_ids):
                continue
            for batch in self._snapshot.read(split, [self._column]):
                ids = batch[PAIMON_ROW_ID].to_numpy()
                nearest = self._wanted.take(np.searchsorted(self._wanted, ids), mode="clip")
                kept = batch.filter(nearest == ids)
                rows.append(kept[PAIMON_ROW_ID])
                values.append(kept[self._column].cast(pa.large_binary()))
        found = pc.index_in(self._wanted, pa.concat_arrays(rows))
        if found.null_count:
            self._notes.append(
                f"views name {found.null_count} rows that {self._name} no longer has, and are null"
            )
        return pa.concat_arrays(values).take(found)


class Views:
    """The view columns of a snapshot. Opening reads them, to learn what they depend on."""

    def __init__(self, snapshot: Snapshot, notes: list[str]) -> None:
        table = snapshot.table
        self.columns = sorted(table.options.blob_view_fields() & set(table.field_names))
        self._snapshot, self._notes = snapshot, notes

        wanted = self._wanted_rows() if self.columns else {}
        self._tables = {name: self._open(name) for name in sorted({name for name, _ in wanted})}
        self._upstreams = {target: self._upstream(target, rows) for target, rows in wanted.items()}

    def external_uris(self) -> set[str]:
        upstream = self._tables.values()
        directories = {snapshot.table.table_path for snapshot in upstream}
        return directories.union(*(snapshot.external_uris() for snapshot in upstream))

    def fingerprint(self) -> str:
        splits = (split for table in self._tables.values() for split in table.splits.values())
        return hashlib.sha256("".join(split.fingerprint for split in splits).encode()).hexdigest()

    def resolve(self, values: pa.Array) -> pa.Array:
        """A serialized descriptor for each view; null where its row or the row's blob is gone."""
        resolved = pa.nulls(len(values), pa.large_binary())
        for target, chosen, rows in _by_target(values):
            resolved = pc.replace_with_mask(resolved, chosen, self._upstreams[target].take(rows))
        return resolved

    def _wanted_rows(self) -> dict[_Target, pa.ChunkedArray]:
        def views_in(split: Split) -> list[tuple[_Target, pa.Array]]:
            table = self._snapshot.read(split, self.columns).read_all()
            return [
                (target, rows)
                for column in self.columns
                for target, _, rows in _by_target(table[column].combine_chunks())
            ]

        wanted = defaultdict(list)
        with ThreadPoolExecutor(Table.threads) as pool:
            found = pool.map(views_in, self._snapshot.splits.values())
            for target, rows in chain.from_iterable(found):
                wanted[target].append(rows)
        return {target: pa.chunked_array(rows) for target, rows in wanted.items()}

    def _open(self, name: str) -> Snapshot:
        """A warehouse keeps its tables at DATABASE.db/TABLE."""
        parts = re.fullmatch(r"([^./]+)\.([^./][^/]*)", name)
        if not parts:
            raise Refusal(f"a view names '{name}', which is not DATABASE.TABLE")
        table = self._snapshot.table
        warehouse = posixpath.dirname(posixpath.dirname(table.table_path))
        uri = posixpath.join(warehouse, f"{parts[1]}.db", parts[2])
        try:
            return Snapshot(table.file_io, uri)
        except Refusal as error:
            raise Refusal(f"a view names {name}, but {uri} {error}") from error

    def _upstream(self, target: _Target, rows: pa.ChunkedArray) -> _Upstream:
        name, field_id = target
        snapshot = self._tables[name]
        field = next((field for field in snapshot.table.fields if field.id == field_id), None)
        if not (field and is_blob_type(field.type) and snapshot.has_row_ids):
            raise Refusal(f"a view names field {field_id} of {name}, which is no blob with row ids")
        return _Upstream(name, snapshot, field.name, rows, self._notes)


def _by_target(values: pa.Array) -> Iterator[tuple[_Target, pa.Array, pa.Array]]:
    """For each target of these views: a mask of those that name it, and their rows."""
    table, field, row = references.views(values)
    named = pa.table({"table": table, "field": field}).drop_null()
    for target in named.group_by(named.column_names, use_threads=False).aggregate([]).to_pylist():
        chosen = pc.and_(pc.equal(table, target["table"]), pc.equal(field, target["field"]))
        chosen = chosen.fill_null(False)
        yield (target["table"], target["field"]), chosen, row.filter(chosen)
