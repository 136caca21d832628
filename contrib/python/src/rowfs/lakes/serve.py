"""The programs rowfs-lance, rowfs-paimon and rowfs-hudi, which only the rowfs command starts."""

import os
import socket
import stat
import sys
from typing import NoReturn


class _Hidden:
    """An import finder that makes some packages seem not to be installed."""

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names = names

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in self._names:
            raise ModuleNotFoundError(f"No module named '{name}'", name=name)


def stop_hiding_packages() -> None:
    sys.meta_path[:] = [finder for finder in sys.meta_path if not isinstance(finder, _Hidden)]


def serve(name: str, needless: tuple[str, ...] = ()) -> NoReturn:
    """`needless` are optional packages that pyarrow would load just because they are there, which
    takes longer than all the rest of a refresh."""
    if not stat.S_ISSOCK(os.fstat(0).st_mode):
        sys.exit(f"rowfs-{name} is started by rowfs itself; try: rowfs mount TABLE MOUNTPOINT")
    # Programs that a connector starts must not read from the command, nor keep it waiting.
    control = socket.socket(fileno=os.dup(0))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    sys.meta_path.insert(0, _Hidden(needless))
    from .answers import answer

    answer(name, control)


def lance() -> NoReturn:
    serve("lance", needless=("pandas", "numpy"))


def paimon() -> NoReturn:
    serve("paimon")


def hudi() -> NoReturn:
    serve("hudi", needless=("pandas", "numpy"))
