"""Turns Hudi's BLOB and VECTOR values into those of rowfs."""

import json
from collections.abc import Iterator
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from .. import arrays

_ELEMENTS = {"FLOAT": pa.float32(), "DOUBLE": pa.float64(), "INT8": pa.int8()}
_RELATIVE = "^([^/:]+(/|$))"


def _is_blob(kind: pa.DataType) -> bool:
    """Parquet files do not mark a BLOB, so it goes by its shape. `data` may be left out."""
    if not pa.types.is_struct(kind) or {f.name for f in kind} - {"data"} != {"type", "reference"}:
        return False
    reference = kind.field("reference").type
    return any(reference.field(i).name == "external_path" for i in range(reference.num_fields))


def _vector_types(avro_schema: str) -> dict[str, pa.DataType]:
    """By column. Avro defines a type where it is first used, and names it after that."""
    defined, columns = {}, {}
    for field in json.loads(avro_schema)["fields"]:
        for kind in field["type"] if isinstance(field["type"], list) else [field["type"]]:
            if isinstance(kind, dict) and kind.get("logicalType") == "vector":
                defined[kind["name"]] = pa.list_(_ELEMENTS[kind["elementType"]], kind["dimension"])
            name = kind.get("name", "") if isinstance(kind, dict) else kind.rpartition(".")[2]
            if name in defined:
                columns[field["name"]] = defined[name]
    return columns


class Converter:
    def __init__(self, table_uri: str, stored: pa.Schema, avro_schema: str) -> None:
        self._root = table_uri.replace("\\", "\\\\")  # as a pattern's replacement
        self._vectors = _vector_types(avro_schema)
        # A file's own types would not do: pyarrow takes an enum for binary.
        self._binary = {field.name for field in stored if pa.types.is_binary(field.type)}
        self.schema = self(arrays.empty_batch(stored)).schema

    def __call__(self, batch: pa.RecordBatch, with_bytes: bool = True) -> pa.RecordBatch:
        def convert(path: arrays.Path, array: pa.Array) -> pa.Array | None:
            if len(path) == 1 and path[0].name in self._vectors:
                return _vectors(array, self._vectors[path[0].name])
            if len(path) == 1 and path[0].name in self._binary:
                return arrays.blobs(data=array if with_bytes else pa.nulls(len(array)))
            return self._blobs(array, with_bytes) if _is_blob(array.type) else None

        return arrays.replace(batch, convert)

    def _blobs(self, array: pa.StructArray, with_bytes: bool) -> pa.Array:
        is_inline = pc.equal(pc.struct_field(array, "type").cast(pa.string()), "INLINE")
        reference = pc.if_else(is_inline, None, pc.struct_field(array, "reference"))
        uri = arrays.from_hadoop(pc.struct_field(reference, "external_path"))
        return arrays.blobs(
            data=pc.if_else(is_inline, pc.struct_field(array, "data"), None)
            if with_bytes
            else None,
            uri=pc.replace_substring_regex(uri, _RELATIVE, rf"{self._root}/\1", max_replacements=1),
            offset=pc.struct_field(reference, "offset"),
            length=pc.struct_field(reference, "length"),
        )

    def conform(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """Gives converted rows the table's present columns and types."""
        names = set(batch.schema.names)
        columns = [
            batch[f.name].cast(f.type) if f.name in names else pa.nulls(batch.num_rows, f.type)
            for f in self.schema
        ]
        return pa.RecordBatch.from_arrays(columns, schema=self.schema)

    def places(self, base: pq.ParquetFile) -> dict[int, tuple[str, str]]:
        """For each leaf with blobs' bytes: rowfs's names for their column in the table and file."""
        found = {}
        leaves = (path for field in base.schema_arrow for path in _leaves((field,)))
        for number, path in enumerate(leaves):
            inner = [f.name for outer, f in pairwise(path) if pa.types.is_struct(outer.type)]
            name = ".".join([path[0].name, *inner])
            if name in self._binary:
                found[number] = name, name
            elif path[0].name in self.schema.names and _is_blob_data(path):
                found[number] = name.removesuffix(".data"), name
        return found


def _vectors(array: pa.Array, kind: pa.DataType) -> pa.Array:
    """Hudi packs the elements into fixed bytes, and Spark gives them as a list."""
    if not pa.types.is_fixed_size_binary(array.type):
        return array.cast(kind)
    validity, packed = array.buffers()
    count = (array.offset + len(array)) * kind.list_size
    elements = pa.Array.from_buffers(kind.value_type, count, [None, packed])
    return pa.Array.from_buffers(kind, len(array), [validity], -1, array.offset, [elements])


def _leaves(path: arrays.Path) -> Iterator[arrays.Path]:
    """In Parquet's order."""
    kind = path[-1].type
    if pa.types.is_map(kind):
        children = [kind.key_field, kind.item_field]
    else:
        children = [kind.field(index) for index in range(kind.num_fields)]
    for child in children:
        yield from _leaves((*path, child))
    if not children:
        yield path


def _is_blob_data(path: arrays.Path) -> bool:
    return len(path) > 1 and path[-1].name == "data" and _is_blob(path[-2].type)


def has_values(base: pq.ParquetFile, leaf: int) -> bool:
    """False only if the footer says that all are null."""
    chunks = (base.metadata.row_group(i).column(leaf) for i in range(base.num_row_groups))
    return any(not c.is_stats_set or c.statistics.null_count != c.num_values for c in chunks)
