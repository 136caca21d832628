"""Users' data as Arrow streams for the library, and its streams and arrays as pyarrow's."""

import ctypes
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, NoReturn

import pyarrow as pa

from . import _library

BLOB = pa.struct(
    {"data": pa.large_binary(), "uri": pa.string(), "offset": pa.int64(), "length": pa.int64()}
)
_BYTES = (bytes, bytearray, memoryview)
_ROWS_AT_ONCE = 1024
_LARGE_BINARY = pa.large_binary()

# Room for an ArrowArrayStream, and for an ArrowArray.
_Stream = ctypes.c_int64 * 5
_Array = ctypes.c_int64 * 10


def blob(name: str) -> pa.Field:
    """Declares a blob column, or a member or an element that is a blob, in a pyarrow schema.

    In a list of dicts its value is bytes, a URI, a dict with `data` or with `uri` and perhaps
    `offset` and `length`, or None.
    """
    return pa.field(name, BLOB)


def _as_blob(value: Any) -> Any:
    if isinstance(value, _BYTES):
        return {"data": value}
    if isinstance(value, Mapping):
        if unknown := value.keys() - {field.name for field in BLOB}:
            raise ValueError(f"a blob has data, or uri, offset and length; not {min(unknown)!r}")
        uri = value.get("uri")
        return {**value, "uri": _library.encode(uri)} if isinstance(uri, os.PathLike) else value
    return None if value is None else {"uri": _library.encode(value)}


def _conform(value: Any, wanted: pa.DataType) -> Any:
    """Spells each blob in `value` as a struct."""
    if value is None or wanted.num_fields == 0:
        return value
    if wanted == BLOB:
        return _as_blob(value)
    if pa.types.is_struct(wanted):
        return {field.name: _conform(value.get(field.name), field.type) for field in wanted}
    if pa.types.is_map(wanted):
        pairs = value.items() if isinstance(value, Mapping) else value
        return [(key, _conform(item, wanted.item_type)) for key, item in pairs]
    if wanted.value_type.num_fields == 0:
        return value
    return [_conform(item, wanted.value_type) for item in value]


def _infer(values: list[Any]) -> pa.Array:
    """Left to itself, pyarrow would turn the text among bytes into more bytes."""
    if not any(issubclass(kind, (*_BYTES, os.PathLike)) for kind in set(map(type, values))):
        return pa.array(values)
    if any(isinstance(value, str) for value in values):
        raise ValueError("it has both bytes and text; for a reference, write {'uri': ...}")
    return pa.array(list(map(_as_blob, values)), BLOB)


def _refuse_rows(kind: type) -> NoReturn:
    raise TypeError(f"rows come as an Arrow stream or a list of dicts, not {kind}")


def _array_of(values: list[Any], wanted: pa.DataType) -> pa.Array:
    """Left to itself, pyarrow would cut the fraction off a float."""
    if pa.types.is_integer(wanted):
        for value in values:
            if isinstance(value, float) and not value.is_integer():
                raise ValueError(f"{value} is not an integer")
    return pa.array([_conform(value, wanted) for value in values], wanted)


def _batch_of(rows: list[Mapping[str, Any]], schema: pa.Schema | None) -> pa.RecordBatch:
    for kind in set(map(type, rows)):
        if not issubclass(kind, Mapping):
            _refuse_rows(kind)
    names = list(dict.fromkeys(chain(schema.names if schema else (), *rows)))
    if schema:
        _check_names(names, schema)
    arrays = []
    for name in names:
        values = [row.get(name) for row in rows]
        try:
            arrays.append(_array_of(values, schema.field(name).type) if schema else _infer(values))
        except (ValueError, TypeError, OverflowError, AttributeError) as error:
            raise ValueError(f"column {name}: {error}") from error
    return pa.record_batch(arrays, names=names)


def _holds_blobs(kind: pa.DataType) -> bool:
    return kind == BLOB or any(_holds_blobs(kind.field(i).type) for i in range(kind.num_fields))


def _check_names(names: Iterable[str], schema: pa.Schema, whose: str = "the schema") -> None:
    if unknown := set(names).difference(schema.names):
        raise ValueError(f"column {min(unknown)}: is in the data, but not in {whose}")


def _column_as(batch: pa.RecordBatch, field: pa.Field, whose: str = "the schema") -> pa.Array:
    if field.name not in batch.schema.names:
        return pa.nulls(len(batch), field.type)
    try:
        return batch[field.name].cast(field.type)
    except (ValueError, TypeError, NotImplementedError) as error:
        raise ValueError(f"column {field.name}: is {field.type} in {whose}: {error}") from error


