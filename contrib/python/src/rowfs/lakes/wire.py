"""The messages between the command and a connector; src/import/lake/wire.h describes them."""

import ctypes
import json
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

PROTOCOL = 1

_SIZES = struct.Struct("=QQ")

Json = dict[str, Any]


def send(channel: socket.socket, head: Json, body: bytes | pa.Buffer = b"") -> None:
    text = json.dumps(head).encode()
    channel.sendall(_SIZES.pack(len(text), len(body)) + text)
    if len(body) > 0:
        channel.sendall(body)


def receive(channel: socket.socket) -> Json:
    size, _ = _SIZES.unpack(channel.recv(_SIZES.size, socket.MSG_WAITALL))
    head: Json = json.loads(channel.recv(size, socket.MSG_WAITALL))
    return head


def wanted_fragments(control: socket.socket) -> Iterator[tuple[int, socket.socket]]:
    """The number of each fragment that the command asks for, and the channel for its rows."""
    while True:
        number, descriptors, _, _ = socket.recv_fds(control, 8, 1)
        if not descriptors:
            return
        channel = socket.socket(fileno=descriptors[0])
        channel.set_inheritable(False)
        yield struct.unpack("=Q", number)[0], channel


# The structures of Arrow's C data interface.


class _Schema(ctypes.Structure):
    pass


class _Array(ctypes.Structure):
    pass


def _common_tail(kind: type[ctypes.Structure]) -> list[tuple[str, Any]]:
    pointer = ctypes.POINTER(kind)
    return [
        ("children", ctypes.POINTER(pointer)),
        ("dictionary", pointer),
        ("release", ctypes.PYFUNCTYPE(None, pointer)),
        ("private_data", ctypes.c_void_p),
    ]


_Schema._fields_ = [
    ("format", ctypes.c_char_p),
    ("name", ctypes.c_char_p),
    ("metadata", ctypes.c_void_p),
    ("flags", ctypes.c_int64),
    ("n_children", ctypes.c_int64),
    *_common_tail(_Schema),
]
_Array._fields_ = [
    *((n, ctypes.c_int64) for n in ("length", "null_count", "offset", "n_buffers", "n_children")),
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    *_common_tail(_Array),
]


@contextmanager
def _exported(value: Any, structure: Any) -> Iterator[Any]:
    value._export_to_c(ctypes.addressof(structure))
    try:
        yield structure
    finally:
        structure.release(structure)


def _metadata(address: int) -> bytes:
    """A count of pairs, and then each key and value after its size."""
    end = address + 4
    for _ in range(2 * ctypes.c_int32.from_address(address).value):
        end += 4 + ctypes.c_int32.from_address(end).value
    return ctypes.string_at(address, end - address)


def send_schema(channel: socket.socket, schema: pa.Schema, head: Json) -> None:
    body = bytearray()

    def describe(node: _Schema) -> Json:
        start = len(body) if node.metadata else None
        if node.metadata:
            body.extend(_metadata(node.metadata))
            body.extend(bytes(-len(body) % 4))
        return {
            "format": node.format.decode(),
            "name": (node.name or b"").decode(),
            "metadata": start,
            "flags": node.flags,
            "children": [describe(node.children[i].contents) for i in range(node.n_children)],
            "dictionary": describe(node.dictionary.contents) if node.dictionary else None,
        }

    with _exported(schema, _Schema()) as root:
        head = head | {"schema": describe(root)}
    send(channel, head, bytes(body))


def send_batch(channel: socket.socket, batch: pa.RecordBatch) -> None:
    """Arrow's own writer packs the buffers, and its reader, which copies none, tells where."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, batch.schema) as writer:
        writer.write_batch(batch)
    body = sink.getvalue()

    def place(address: int | None) -> int | None:
        """Only empty buffers, and the sizes of a view type's, lie outside the body."""
        if address is None:
            return None
        return address - body.address if 0 <= address - body.address <= body.size else 0

    def describe(node: _Array) -> Json:
        return {
            "length": node.length,
            "null_count": node.null_count,
            "buffers": [place(node.buffers[i]) for i in range(node.n_buffers)],
            "children": [describe(node.children[i].contents) for i in range(node.n_children)],
            "dictionary": describe(node.dictionary.contents) if node.dictionary else None,
        }

    with _exported(pa.ipc.open_stream(body).read_next_batch(), _Array()) as root:
        send(channel, {"batch": describe(root)}, body)
