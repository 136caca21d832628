"""Lets pypaimon read files that are older than a renaming or dropping of columns.

A file lists its columns by the names that they had when it was written, and pypaimon 2.1 looks
those up in the current schema. A renamed column would read as null, and a new column that has a
dropped one's name would get that one's values.
"""

from dataclasses import replace
from typing import Any

from pypaimon.read.split import DataSplit

from .. import Refusal

_DROPPED = ""  # the name of no column


def with_current_names(table: Any, split: Any) -> Any:
    """The split, with its files' columns named as `table` has them."""
    if all(not f.write_cols or f.schema_id == table.table_schema.id for f in split.files):
        return split

    files, deletions = [], []
    for index, file in enumerate(split.files):
        names = file.write_cols and _current_names(table, file)
        if file.file_name.endswith(".row") and names != file.write_cols:
            raise Refusal(f"{file.file_name}: pypaimon cannot read this after its columns changed")
        if names == [_DROPPED] and is_column_file(file):
            continue
        files.append(replace(file, write_cols=names))
        deletions.append(split.data_deletion_files and split.data_deletion_files[index])
    return DataSplit(files, split.partition, split.bucket, split.raw_convertible, deletions)


def is_column_file(file: Any) -> bool:
    """Whether it has just blobs or vectors, for rows that another file has."""
    return bool(file.is_blob_file(file.file_name) or file.is_vector_file(file.file_name))


def _current_names(table: Any, file: Any) -> list[str]:
    now = {field.id: field.name for field in table.fields}
    then = table.schema_manager.get_schema(file.schema_id).fields
    renamed = {field.name: now.get(field.id, _DROPPED) for field in then}
    return [renamed.get(name, name) for name in file.write_cols]
