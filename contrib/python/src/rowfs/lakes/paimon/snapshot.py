"""One snapshot of a Paimon table, as splits that are read one by one. It gives blobs as stored:
serialized descriptors or views."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pypaimon.common.identifier import Identifier
from pypaimon.schema.schema_manager import SchemaManager
from pypaimon.table.file_store_table import FileStoreTable

from .. import Refusal, arrays
from .renames import is_column_file, with_current_names

PAIMON_ROW_ID = "_ROW_ID"

_READ_OPTIONS = {
    "blob-as-descriptor": "true",
    "blob-view.resolve.enabled": "false",
    # The least that can be read alone, so that a commit changes few splits.
    "source.split.target-size": "1b",
    "source.split.open-file-cost": "1b",
}


@dataclass(frozen=True)
class Split:
    """pypaimon's split, and what rowfs needs to know of it."""

    planned: Any
    table_uri: str

    @property
    def files(self) -> list[Any]:
        return sorted(self.planned.files, key=lambda f: (f.min_sequence_number, f.file_name))

    @property
    def deletions(self) -> list[Any]:
        return [vector for vector in self.planned.data_deletion_files or () if vector]

    @property
    def name(self) -> str:
        """The path of its oldest file of rows, which updates leave in place."""
        return self._relative(min(self.files, key=is_column_file).file_path)

    @property
    def size(self) -> int:
        return sum(file.file_size for file in self.planned.files)

    @property
    def fingerprint(self) -> str:
        """Files never change, but renumbering gives them other row ids."""
        files = [(self._relative(file.file_path), file.first_row_id) for file in self.files]
        deletions = [(self._relative(d.dv_index_path), d.offset) for d in self.deletions]
        return repr((files, deletions))

    @property
    def row_ids(self) -> range | None:
        """Those that it may hold; None where only its rows tell."""
        files = self.planned.files
        if any(file.first_row_id is None for file in files):
            return None
        start = min(file.first_row_id for file in files)
        return range(start, max(file.first_row_id + file.row_count for file in files))

    def _relative(self, path: str) -> str:
        return path.removeprefix(f"{self.table_uri}/")


class Snapshot:
    def __init__(self, file_io: Any, uri: str, as_of: str | None = None) -> None:
        schema = SchemaManager(file_io, uri).latest()
        if schema is None:
            raise Refusal("is no Paimon table: it has no schema")
        table = FileStoreTable(file_io, Identifier("rowfs", "source"), uri, schema)
        table = table.copy_without_time_travel(_READ_OPTIONS)

        latest = table.snapshot_manager().get_latest_snapshot()
        if as_of is not None:
            self.version = as_of
            self.table = table.copy(_selection(table, as_of))
        elif latest:
            # The newest schema may be newer than the newest snapshot.
            self.version = str(latest.id)
            self.table = table.copy_without_time_travel({"scan.snapshot-id": self.version})
        else:
            self.version, self.table = "0", table

        self.has_row_ids: bool = self.table.options.row_tracking_enabled()
        planned = self.table.new_read_builder().new_scan().plan().splits() if latest else []
        splits = [Split(split, uri) for split in planned]
        in_order = sorted(splits, key=lambda split: split.row_ids.start if split.row_ids else 0)
        self.splits = {split.name: split for split in in_order}

    @property
    def schema_fingerprint(self) -> str:
        return repr([field.to_dict() for field in self.table.fields])

    def external_uris(self) -> set[str]:
        """The directories of the files that may lie outside the table."""
        splits = self.splits.values()
        paths = [file.external_path for s in splits for file in s.files if file.external_path]
        paths += [vector.dv_index_path for split in splits for vector in split.deletions]
        uris = arrays.from_hadoop(pa.array(paths, pa.string())).to_pylist()
        directories = set(map(posixpath.dirname, uris))
        for directory in directories:
            if _scheme(directory) != _scheme(self.table.table_path):
                raise Refusal(f"has files in {directory}, not the kind of store that it is in")
        return directories

    def read(self, split: Split | None, columns: Sequence[str]) -> pa.RecordBatchReader:
        """These columns, and then PAIMON_ROW_ID if the table has that. No split has no rows."""
        names = [*columns, PAIMON_ROW_ID] if self.has_row_ids else list(columns)
        read = self.table.new_read_builder().with_projection(names).new_read()
        return read.to_arrow_batch_reader(
            [with_current_names(self.table, split.planned)] if split else []
        )


def _scheme(uri: str) -> str:
    return "file" if uri.startswith("/") else uri.partition(":")[0]


def _selection(table: Any, as_of: str) -> dict[str, str]:
    """A tag goes before a snapshot of the same name, as in Paimon's VERSION AS OF."""
    if table.tag_manager().get(as_of):
        return {"scan.tag-name": as_of}
    if as_of.isdecimal() and table.snapshot_manager().get_snapshot_by_id(int(as_of)):
        return {"scan.snapshot-id": as_of}
    raise Refusal(f"has no tag or snapshot '{as_of}'; it may have expired")
