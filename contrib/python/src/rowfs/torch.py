"""For PyTorch: a sampler that tells a mount its order, and a data set that needs no mount."""

import operator
import os
import subprocess
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, SupportsIndex

from torch.utils import data

from .mounting import StrPath, command_environment

if TYPE_CHECKING:
    from .table import Table

# A sampler may have no end, so its order is sent in parts of this many samples or batches.
_PLANNED_AT_ONCE = 1 << 20

Files = Callable[[Any], StrPath | Iterable[StrPath]]


def _files_of(source: Any) -> Files:
    if isinstance(source, data.Subset):
        inner = _files_of(source.dataset)
        return lambda index: inner(source.indices[index])
    if hasattr(source, "samples"):
        return lambda index: source.samples[index][0]
    if isinstance(source, data.Dataset):
        raise TypeError(f"{type(source).__name__} has no `samples`: give a list of its paths")
    files: Files = source if callable(source) else source.__getitem__
    return files


class PlannedSampler(data.Sampler):
    """Yields what `sampler` does, after sending each epoch's order to the mount as a plan.

    `files` says which file or files an index reads. It is a data set with `samples`, such as
    ImageFolder, a Subset of one, a list of paths, or a function. A batch sampler can be wrapped
    too.

    It passes for the wrapped sampler: `isinstance` says so, and attributes such as `set_epoch` and
    `generator` are that one's. Lightning and Accelerate look at these to divide samples among
    ranks, and would otherwise divide them twice, or shuffle each rank differently.
    """

    _sampler: Any
    _files: Any
    _name: str

    def __init__(self, sampler: Any, files: Any) -> None:
        _files_of(files)
        self.__dict__.update(_sampler=sampler, _files=files, _name=uuid.uuid4().hex)

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return self._sampler.__class__

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return type(self), (self._sampler, self._files)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._sampler, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._sampler, name, value)

    def __len__(self) -> int:
        return len(self._sampler)

    def __iter__(self) -> Iterator[Any]:
        order = iter(self._sampler)
        while part := list(islice(order, _PLANNED_AT_ONCE)):
            self._plan(part)
            yield from part

    def _paths(self, part: list[Any]) -> Iterator[bytes]:
        files_of = _files_of(self._files)
        here = os.getcwdb()
        for item in part:
            is_batch = isinstance(item, list) or getattr(item, "ndim", 0) > 0
            for index in item if is_batch else [item]:
                files = files_of(index)
                for file in [files] if isinstance(files, str | os.PathLike) else files:
                    yield os.path.normpath(os.path.join(here, os.fsencode(file)))

    def _plan(self, part: list[Any]) -> None:
        paths = [path for path in self._paths(part) if b"\n" not in path]
        if not paths:
            return
        first = Path(os.fsdecode(paths[0])).resolve()
        point = next(parent for parent in first.parents if parent.is_mount())
        done = subprocess.run(
            ["rowfs", "plan", point, f"--name={self._name}-{os.getpid()}"],
            input=b"\n".join(paths),
            env=command_environment(),
            capture_output=True,
            check=False,
        )
        if done.returncode != 0:
            raise OSError(f"{first}: cannot be planned: {done.stderr.decode(errors='replace')}")


def _quote(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _is_blob(name: str, columns: list[dict[str, Any]]) -> bool:
    """`frames.0` belongs to `frames`, unless it is a column itself."""
    has_blobs = {column["name"].encode().lower(): column["has_blobs"] for column in columns}
    start = name.encode().lower()
    while start and start not in has_blobs:
        start = start.rpartition(b".")[0]
    return bool(has_blobs.get(start))


class Dataset(data.Dataset):
    """The rows of a table, as they were when this was made. A loader reads each batch at once.

    A sample is a dict of `columns`, with bytes for blobs, or what `transform` makes of that. The
    default is all columns but lists of blobs. `where` is an SQL condition.
    """

    def __init__(
        self,
        table: "Table",
        columns: Sequence[str] | None = None,
        *,
        where: str = "1",
        parameters: Any = (),
        transform: Callable[[dict[str, Any]], Any] | None = None,
    ) -> None:
        self.table = table.catalog.at(table.catalog.commit)[table.name]
        self.transform = transform
        known = self.table._columns()
        columns = columns or [each["name"] for each in known if not each["is_list"]]
        self.columns = [columns] if isinstance(columns, str) else list(columns)
        self._blob_columns = [name for name in self.columns if _is_blob(name, known)]
        for name in self._blob_columns:
            self.table.fetch_blobs(name, [])  # a wrong name fails here, not in a worker

        # Arrow, unlike a list, is not copied page by page into each forked worker.
        names = dict.fromkeys(["_rowid", *(n for n in self.columns if n not in self._blob_columns)])
        self._rows = self.table.catalog.sql(
            f"SELECT {', '.join(map(_quote, names))} FROM {_quote(table.name)} "
            f"WHERE ({where}\n) ORDER BY _rowid",
            parameters,
        ).rename_columns(list(names))

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int) -> Any:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        # Table.take() would have each worker import pyarrow.compute, and pandas if that is there.
        values = {
            name: [column[index].as_py() for index in map(operator.index, indices)]
            for name, column in zip(self._rows.column_names, self._rows.columns, strict=True)
        }
        for name in self._blob_columns:
            values[name] = self.table.fetch_blobs(name, values["_rowid"]).to_pylist()
        rows = zip(*(values[name] for name in self.columns), strict=True)
        samples = [dict(zip(self.columns, row, strict=True)) for row in rows]
        return list(map(self.transform, samples)) if self.transform else samples
