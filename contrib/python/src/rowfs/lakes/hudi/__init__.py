"""Apache Hudi: a fragment is a file group.

A group that is just its base file is read with pyarrow, which can pass over the INLINE bytes. Logs
are merged by hudi-rs where it can, and else by Spark.
"""

import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .. import IDENTITY, PARQUET_ROW, Fragment, ParquetBlobs, Request, Rows, Table, arrays
from .snapshot import Group, Snapshot
from .spark import Spark
from .values import Converter, has_bytes, has_values

KEY = "_hoodie_record_key"
SEQUENCE = "_hoodie_commit_seqno"
FILE_NAME = "_hoodie_file_name"

# The other two tell where a row is stored, so each rewrite of a file would seem to change its rows.
KEPT_META = (KEY, "_hoodie_partition_path", "_hoodie_commit_time")
META = (*KEPT_META, SEQUENCE, FILE_NAME)

COPIED = (
    "some INLINE values come from a log or a merge, not straight from a base file, "
    "so they are copied"
)

BATCH_BYTES = 8 << 20
BATCH_ROWS = 16384

# How a table says that of two records one wins whole, from version 8 and before it.
WHOLE_MERGES = (
    "COMMIT_TIME_ORDERING",
    "EVENT_TIME_ORDERING",
    "org.apache.hudi.common.model.DefaultHoodieRecordPayload",
    "org.apache.hudi.common.model.OverwriteWithLatestAvroPayload",
)


class Connector(Table):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._lock = threading.Lock()  # guards _spark
        self._spark: Spark | None = None
        self._snapshot = snapshot = Snapshot(request)
        options = snapshot.options

        self._has_meta = options.get("hoodie.populate.meta.fields") != "false"
        self._has_meta &= not snapshot.has_schema_history  # see Spark._load
        self._key_fields = re.findall("[^,]+", options.get("hoodie.table.recordkey.fields", ""))
        rule = options.get(
            "hoodie.record.merge.mode", options.get("hoodie.compaction.payload.class")
        )
        fills = options.get("hoodie.table.partial.update.mode", "NONE") != "NONE"
        self._merges_whole = rule in WHOLE_MERGES and not fills

        self._convert = Converter(request.uri, snapshot.table.get_schema_in_avro_str())
        self._why_spark = ""  # for every group
        if snapshot.has_schema_history:
            self._why_spark = "its schema has a history"
        elif options.get("hoodie.datasource.write.drop.partition.columns") == "true":
            self._why_spark = "its files lack the partition columns"

        self.version = snapshot.instant
        self.fragments = snapshot.groups(self._convert.fingerprint + self._why_spark)
        self.has_lasting_ids = self._has_meta or bool(self._key_fields)

    def close(self) -> None:
        if self._spark:
            self._spark.close()

    def read(self, fragment: Fragment) -> Rows:
        assert isinstance(fragment, Group)
        can_locate = self._has_meta and (self._merges_whole or not fragment.logs)
        is_plain = not fragment.logs and not self._why_spark
        base = (
            self._snapshot.open(fragment.base)
            if fragment.base and (is_plain or can_locate)
            else None
        )
        return self._read_base(fragment, base) if is_plain else self._read_merged(fragment, base)

    def _read_base(self, group: Group, base: pq.ParquetFile) -> Rows:
        blob_leaves = self._convert.blob_leaves(base)
        parquet = self._parquet_blobs(group, base, blob_leaves)
        leaves = [leaf for leaf in range(base.metadata.num_columns) if leaf not in blob_leaves]
        unread = [column for column, leaf in blob_leaves.values() if column == leaf]

        def finish(batch: pa.RecordBatch, start: int) -> pa.RecordBatch:
            for name in unread:
                batch = batch.append_column(name, pa.nulls(batch.num_rows, pa.binary()))
            numbers = pa.arange(start, start + batch.num_rows) if parquet else None
            return self._finish(group, self._convert(batch, with_bytes=False), numbers)

        def batches() -> Iterator[pa.RecordBatch]:
            start = 0
            for batch in _batches(base, leaves):
                yield finish(batch, start)
                start += batch.num_rows

        schema = base.read_row_groups([], _paths(base, leaves)).schema
        return Rows(finish(arrays.empty_batch(schema), 0).schema, batches(), parquet)

    def _read_merged(self, group: Group, base: pq.ParquetFile | None) -> Rows:
        """Rows that still come from `base`, if that is given, keep their blobs there."""
        schema, batches = self._merge(group, base)
        parquet = (
            self._parquet_blobs(group, base, self._convert.blob_leaves(base)) if base else None
        )
        finder = _RowFinder(base) if parquet else None

        def finish(batch: pa.RecordBatch) -> pa.RecordBatch:
            rows, numbers = self._convert(batch), None
            if finder:
                numbers = finder.find(batch)
                located = self._convert(batch, with_bytes=False)
                columns = map(
                    partial(pc.if_else, numbers.is_valid()), located.columns, rows.columns
                )
                rows = pa.record_batch([*columns], rows.schema)
            if COPIED not in self.notes and has_bytes(rows):
                self.notes.append(COPIED)
            return self._finish(group, rows, numbers)

        return Rows(finish(arrays.empty_batch(schema)).schema, map(finish, batches), parquet)

    def _merge(
        self, group: Group, base: pq.ParquetFile | None
    ) -> tuple[pa.Schema, Iterable[pa.RecordBatch]]:
        if base and group.is_known and not self._why_spark:
            # It decodes all logs before it gives a batch, and fails on any BLOB in them.
            with suppress(Exception):
                stream = self._snapshot.merge(group, _batch_rows(base, range(len(base.schema))))
                first = next(stream, arrays.empty_batch(base.schema_arrow))
                return first.schema, chain([first], stream)

        with self._lock:
            if not self._spark:
                why = self._why_spark or f"hudi-rs cannot merge the logs of file group {group.name}"
                self._spark = Spark(self.request, self._snapshot, why)
            self._spark.plan()
        file = self._spark.read(group)
        return file.schema_arrow, _batches(file, range(len(file.schema)))

    def _parquet_blobs(
        self, group: Group, base: pq.ParquetFile, leaves: dict[int, tuple[str, str]]
    ) -> ParquetBlobs | None:
        columns = dict(names for leaf, names in leaves.items() if has_values(base, leaf))
        return ParquetBlobs(f"{self.request.uri}/{group.base}", columns) if columns else None

    def _finish(
        self, group: Group, batch: pa.RecordBatch, numbers: pa.Array | None
    ) -> pa.RecordBatch:
        """Adds the columns that are for rowfs, and drops those that are for Hudi."""
        if self.has_lasting_ids:
            partition = pa.repeat(group.name.rpartition("/")[0], batch.num_rows)
            keys = batch[KEY] if self._has_meta else _record_keys(batch, self._key_fields)
            batch = batch.append_column(IDENTITY, arrays.identity(partition, keys))
        if numbers is not None:
            batch = batch.append_column(PARQUET_ROW, numbers)
        names = batch.schema.names
        # An old base file may have columns that the table has since dropped, and Spark may give
        # partition columns that the table's schema lacks.
        own = names if self._why_spark else [*self._convert.columns, IDENTITY, PARQUET_ROW]
        kept = [name for name in own if name in names and name not in META]
        return batch.select([*kept, *KEPT_META] if self._has_meta else kept)


