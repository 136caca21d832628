"""Turns Hudi's BLOB and VECTOR values into those of rowfs."""

import json
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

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


def _name(path: arrays.Path) -> str:
    """As rowfs names a column: by the members of structs that lead to it."""
    members = (field.name for outer, field in pairwise(path) if pa.types.is_struct(outer.type))
    return ".".join([path[0].name, *members])


def _avro_leaves(name: str, kind: Any, defined: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Avro defines a type where it is first used, and after that gives just its name."""
    if isinstance(kind, str):
        kind = defined.get(kind.rpartition(".")[2], {"type": kind})
    if isinstance(kind, list):
        inner = [(name, member) for member in kind if member != "null"]
    elif kind["type"] == "record":
        inner = [(f"{name}.{f['name']}".lstrip("."), f["type"]) for f in kind["fields"]]
    else:
        inner = [(name, kind[key]) for key in ("items", "values") if key in kind]
    for member in inner:
        yield from _avro_leaves(*member, defined)
    if not inner:
        yield name, kind
    if "name" in kind:
        defined[kind["name"].rpartition(".")[2]] = kind


class Converter:
    """Goes by the Avro schema, since hudi-rs cannot make an Arrow one if a type is used twice."""

    def __init__(self, table_uri: str, avro_schema: str) -> None:
        self._root = table_uri.replace("\\", "\\\\")  # as a pattern's replacement
        record = json.loads(avro_schema)
        leaves = dict(_avro_leaves("", record, {}))
        self.columns = [field["name"] for field in record["fields"]]
        self.fingerprint = repr([(name, kind["type"]) for name, kind in leaves.items()])
        self._text = {name for name, kind in leaves.items() if kind["type"] in ("enum", "string")}
        self._vectors = {
            name: pa.list_(_ELEMENTS[kind["elementType"]], kind["dimension"])
            for name, kind in leaves.items()
            if kind.get("logicalType") == "vector"
        }

    def __call__(self, batch: pa.RecordBatch, with_bytes: bool = True) -> pa.RecordBatch:
        """`with_bytes` is about the values that `blob_leaves` names."""

        def convert(path: arrays.Path, array: pa.Array) -> pa.Array | None:
            name = _name(path)
            if name in self._vectors:
                return _vectors(array, self._vectors[name])
            if name in self._text and pa.types.is_binary(array.type):  # as pyarrow gives an enum
                return array.cast(pa.string())
            if self._is_binary_column(path):
                return arrays.blobs(data=array if with_bytes else pa.nulls(len(array)))
            return self._blobs(array, with_bytes) if _is_blob(array.type) else None

        return arrays.replace(batch, convert)

    def _is_binary_column(self, path: arrays.Path) -> bool:
        column = path[0]
        return pa.types.is_binary(column.type) and column.name not in self._text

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

    def blob_leaves(self, base: pq.ParquetFile) -> dict[int, tuple[str, str]]:
        """For each leaf with blobs' bytes: rowfs's names for their column in the table and file."""
        found = {}
        leaves = (path for field in base.schema_arrow for path in _leaves((field,)))
        for number, path in enumerate(leaves):
            if path[0].name not in self.columns:
                continue
            if self._is_binary_column(path):
                found[number] = _name(path), _name(path)
            elif len(path) > 1 and path[-1].name == "data" and _is_blob(path[-2].type):
                found[number] = _name(path[:-1]), _name(path)
        return found


def _vectors(array: pa.Array, kind: pa.DataType) -> pa.Array:
    """Hudi packs the elements into fixed bytes, and Spark gives them as a list."""
    if pa.types.is_fixed_size_binary(array.type):
        validity, packed = array.buffers()
        count = (array.offset + len(array)) * kind.list_size
        elements = pa.Array.from_buffers(kind.value_type, count, [None, packed])
        array = pa.Array.from_buffers(kind, len(array), [validity], -1, array.offset, [elements])
    # rowfs's vectors are of floats, which would round a double.
    element = pa.float64() if kind.value_type == pa.float64() else pa.float32()
    return array.cast(pa.list_(element, kind.list_size))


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


def has_values(base: pq.ParquetFile, leaf: int) -> bool:
    """False only if the footer says that all are null."""
    chunks = (base.metadata.row_group(i).column(leaf) for i in range(base.num_row_groups))
    return any(not c.is_stats_set or c.statistics.null_count != c.num_values for c in chunks)


def has_bytes(rows: pa.RecordBatch) -> bool:
    """Whether converted rows hold a blob that has to be copied."""
    counts = []

    def count(_: arrays.Path, array: pa.Array) -> pa.Array | None:
        if array.type != arrays.BLOB:
            return None
        counts.append(pc.count(pc.struct_field(array, "data")).as_py())
        return array

    arrays.replace(rows, count)
    return any(counts)
