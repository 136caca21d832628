"""A catalog's paths as a read-only fsspec filesystem: `rowfs://photos/42.jpg::data.rowfs`."""

import os
import stat
from array import array
from datetime import datetime, timezone
from functools import partial
from typing import Any, NoReturn

import pyarrow as pa
from fsspec import AbstractFileSystem

from . import _library, streams
from .catalog import open as open_catalog
from .files import BlobFile

_KINDS = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "link"}


def _details(names: list[str], entries: pa.Table) -> list[dict[str, Any]]:
    facts = (entries[fact].to_pylist() for fact in ("mode", "size", "mtime"))
    return [
        {
            "name": name,
            "type": _KINDS.get(stat.S_IFMT(mode), "other"),
            "mode": mode,
            "size": size,
            "mtime": mtime / 1e9,
        }
        for name, mode, size, mtime in zip(names, *facts, strict=True)
    ]


class _File(BlobFile):
    @property
    def size(self) -> int:  # type: ignore[override]  # fsspec takes it for a number
        return self._size


class RowfsFileSystem(AbstractFileSystem):
    """`fo` is the catalog. Other options are those of `rowfs.open`."""

    protocol = "rowfs"
    cachable = False

    def __init__(
        self,
        fo: str | os.PathLike[str] = "",
        target_protocol: str | None = None,
        target_options: object = None,
        **options: Any,
    ) -> None:
        if not fo:
            raise ValueError("name the catalog, as in rowfs://photos/42.jpg::data.rowfs")
        super().__init__()
        path = os.fspath(fo)
        if target_protocol not in (None, "file", "local") and "://" not in path:
            path = f"{target_protocol}://{path}"
        self.catalog = open_catalog(path, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        """By absolute paths, since a worker may have another directory."""
        return partial(type(self), **self.catalog._options), (self.catalog.path,)

    @classmethod
    def _strip_protocol(cls, path: Any) -> str:
        return str(super()._strip_protocol(path)).lstrip("/")

    def _entries(self, call: Any, path: str) -> pa.Table:
        return streams.receive(call, self.catalog._handle, _library.encode(path))

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        path = self._strip_protocol(path)
        return _details([path], self._entries(_library.stat, path))[0]

    def ls(self, path: str, detail: bool = True, **options: Any) -> list[Any]:
        own = self.info(path)
        if own["type"] != "directory":
            return [own if detail else own["name"]]
        entries = self._entries(_library.list_directory, own["name"])
        prefix = os.path.join(own["name"], "")
        names = [prefix + os.fsdecode(name) for name in entries["name"].to_pylist()]
        return _details(names, entries) if detail else names

    def modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(self.info(path)["mtime"], timezone.utc)

    def _find(self, paths: list[str]) -> _library.Handle:
        names = _library.encode_all([self._strip_protocol(path) for path in paths])
        return _library.find_files(self.catalog._handle, names, len(paths))

    def _refuse(self, path: str, *more: Any, **options: Any) -> NoReturn:
        raise PermissionError(f"{path}: a catalog's files are read-only")

    mkdir = makedirs = rmdir = _rm = cp_file = _refuse

    def _open(self, path: str, mode: str = "rb", **options: Any) -> BlobFile:
        if mode != "rb":
            self._refuse(path)
        blobs = self._find([path])
        return _File(blobs, 0, _library.blobs_size(blobs, 0))

    def _fetch(self, paths: list[str], starts: list[Any], ends: list[Any]) -> list[bytes]:
        blobs = self._find(paths)
        ranges = array("q")
        for index, (_, start, end) in enumerate(zip(paths, starts, ends, strict=True)):
            part = range(_library.blobs_size(blobs, index))[start:end]
            ranges.extend((part.start, len(part)))
        return list(streams.fetch(blobs, ranges.buffer_info()[0]).to_pylist())

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **options: Any
    ) -> bytes:
        return self._fetch([path], [start], [end])[0]

    def cat_ranges(
        self, paths: list[str], starts: Any, ends: Any, *more: Any, **options: Any
    ) -> list[Any]:
        """All in one batch. If that fails, one by one, so that each gets its own outcome."""
        starts, ends = (
            each if isinstance(each, list) else [each] * len(paths) for each in (starts, ends)
        )
        try:
            return self._fetch(paths, starts, ends)
        except (OSError, ValueError):
            return list(super().cat_ranges(paths, starts, ends, *more, **options))

    def cat(self, path: Any, recursive: bool = False, *more: Any, **options: Any) -> Any:
        """Likewise."""
        paths = self.expand_path(path, recursive=recursive)
        if not isinstance(path, list) and paths == [self._strip_protocol(path)]:
            return self.cat_file(paths[0], options.get("start"), options.get("end"))
        try:
            starts, ends = ([options.get(name)] * len(paths) for name in ("start", "end"))
            return dict(zip(paths, self._fetch(paths, starts, ends), strict=True))
        except (OSError, ValueError):
            return super().cat(path, recursive, *more, **options)
