"""Lets pypaimon reach a table just as rowfs does."""

import re
from typing import Any

from pyarrow.fs import S3FileSystem
from pypaimon.common.options import Options
from pypaimon.filesystem.local_file_io import LocalFileIO
from pypaimon.filesystem.pyarrow_file_io import PyArrowFileIO

from .. import S3, buckets


class _BucketIO(PyArrowFileIO):  # type: ignore[misc]
    """pypaimon's own options cannot ask for anonymous access, and it ends a key at ? or #."""

    def __init__(self, s3: S3) -> None:
        self._s3 = s3
        super().__init__("s3://", Options({}))

    def _initialize_s3_fs(self) -> S3FileSystem:
        return buckets.arrow_filesystem(self._s3)

    def to_filesystem_path(self, path: str) -> str:
        return re.sub(r"^\w+://", "", path)


def file_io(s3: S3 | None) -> Any:
    return _BucketIO(s3) if s3 else LocalFileIO()
