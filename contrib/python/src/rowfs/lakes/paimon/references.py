"""Takes Paimon's serialized references apart, a column at a time.

Each is a version byte and, but for the first kind of descriptor, a magic number; then text after
its 32-bit size; then some integers. All numbers are little-endian.
"""

import pyarrow as pa
import pyarrow.compute as pc

from .. import Refusal, arrays

_DESCRIPTOR_1 = b"\1"
_DESCRIPTOR_2 = b"\2" + b"BLOBDESC"[::-1]
_VIDEO_FRAME = b"\1" + b"VIDEOFRM"[::-1]
_VIEW = b"\1" + b"BLOBVIEW"[::-1]


def descriptors(values: pa.Array) -> pa.Array:
    """The blobs that descriptors of either version stand for."""
    is_new = pc.starts_with(values, _DESCRIPTOR_2)
    new, old = _after(_DESCRIPTOR_2, values), _after(_DESCRIPTOR_1, values)
    bodies = pc.if_else(is_new, new, old)
    return _blobs(*_unpack("blob descriptor", values, bodies, pa.int64(), pa.int64()))


def video_frames(values: pa.Array) -> pa.Array:
    """For each frame, the whole video as a blob, and the frame's number in it."""
    bodies = _after(_VIDEO_FRAME, values)
    uri, offset, length, frame, *_ = _unpack("video frame", values, bodies, *[pa.int64()] * 5)
    members = [_blobs(uri, offset, length), frame]
    return pa.StructArray.from_arrays(members, ["video", "frame"], mask=values.is_null())


def views(values: pa.Array) -> list[pa.Array]:
    """The table, field id and row id that each view names."""
    return _unpack("blob view", values, _after(_VIEW, values), pa.int32(), pa.int64())


def _blobs(uri: pa.Array, offset: pa.Array, length: pa.Array) -> pa.Array:
    to_the_end = pc.equal(length, -1)
    length = pc.if_else(to_the_end, None, length)
    return arrays.blobs(uri=arrays.from_hadoop(uri), offset=offset, length=length)


def _after(prefix: bytes, values: pa.Array) -> pa.Array:
    """Null where a value starts otherwise."""
    rest = pc.binary_replace_slice(values, 0, len(prefix), b"")
    return pc.if_else(pc.starts_with(values, prefix), rest, None)


def _integers(values: pa.Array, start: int, kind: pa.DataType) -> pa.Array:
    width = kind.byte_width
    return pc.binary_slice(values, start, start + width).cast(pa.binary(width)).view(kind)


def _unpack(what: str, values: pa.Array, bodies: pa.Array, *kinds: pa.DataType) -> list[pa.Array]:
    """The text and then the integers of `bodies`, which are `values` without their prefix."""
    tail_size = sum(kind.byte_width for kind in kinds)
    text_size = pc.subtract(pc.binary_length(bodies), 4 + tail_size)
    bodies = pc.if_else(pc.greater(text_size, 0), bodies, None)
    fits = pc.equal(_integers(bodies, 0, pa.int32()), text_size)
    if fits.true_count != len(values) - values.null_count:
        raise Refusal(f"a value is no {what}")

    parts = [pc.binary_slice(bodies, 4, -tail_size).cast(pa.string())]
    tail, start = pc.binary_replace_slice(bodies, 0, -tail_size, b""), 0
    for kind in kinds:
        parts.append(_integers(tail, start, kind))
        start += kind.byte_width
    return parts
