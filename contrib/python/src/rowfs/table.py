"""A table: appending rows, and fetching blobs by row id."""

from array import array
from collections.abc import Iterable
from functools import partial
from itertools import chain
from operator import length_hint
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _library, streams
from ._library import encode
from .files import BlobFile
from .sharing import Sharing, share

if TYPE_CHECKING:
    from typing import Unpack

    from .catalog import Catalog


def _integers(values: Iterable[Any], what: str) -> "array[int]":
    try:
        return array("q", values)
    except (TypeError, OverflowError) as error:
        raise ValueError(f"{what} must be 64-bit integers: {error}") from error


def _row_ids(given: Any) -> "array[int]":
    if not isinstance(given, list):
        if hasattr(given, "columns"):
            rows = pa.table(streams.without_index(given))
            if "_rowid" not in rows.column_names:
                raise ValueError("these rows have no _rowid; select it in the query")
            given = rows.column(rows.column_names.index("_rowid"))  # `*` may repeat it
        listing = getattr(given, "to_pylist", None) or getattr(given, "tolist", None)
        given = listing() if listing else list(given)
    if isinstance(given, list) and given and isinstance(given[0], bool):
        raise ValueError("row ids must be integers, not a mask of booleans")
    return _integers(given, "row ids")


class Table:
    """In the fetches, `row_ids` are integers, or the result of a query that selects `_rowid`.

    They keep order, length and duplicates. A null blob gives None. An unknown row, a column that
    holds no blobs, or a range past a blob's end raises ValueError.
    """

    def __init__(self, catalog: "Catalog", name: str) -> None:
        self.catalog = catalog
        self.name = name
        self._name = encode(name)

    def __repr__(self) -> str:
        return f"{self.catalog!r}[{self.name!r}]"

    def __len__(self) -> int:
        return self.catalog._row_counts()[self.name]

    def _columns(self) -> list[dict[str, Any]]:
        columns = streams.receive(_library.columns, self.catalog._handle, self._name)
        return list(columns.to_pylist())

    def blob_columns(self) -> list[str]:
        """Dotted paths, such as `info.blob`. A list `frames` is fetched as `frames.0` and so on."""
        return [column["name"] for column in self._columns() if column["has_blobs"]]

    def add(self, data: Any, *, schema: pa.Schema | None = None) -> None:
        """Appends all the rows in one commit, or none.

        `data` is anything with an Arrow stream, an iterable of such, or a list of dicts.
        """
        streams.send(data, schema, partial(_library.append, self.catalog._handle, self._name))

    def _find(self, column: str, ids: "array[int]") -> _library.Handle:
        return _library.find(self.catalog._handle, self._name, encode(column), *ids.buffer_info())

    def fetch_blobs(self, column: str, row_ids: Any) -> pa.LargeBinaryArray:
        """The bytes, read as one batch of merged requests."""
        return streams.fetch(self._find(column, _row_ids(row_ids)))

    def fetch_blob_ranges(self, column: str, requests: Any) -> pa.LargeBinaryArray:
        """The same for `(row_id, offset, length)`, or a query result of those three columns."""
        if hasattr(requests, "columns"):
            columns = pa.table(streams.without_index(requests)).columns
            requests = zip(*(column.to_pylist() for column in columns), strict=True)
        requests = list(requests)
        if any(length_hint(request) != 3 for request in requests):
            raise ValueError("each request is (row_id, offset, length)")
        numbers = _integers(chain.from_iterable(requests), "row ids, offsets and lengths")
        blobs = self._find(column, numbers[::3])
        del numbers[::3]
        return streams.fetch(blobs, numbers.buffer_info()[0])

    def fetch_blob_files(self, column: str, row_ids: Any) -> list[BlobFile | None]:
        """Seekable files, which fetch nothing until they are read."""
        ids = _row_ids(row_ids)
        blobs = self._find(column, ids)
        sizes = (_library.blobs_size(blobs, index) for index in range(len(ids)))
        return [None if size < 0 else BlobFile(blobs, i, size) for i, size in enumerate(sizes)]

    def presigned_urls(
        self, column: str, row_ids: Any, seconds: int = 300, **options: "Unpack[Sharing]"
    ) -> list[str | None]:
        """URLs by which anyone can fetch the blobs for `seconds`, made in parallel."""
        blobs = self._find(column, _row_ids(row_ids))
        return share(blobs, seconds, {"owner": self.name, **options})

    def presigned_url(
        self, column: str, row_id: int, seconds: int = 300, **options: "Unpack[Sharing]"
    ) -> str | None:
        return self.presigned_urls(column, [row_id], seconds, **options)[0]

    def try_presigned_url(
        self, column: str, row_id: int, seconds: int = 300, **options: "Unpack[Sharing]"
    ) -> str | None:
        """Gives None where the blob cannot be shared."""
        options["strict"] = False
        return self.presigned_url(column, row_id, seconds, **options)

    def plan(self, column: str, row_ids: Any, *, name: str = "default") -> None:
        """Says which blobs this process will read next, in order, to have them fetched ahead."""
        ids = _row_ids(row_ids)
        handle = self.catalog._handle
        _library.plan(handle, encode(name), self._name, encode(column), *ids.buffer_info())
