"""The blobs of rowfs catalogs: in batches, as files, or through a mount. See docs/python.md."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .catalog import Catalog, open
    from .files import BlobFile
    from .mounting import mount
    from .streams import blob
    from .table import Table

__all__ = ["BlobFile", "Catalog", "Table", "blob", "mount", "open"]

# Each loads when it is first used, so that a mount or a connector does not wait for the rest.
_HOMES = {
    "BlobFile": "files",
    "Catalog": "catalog",
    "Table": "table",
    "blob": "streams",
    "mount": "mounting",
    "open": "catalog",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "torch":
            return import_module("rowfs.torch")
        if name not in _HOMES:
            raise AttributeError(f"module 'rowfs' has no attribute '{name}'")
        globals()[name] = getattr(import_module(f"rowfs.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
