"""The connector for Apache Paimon tables, on pypaimon. A fragment is one split of a snapshot."""

import pyarrow as pa
from pypaimon.schema.data_types import is_blob_file_field

from .. import IDENTITY, ROW_ID, Fragment, Refusal, Request, Rows, Table, arrays
from . import references
from .snapshot import PAIMON_ROW_ID, Snapshot
from .storage import file_io
from .views import Views

_RENAMED = {PAIMON_ROW_ID: ROW_ID, ROW_ID: f"{ROW_ID}_2"}


class Connector(Table):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._snapshot = snapshot = Snapshot(file_io(request.s3), request.uri, request.as_of)
        table = snapshot.table
        self._blob_columns = {field.name for field in table.fields if is_blob_file_field(field)}
        self._video_columns = table.options.video_frame_fields()
        self._views = Views(snapshot, self.notes)

        self.version = snapshot.version
        self.has_lasting_ids = bool(table.primary_keys) or snapshot.has_row_ids
        self.external_uris = sorted(snapshot.external_uris() | self._views.external_uris())
        shape = snapshot.schema_fingerprint + self._views.fingerprint()
        self.fragments = [
            Fragment(name, shape + split.fingerprint, split.size)
            for name, split in snapshot.splits.items()
        ] or [Fragment("schema", shape, 0)]  # an empty table still has columns

    def read(self, fragment: Fragment) -> Rows:
        split = self._snapshot.splits.get(fragment.name)
        reader = self._snapshot.read(split, self._snapshot.table.field_names)
        schema = self._convert(arrays.empty_batch(reader.schema)).schema
        return Rows(schema, map(self._convert, reader))

    def _convert(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        batch = arrays.replace(batch, self._place)
        batch = batch.rename_columns([_RENAMED.get(name, name) for name in batch.schema.names])
        if keys := [_RENAMED.get(key, key) for key in self._snapshot.table.primary_keys]:
            return batch.append_column(IDENTITY, arrays.identity(*batch.select(keys).columns))
        return batch

    def _place(self, path: arrays.Path, values: pa.Array) -> pa.Array | None:
        column = path[0].name
        if column not in self._blob_columns or pa.types.is_nested(values.type):
            return None
        try:
            if column in self._video_columns:
                return references.video_frames(values)
            if column in self._views.columns:
                values = self._views.resolve(values)
            return references.descriptors(values)
        except Refusal as error:
            raise Refusal(f"column {column}: {error}") from error
