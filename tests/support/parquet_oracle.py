"""What rowfs should make of a Parquet file, worked out from what pyarrow reads."""

import base64
import json
import math
import os
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import types


def plain_type(kind):
    if types.is_dictionary(kind):
        return kind.value_type
    if isinstance(kind, pa.BaseExtensionType) and kind != pa.uuid():
        return kind.storage_type
    return kind


def is_list(kind):
    return types.is_nested(kind) and not types.is_struct(kind)


def content(kind):
    kind = plain_type(kind)
    if types.is_map(kind):
        return content(kind.item_type)
    return content(kind.value_type) if is_list(kind) else kind


def is_binary(kind):
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or (
        types.is_fixed_size_binary(kind) and not types.is_decimal(kind)
    )


def holds_blobs(kind):
    kind = content(kind)
    if types.is_struct(kind):
        return any(holds_blobs(field.type) for field in kind)
    return is_binary(kind)


def member_paths(kind, path=(), in_list=False):
    """Each column: the struct members that lead to it, its type, and if a list holds it."""
    in_list |= is_list(plain_type(kind))
    kind = content(kind)
    if types.is_struct(kind) and (not path or holds_blobs(kind)):
        for field in kind:
            yield from member_paths(field.type, (*path, field.name), in_list)
    else:
        yield path, kind, in_list


def leaf_value(scalar):
    kind = scalar.type
    if types.is_timestamp(kind):
        return str(np.datetime64(scalar.value, kind.unit)) + ("Z" if kind.tz else "")
    if types.is_date(kind):
        return scalar.as_py().isoformat()
    if types.is_time(kind):
        return str(np.datetime64(scalar.value, kind.unit)).partition("T")[2]
    if types.is_duration(kind):
        return scalar.value
    if types.is_decimal(kind):
        return f"{scalar.as_py():f}"
    value = scalar.as_py()
    if isinstance(value, float) and math.isnan(value):
        return None
    return str(value) if isinstance(value, uuid.UUID) else value


def key_text(scalar):
    key = nested_value(scalar, ())
    return key if isinstance(key, str) else json.dumps(key)


def nested_value(scalar, path):
    """The member at `path` as Python values, within the lists and maps that enclose it."""
    kind = scalar.type
    if not scalar.is_valid:
        return None
    if plain_type(kind) != kind:
        return nested_value(scalar.value, path)
    if types.is_map(kind):
        return {key_text(entry[0]): nested_value(entry[1], path) for entry in scalar.values}
    if is_list(kind):
        return [nested_value(element, path) for element in scalar.values]
    if not types.is_struct(kind):
        return leaf_value(scalar)
    if path:
        return nested_value(scalar[path[0]], path[1:])
    return {field.name: nested_value(scalar[field.name], ()) for field in kind}


def blobs_in(value, name):
    if isinstance(value, bytes):
        yield name, value
    elif value is not None:
        for key, element in value.items() if isinstance(value, dict) else enumerate(value):
            yield from blobs_in(element, f"{name}.{key}")


def as_expected(printed, expected, declared):
    """A value that `rowfs sql` printed, in the form of the one that is expected."""
    if printed is None:
        return None
    if declared.startswith("vector") and printed[0] != "[":
        floats = np.frombuffer(base64.b64decode(printed), "<f4").tolist()
        return [None if math.isnan(number) else number for number in floats]
    if isinstance(expected, list | dict):
        return json.loads(printed)
    return int(printed) if isinstance(expected, int) else printed


def check_table(rowfs, catalog, root, name, table):
    """Compares each value and each file of table `name` with an Arrow table."""
    rows = rowfs.sql(catalog, f'SELECT * FROM "{name}" ORDER BY _rowid')
    assert [row["_rowid"] for row in rows] == list(range(table.num_rows))
    declared = column_types(rowfs, catalog, name)
    files = {}
    main = None
    for path, kind, in_list in member_paths(pa.struct(table.schema)):
        column = ".".join(path)
        values = [nested_value(scalar, path[1:]) for scalar in table[path[0]]]
        if not is_binary(kind):
            pairs = zip(rows, values, strict=True)
            found = [as_expected(row[column], value, declared[column]) for row, value in pairs]
            assert found == values, column
            continue
        if not main and not in_list:
            main = column
        for number, value in enumerate(values):
            files.update(blobs_in(value, f"{number}" if column == main else f"{number}.{column}"))

    directory = root / ".rowfs/rows" / name
    assert sorted(os.listdir(directory)) == sorted(files)
    for file, data in files.items():
        assert (directory / file).read_bytes() == data, file


def column_types(rowfs, catalog, name):
    columns = [row for row in rowfs.rows("info", catalog) if row["kind"] == "column"]
    return {column["name"].removeprefix(f"{name}."): column["detail"] for column in columns}


def check_tables(rowfs, tables):
    """Adds each file as a table, and compares it with its Arrow table through one mount."""
    for path in tables:
        rowfs.run("add", "c.rowfs", path.stem, path)
    root = rowfs.mount("c.rowfs")
    for path, table in tables.items():
        check_table(rowfs, "c.rowfs", root, path.stem, table)


def check_files(rowfs, paths):
    check_tables(rowfs, {path: pq.read_table(path) for path in paths})
