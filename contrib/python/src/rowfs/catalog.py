"""A catalog: its tables, and SQL."""

import ctypes
import os
from array import array
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _library, streams
from ._library import Parameter, encode, encode_or_none
from .sharing import Sharing, share
from .table import Table

if TYPE_CHECKING:
    from typing import Unpack

Parameters = Sequence[Any] | Mapping[str, Any]


def _parameter(name: str | None, value: Any) -> Parameter:
    if isinstance(value, pa.Scalar):
        value = value.as_py()
    elif hasattr(value, "tolist") and not isinstance(value, memoryview):  # NumPy's, and torch's
        value = value.tolist()
    label = encode_or_none(name)
    if value is None:
        return Parameter(label, _library.NULL)
    if isinstance(value, int):
        if not -(1 << 63) <= value < 1 << 63:
            raise ValueError(f"{value}: does not fit the 64 bits of an SQL integer")
        return Parameter(label, _library.INTEGER, value)
    if isinstance(value, float):
        return Parameter(label, _library.REAL, real=value)
    if isinstance(value, str | os.PathLike):
        text = os.fspath(value).encode(errors="surrogateescape")
        return Parameter(label, _library.TEXT, bytes=text, size=len(text))
    if not isinstance(value, bytes | bytearray | memoryview | list | tuple):
        raise TypeError(f"a parameter is None, a number, text, bytes or a vector, not {value!r}")
    data = bytes(array("f", value) if isinstance(value, list | tuple) else value)
    return Parameter(label, _library.BYTES, bytes=data, size=len(data))


class Catalog:
    """Any thread may use one. It can be pickled, and works in forked workers."""

    def __init__(self, path: str, options: dict[str, Any]) -> None:
        self.path = path
        self._options = options
        self._open: _library.Handle | None = _library.open_catalog(
            encode(path),
            _library.Options(
                *(encode_or_none(options[name]) for name in ("at", "cache_dir", "cache_size")),
                _library.encode_all(options["allow"]),
            ),
        )

    @property
    def _handle(self) -> _library.Handle:
        if self._open is None:
            raise ValueError(f"{self.path}: the catalog is closed")
        return self._open

    def close(self) -> None:
        """Files that were fetched stay readable."""
        self._open = None

    def __enter__(self) -> "Catalog":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Catalog, (self.path, self._options)

    def __repr__(self) -> str:
        at = self._options["at"]
        return f"rowfs.open({self.path!r}{'' if at is None else f', at={at!r}'})"

    @property
    def commit(self) -> int:
        """The number of the commit that it shows."""
        number = ctypes.c_int64()
        _library.commit(self._handle, number)
        return number.value

    def at(self, commit: int | str) -> "Catalog":
        """The catalog as of a commit or a time, whatever is written later."""
        return Catalog(self.path, self._options | {"at": commit})

    def _row_counts(self) -> dict[str, int]:
        tables = streams.receive(_library.tables, self._handle).to_pydict()
        return dict(zip(tables["name"], tables["rows"], strict=True))

    def table_names(self) -> list[str]:
        return list(self._row_counts())

    def __iter__(self) -> Iterator[str]:
        return iter(self.table_names())

    def __contains__(self, name: str) -> bool:
        try:
            return any(_same_name(name, other) for other in self)
        except FileNotFoundError:  # the first write is yet to make it
            return False

    def __getitem__(self, name: str) -> Table:
        names = self.table_names()
        for other in names:
            if _same_name(name, other):
                return Table(self, other)
        raise KeyError(f"{self.path}: no table {name}; it has {', '.join(names) or 'none'}")

    def create_table(
        self, name: str, data: Any = (), *, schema: pa.Schema | None = None, key: str | None = None
    ) -> Table:
        """Makes a table of `data`, as for `Table.add`, in one commit.

        `key` is a column whose values tell the rows apart.
        """
        write = partial(_library.create_table, self._handle, encode(name), encode_or_none(key))
        streams.send(data, schema, write)
        return Table(self, name)

    def sql(self, text: str, parameters: Parameters = ()) -> pa.Table:
        """Runs statements, and gives the rows of the last query.

        `parameters` are a sequence for `?`, or a mapping for `:name`. A list or an array of
        numbers is a vector. A selected blob is fetched, and a list of them is a map of bytes.
        """
        if isinstance(parameters, str | bytes):
            raise TypeError("parameters come in a list or a dict")
        named = isinstance(parameters, Mapping) and parameters.items()
        given = [_parameter(*pair) for pair in named or ((None, value) for value in parameters)]
        values = (Parameter * len(given))(*given)
        return streams.receive(_library.sql, self._handle, encode(text), values, len(given))

    def share(
        self, paths: Sequence[str], seconds: int = 300, **options: "Unpack[Sharing]"
    ) -> list[str | None]:
        """A presigned URL for each file, as `rowfs share` prints them."""
        names = _library.listed(paths)
        blobs = _library.find_files(self._handle, _library.encode_all(names), len(names))
        return share(blobs, seconds, options)


def _same_name(a: str, b: str) -> bool:
    """As in SQL, only the case of ASCII letters does not matter."""
    return encode(a).lower() == encode(b).lower()


def open(
    path: str | os.PathLike[str],
    *,
    at: int | str | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    cache_size: int | str | None = None,
    allow: Sequence[str] = (),
) -> Catalog:
    """Opens a catalog, which the first write creates if it is missing.

    The options are those of the command. Without `at`, each call sees the newest commit.
    """
    path = os.fspath(path)
    options = {
        "at": at,
        "cache_dir": cache_dir and os.path.abspath(cache_dir),
        "cache_size": cache_size,
        "allow": _library.listed(allow),
    }
    return Catalog(path if "://" in path else os.path.abspath(path), options)