class _RowFinder:
    """Tells which of a group's merged rows are still those of its base file. A merge keeps those
    in order, so the search starts after the last that was found."""

    def __init__(self, base: pq.ParquetFile) -> None:
        stored = base.read([SEQUENCE, KEY])
        self._records = arrays.identity(stored[SEQUENCE], stored[KEY])
        self._last = -1

    def find(self, batch: pa.RecordBatch) -> pa.Array:
        """Each row's number there, or null. One that comes out of order counts as not found."""
        records = arrays.identity(batch[SEQUENCE], batch[KEY])
        expected = pc.ends_with(batch[FILE_NAME], ".parquet").true_count
        start, span = self._last + 1, 2 * batch.num_rows
        while True:
            found = pc.index_in(records, self._records[start : start + span])
            if len(found) - found.null_count >= expected or start + span >= len(self._records):
                break
            span *= 2  # past rows that were deleted

        numbers = pc.add(found.cast(pa.int64()), start)
        highest = pc.cumulative_max(
            pa.concat_arrays([pa.array([self._last]), numbers.fill_null(-1)])
        )
        self._last = highest[-1].as_py()
        return pc.if_else(pc.greater(numbers, highest[:-1]), numbers, None)


def _record_keys(batch: pa.RecordBatch, fields: list[str]) -> pa.Array:
    """As Hudi spells them, so that rows keep their ids when a table gains a schema history."""
    rows = batch.to_struct_array()
    values = [pc.struct_field(rows, name.split(".")).cast(pa.string()) for name in fields]
    if len(fields) == 1:
        return values[0]
    named = (
        pc.binary_join_element_wise(name, value.fill_null("__null__"), ":")
        for name, value in zip(fields, values, strict=True)
    )
    return pc.binary_join_element_wise(*named, ",")


def _batch_rows(file: pq.ParquetFile, leaves: Sequence[int]) -> int:
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    size: int = sum(g.column(leaf).total_uncompressed_size for g in groups for leaf in leaves)
    rows: int = file.metadata.num_rows
    return max(1, min(BATCH_ROWS, BATCH_BYTES * rows // (size + 1))) if rows else BATCH_ROWS


def _paths(file: pq.ParquetFile, leaves: Sequence[int]) -> list[str]:
    return [file.schema.column(leaf).path for leaf in leaves]


def _batches(file: pq.ParquetFile, leaves: Sequence[int]) -> Iterator[pa.RecordBatch]:
    rows, paths = _batch_rows(file, leaves), _paths(file, leaves)
    # All at once, each group would be fetched before the first batch and kept until the last.
    for group in range(file.num_row_groups):
        yield from file.iter_batches(rows, [group], paths)
