"""One blob as a file."""

import ctypes
import errno
import io
from typing import Any, NoReturn

from . import _library

# Short reads that follow one another are served from a buffer, as a call costs microseconds.
_SHORT_READ = 16 << 10
_BUFFER = 128 << 10
_PEEK = 1 << 10


class BlobFile(io.RawIOBase):
    """It keeps giving the same bytes, whatever is committed later."""

    def __init__(self, blobs: _library.Handle, index: int, size: int) -> None:
        self._blobs: _library.Handle | None = blobs
        self._index = index
        self._size = size
        self._position = 0
        self._buffer = b""
        self._buffer_start = -1  # with no buffer, where the last read ended

    def _open_blobs(self) -> _library.Handle:
        if self._blobs is None:
            raise ValueError("I/O operation on closed file")
        return self._blobs

    def close(self) -> None:
        self._blobs = None
        self._buffer = b""
        super().close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a blob's file cannot be pickled; send its table and row id, or its bytes")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def size(self) -> int:
        return self._size

    def tell(self) -> int:
        self._open_blobs()
        return self._position

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._open_blobs()
        if whence not in (io.SEEK_SET, io.SEEK_CUR, io.SEEK_END):
            raise ValueError(f"whence is 0, 1 or 2, not {whence}")
        position = offset.__index__() + (0, self._position, self._size)[whence]
        if position < 0:  # as on disk: zipfile counts on this error
            raise OSError(errno.EINVAL, f"cannot seek to {position}, before the start")
        self._position = position
        return position

    def read_range(self, offset: int, length: int) -> bytes:
        """Leaves the position alone. A range past the end raises ValueError."""
        if not 0 <= offset <= offset + length <= self._size:
            raise ValueError(
                f"offset {offset} and length {length} do not lie within its {self._size} bytes"
            )
        data = _library.new_bytes(None, length)
        _library.blobs_read(self._open_blobs(), self._index, offset, length, data)
        return data

    def read(self, size: int | None = -1) -> bytes:
        start = self._position - self._buffer_start
        if size is not None and 0 <= start < start + size <= len(self._buffer):
            self._position += size
            return self._buffer[start : start + size]

        position = min(self._position, self._size)
        rest = self._size - position
        size = rest if size is None or size < 0 else min(size, rest)
        if 0 < size < _SHORT_READ and 0 <= start <= len(self._buffer):
            self._buffer = self.read_range(position, min(_BUFFER, rest))
            self._buffer_start = position
            data = self._buffer[:size]
        else:
            data = self.read_range(position, size)
            self._buffer, self._buffer_start = b"", position + size
        self._position += size
        return data

    def peek(self, size: int = 0) -> bytes:
        """Some bytes from the position, which stays. Without this, lines are read byte by byte."""
        data = self.read(_PEEK)
        self._position -= len(data)
        return data

    def readall(self) -> bytes:
        return self.read()

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        size = max(min(len(view), self._size - self._position), 0)
        if size < _SHORT_READ:
            view[:size] = self.read(size)
            return size
        out = ctypes.addressof(ctypes.c_char.from_buffer(view))
        _library.blobs_read(self._open_blobs(), self._index, self._position, size, out)
        self._position += size
        return size

    async def aread(self) -> bytes:
        """From the position to the end, without blocking the event loop."""
        import asyncio  # it is loaded by now, and slow to load for others

        return await asyncio.to_thread(self.read)
