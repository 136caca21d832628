"""Presigned URLs for blobs. See docs/sharing.md."""

import operator
from typing import TypedDict

from . import _library, streams
from ._library import encode_or_none


class Sharing(TypedDict, total=False):
    """`to`, `type` and `ext` are as for `rowfs share`."""

    to: str | None
    type: str | None
    ext: str | None
    owner: str  # the table that a view, or a reference to another table's value, belongs to
    strict: bool  # False: a blob that cannot be shared gives None


def share(blobs: _library.Handle, seconds: int, options: Sharing) -> list[str | None]:
    if unknown := options.keys() - Sharing.__optional_keys__:
        raise TypeError(f"there is no option {unknown.pop()!r}")
    if not hasattr(seconds, "__index__") or operator.index(seconds).bit_length() > 63:
        raise ValueError(f"{seconds!r}: a URL lasts a whole number of seconds")
    texts = (encode_or_none(options.get(name)) for name in ("owner", "to", "type", "ext"))
    given = _library.ShareOptions(*texts, not options.get("strict", True))
    return list(streams.receive(_library.blobs_share, blobs, seconds, given)["url"].to_pylist())