def _like_first(batch: pa.RecordBatch, first: pa.Schema) -> pa.RecordBatch:
    if batch.schema == first:
        return batch
    whose = "the first batch, which stands in for schema="
    _check_names(batch.schema.names, first, whose)
    return pa.record_batch([_column_as(batch, field, whose) for field in first], schema=first)


def _cast(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Blobs stay in the shape that they have, since the library takes them all."""
    _check_names(batch.schema.names, schema)
    arrays = []
    for field in schema:
        array = batch[field.name] if field.name in batch.schema.names else pa.nulls(len(batch))
        if field.type == BLOB and str(array.type) in ("string", "large_string", "string_view"):
            array = pa.StructArray.from_arrays([array], ["uri"])
        elif pa.types.is_null(array.type) or not _holds_blobs(field.type):
            array = _column_as(batch, field)
        arrays.append(array)
    return pa.record_batch(arrays, names=schema.names)


def without_index(data: Any) -> Any:
    """pandas would make a column of its index or not, by how the rows happened to be picked."""
    if not hasattr(data, "iloc") or not hasattr(data, "columns"):
        return data
    named = [name for name in data.index.names if name is not None and name not in data.columns]
    return (data.reset_index(named) if named else data).reset_index(drop=True)


def _rows_of(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    for name, values in columns.items():
        if isinstance(values, (str, Mapping, *_BYTES)) or not isinstance(values, Iterable):
            raise ValueError(f"column {name}: is not a list of values; write one row as [{{...}}]")
    lists = {name: list(values) for name, values in columns.items()}
    if len(set(map(len, lists.values()))) > 1:
        lengths = ", ".join(f"{name} has {len(values)}" for name, values in lists.items())
        raise ValueError(f"the columns differ in length: {lengths}")
    return [dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)]


def _batches_of(items: Iterator[Any], schema: pa.Schema | None) -> Iterator[pa.RecordBatch]:
    for first in items:
        if not isinstance(first, Mapping):
            if not hasattr(first, "__arrow_c_stream__"):
                _refuse_rows(type(first))
            for batch in pa.RecordBatchReader.from_stream(without_index(first)):
                yield _cast(batch, schema) if schema else batch
        elif schema:
            yield _batch_of([first, *islice(items, _ROWS_AT_ONCE - 1)], schema)
        else:  # any row may bring a column, or settle one's type
            yield _batch_of([first, *items], None)


def _stream_of(data: Any, schema: pa.Schema | None, raised: list[BaseException]) -> Any:
    if hasattr(data, "__arrow_c_stream__"):
        if not schema:
            return without_index(data)
        data = [data]
    if isinstance(data, Mapping):
        data = _rows_of(data)
    if isinstance(data, (str, *_BYTES)) or not isinstance(data, Iterable):
        _refuse_rows(type(data))

    batches = _batches_of(iter(data), schema)
    first = next(batches, None)
    if first is None:
        return (schema or pa.schema([])).empty_table()

    def checked() -> Iterator[pa.RecordBatch]:
        try:
            for batch in chain([first], batches):
                yield _like_first(batch, first.schema)
        except GeneratorExit:
            raise
        except BaseException as error:
            raised.append(error)
            raise

    return pa.RecordBatchReader.from_batches(first.schema, checked())


def send(data: Any, schema: pa.Schema | None, write: Callable[[int], None]) -> None:
    """Calls `write` with the address of a stream of the data."""
    raised: list[BaseException] = []  # the library would pass on only its text
    capsule = _stream_of(data, schema, raised).__arrow_c_stream__()
    try:
        write(_library.capsule_pointer(capsule, b"arrow_array_stream"))
    except OSError:
        if raised:
            raise raised[0] from None
        raise


def receive(call: Callable[..., None], *arguments: object) -> pa.Table:
    """The rows that a call of the library's gives as its last argument."""
    stream = _Stream()
    call(*arguments, stream)
    return pa.RecordBatchReader._import_from_c(ctypes.addressof(stream)).read_all()


def fetch(blobs: _library.Handle, ranges: int | None = None) -> pa.LargeBinaryArray:
    array = _Array()
    _library.blobs_fetch(blobs, ranges, array)
    return pa.Array._import_from_c(ctypes.addressof(array), _LARGE_BINARY)
