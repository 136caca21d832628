"""Arrow arrays in the shapes that rowfs reads, made a column at a time."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

BLOB = pa.struct(
    {"data": pa.large_binary(), "uri": pa.string(), "offset": pa.int64(), "length": pa.int64()}
)

#: The fields that lead to a value, from its column down, with those of lists' and maps' elements.
Path = tuple[pa.Field, ...]


def blobs(
    *,
    data: pa.Array | None = None,
    uri: pa.Array | None = None,
    offset: pa.Array | None = None,
    length: pa.Array | None = None,
) -> pa.StructArray:
    """Each value is its `data`, else a range of its `uri`, else null.

    A null offset is the object's start, and a null length reaches to its end.
    """
    given = (data, uri, offset, length)
    count = next(len(array) for array in given if array is not None)
    members = [
        pa.nulls(count, member.type) if array is None else array.cast(member.type)
        for array, member in zip(given, BLOB, strict=True)
    ]
    absent = pc.and_(members[0].is_null(), members[1].is_null())
    return pa.StructArray.from_arrays(members, fields=list(BLOB), mask=absent)


def from_hadoop(uris: pa.Array) -> pa.Array:
    """URIs as rowfs spells them, for those that Hadoop spells `s3a://bucket` or `file:/path`."""
    uris = pc.replace_substring_regex(uris, "^s3[an]://", "s3://", max_replacements=1)
    return pc.replace_substring_regex(uris, "^file:(/[^/])", r"\1", max_replacements=1)


def replace(
    batch: pa.RecordBatch, convert: Callable[[Path, pa.Array], pa.Array | None]
) -> pa.RecordBatch:
    """Offers `convert` each column and, where it returns None, all that is nested in that.

    A struct's members are offered with its nulls in them.
    """

    def visit(path: Path, array: pa.Array) -> pa.Array:
        if (converted := convert(path, array)) is not None:
            return converted
        kind = array.type
        if pa.types.is_struct(kind) and kind.num_fields > 0:
            members = [visit((*path, f), a) for f, a in zip(kind, array.flatten(), strict=True)]
            return pa.StructArray.from_arrays(members, [f.name for f in kind], mask=array.is_null())
        if pa.types.is_map(kind):
            entries = array.values
            items = visit((*path, kind.item_field), entries.field(1))
            entries = pa.StructArray.from_arrays(
                [entries.field(0), items], fields=[kind.key_field, pa.field("value", items.type)]
            )
            return _with_elements(array, pa.map_(kind.key_field, items.type), entries)
        if pa.types.is_fixed_size_list(kind):
            elements = visit((*path, kind.value_field), array.values)
            return _with_elements(array, pa.list_(elements.type, kind.list_size), elements)
        if pa.types.is_list(kind) or pa.types.is_large_list(kind):
            elements = visit((*path, kind.value_field), array.values)
            list_of = pa.list_ if pa.types.is_list(kind) else pa.large_list
            return _with_elements(array, list_of(elements.type), elements)
        return array

    columns = [visit((f,), a) for f, a in zip(batch.schema, batch.columns, strict=True)]
    return pa.RecordBatch.from_arrays(columns, batch.schema.names)


def _with_elements(lists: pa.Array, kind: pa.DataType, elements: pa.Array) -> pa.Array:
    own = lists.buffers()[: lists.type.num_buffers]
    return pa.Array.from_buffers(kind, len(lists), own, offset=lists.offset, children=[elements])


def identity(*columns: pa.Array) -> pa.Array:
    """One value a row for IDENTITY, which differs wherever one of the columns does."""
    parts = []
    for column in columns:
        is_bytes = pa.types.is_binary(column.type) or pa.types.is_fixed_size_binary(column.type)
        text = (column if is_bytes else column.cast(pa.large_string())).cast(pa.large_binary())
        size = pc.binary_length(text).cast(pa.string()).cast(pa.large_binary())
        parts += [size, text]
    separator = pa.scalar(b":", pa.large_binary())
    return pc.binary_join_element_wise(*parts, separator, null_handling="replace")


def empty_batch(schema: pa.Schema) -> pa.RecordBatch:
    """Converting this gives the schema of the converted rows."""
    return pa.RecordBatch.from_arrays([pa.nulls(0, f.type) for f in schema], schema=schema)
