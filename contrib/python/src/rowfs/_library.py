"""rowfs.h for ctypes, which releases the GIL during each call."""

import ctypes
import errno
import os
from collections.abc import Callable, Iterable
from ctypes import POINTER, Structure, c_char, c_char_p, c_double, c_int, c_int64, c_size_t
from ctypes import c_void_p as pointer
from pathlib import Path
from typing import Any

_NAME = "librowfs.so.0"
_BUNDLED = Path(__file__).with_name(_NAME)
library = ctypes.CDLL(str(_BUNDLED) if _BUNDLED.exists() else _NAME)

NULL, INTEGER, REAL, TEXT, BYTES = range(5)


class Error(Structure):
    _fields_ = (("code", c_int), ("message", c_char * 2044))

    def exception(self) -> Exception:
        message = self.message.decode(errors="replace")
        if self.code in (errno.EINVAL, errno.ENOTSUP):
            return ValueError(message)
        return OSError(self.code, message)


class Options(Structure):
    _fields_ = (
        ("at", c_char_p),
        ("cache_directory", c_char_p),
        ("cache_size", c_char_p),
        ("allow", POINTER(c_char_p)),
        ("reserved", pointer * 8),
    )


class ShareOptions(Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("table", "to", "type", "ext")),
        ("goes_on", c_int),
        ("reserved", pointer * 8),
    )


class Parameter(Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("integer", c_int64),
        ("real", c_double),
        ("bytes", c_char_p),
        ("size", c_size_t),
    )


class Handle:
    """Frees a pointer of the library's when the last call or object that uses it has gone."""

    __slots__ = ("__weakref__", "_as_parameter_", "_free")

    def __init__(self, address: int, free: Callable[[int], None]) -> None:
        self._as_parameter_ = address
        self._free = free

    def __del__(self) -> None:
        self._free(self._as_parameter_)


def _declare(name: str, result: Any, *arguments: Any) -> Any:
    function = getattr(library, f"rowfs_{name}")
    function.restype = result
    function.argtypes = arguments
    return function


def _fallible(name: str, *arguments: Any) -> Callable[..., None]:
    function = _declare(name, c_int, *arguments, POINTER(Error))

    def call(*values: object) -> None:
        error = Error()
        if function(*values, error):
            raise error.exception()

    return call


def _maker(name: str, free: str, *arguments: Any) -> Callable[..., Handle]:
    function = _declare(name, pointer, *arguments, POINTER(Error))
    release = _declare(free, None, pointer)

    def call(*values: object) -> Handle:
        error = Error()
        if address := function(*values, error):
            return Handle(address, release)
        raise error.exception()

    return call


open_catalog = _maker("open", "close", c_char_p, POINTER(Options))
commit = _fallible("commit", pointer, POINTER(c_int64))
tables = _fallible("tables", pointer, pointer)
columns = _fallible("columns", pointer, c_char_p, pointer)
sql = _fallible("sql", pointer, c_char_p, POINTER(Parameter), c_size_t, pointer)
create_table = _fallible("create_table", pointer, c_char_p, c_char_p, pointer)
append = _fallible("append", pointer, c_char_p, pointer)
find = _maker("find", "blobs_free", pointer, c_char_p, c_char_p, pointer, c_size_t)
find_files = _maker("find_files", "blobs_free", pointer, POINTER(c_char_p), c_size_t)
blobs_size: Callable[[Handle, int], int] = _declare("blobs_size", c_int64, pointer, c_size_t)
blobs_fetch = _fallible("blobs_fetch", pointer, pointer, pointer)
blobs_read = _fallible("blobs_read", pointer, c_size_t, c_int64, c_size_t, pointer)
blobs_share = _fallible("blobs_share", pointer, c_int64, POINTER(ShareOptions), pointer)
plan = _fallible("plan", pointer, c_char_p, c_char_p, c_char_p, pointer, c_size_t)
stat = _fallible("stat", pointer, c_char_p, pointer)
list_directory = _fallible("list", pointer, c_char_p, pointer)

# new_bytes(None, size) is a bytes object for the library to fill, which spares a copy.
new_bytes: Callable[[None, int], bytes] = ctypes.PYFUNCTYPE(
    ctypes.py_object, pointer, ctypes.c_ssize_t
)(("PyBytes_FromStringAndSize", ctypes.pythonapi))

capsule_pointer: Callable[[object, bytes], int] = ctypes.PYFUNCTYPE(
    pointer, ctypes.py_object, c_char_p
)(("PyCapsule_GetPointer", ctypes.pythonapi))


def encode(text: "str | os.PathLike[str]") -> bytes:
    encoded = os.fspath(text).encode(errors="surrogateescape")
    if 0 in encoded:
        raise ValueError(f"{text!r}: has a NUL character")
    return encoded


def encode_or_none(value: object) -> bytes | None:
    return None if value is None else encode(str(value))


def listed(names: "str | os.PathLike[str] | Iterable[str]") -> list[str]:
    """One name stands for a list of it, not for its letters."""
    return [os.fspath(names)] if isinstance(names, str | os.PathLike) else list(names)


def encode_all(texts: "list[str]") -> "ctypes.Array[c_char_p]":
    """Ended by NULL."""
    return (c_char_p * (len(texts) + 1))(*map(encode, texts))
