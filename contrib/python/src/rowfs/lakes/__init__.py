"""Connectors, which tell the rowfs command what a Lance, Paimon or Hudi table holds.

A connector is a module of this package with a subclass of `Table` that is called `Connector`. The
command starts it once for a job, compares the table's fragments with those that it has indexed, and
asks for the rows of the new and changed ones. A connector only reads metadata. It opens no file
that a value merely refers to: the command pins those, under its rules of trust.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # serve.py has to come before pyarrow is loaded
    import pyarrow as pa

# Columns of a fragment's rows that are for rowfs itself, and do not become columns of its table.

#: The id that the table's own library gives the row. A new row takes it in rowfs too, where it is
#: free. Without IDENTITY, the row must keep it for life.
ROW_ID = "_rowid"

#: An integer, text or bytes that identify the row in any fragment; it goes before ROW_ID.
#: A row with neither gets a new id whenever its fragment's fingerprint changes.
IDENTITY = "_rowfs_identity"

#: The number of the row in `Rows.parquet` that holds blobs of this one, or null. The numbers rise.
PARQUET_ROW = "_rowfs_parquet_row"


class Refusal(Exception):
    """The table cannot be indexed rightly. The command puts the table's URI before the message."""


@dataclass(frozen=True)
class S3:
    """How rowfs itself reaches the table's bucket. Without a `key_id`, access is anonymous."""

    region: str
    virtual_hosted: bool
    endpoint: str | None = None
    key_id: str | None = None
    secret: str | None = field(default=None, repr=False)
    token: str | None = field(default=None, repr=False)


@dataclass(frozen=True)
class Request:
    uri: str  #: an absolute path or an s3:// URI, not escaped, with no final slash
    as_of: str | None = None  #: a version or tag; None means the newest
    s3: S3 | None = None  #: None unless the table lies in a bucket


@dataclass(frozen=True)
class ParquetBlobs:
    """A file in which rowfs's own Parquet reader finds where values lie.

    `columns` maps a blob column of the rows to one of the file, both named as rowfs names them,
    such as {"clip.video": "clip.video.data"}. A row with a PARQUET_ROW gets that row's blobs, but
    for those that it has itself. In lists and maps this goes by element. The file must have them.
    """

    uri: str
    columns: Mapping[str, str]


@dataclass(frozen=True)
class Fragment:
    """Rows that change together, such as a split or file group. Subclass it to carry more."""

    name: str  #: unique, and the same from version to version; `_source` shows it
    fingerprint: str  #: any text that changes when the rows, their columns or their locations do
    size: int  #: about how many bytes it stands for, to show progress


@dataclass(frozen=True)
class Rows:
    """A fragment's rows. Blobs are binary values, which are copied, or from `arrays.blobs`."""

    schema: pa.Schema
    batches: Iterable[pa.RecordBatch]  #: each is held in memory, so keep them to some megabytes
    parquet: ParquetBlobs | None = None


class Table(ABC):
    """One version of a table. The constructor opens it, and sets the first three attributes."""

    #: As its users would write it for --as-of.
    version: str

    #: In the table's own order. An empty table may have none.
    fragments: Sequence[Fragment]

    #: Whether rows are known again after any change. If not, the command suggests --key.
    has_lasting_ids: bool

    #: Files or directories outside the table that `read` will open because the table names them.
    #: The command reads nothing if its rules of trust forbid one.
    external_uris: Sequence[str] = ()

    #: How many fragments may be read at once, each on its own thread.
    threads = 8

    def __init__(self, request: Request) -> None:
        self.request = request
        #: Append what the user should know, at any time. Each note is shown once.
        self.notes: list[str] = []

    @abstractmethod
    def read(self, fragment: Fragment) -> Rows:
        """The rows of one of `fragments`, in an order that is the same each time."""

    def close(self) -> None:  # noqa: B027
        """Ends what would outlive the process. Reads may still be under way."""
