"""A mount for the length of a `with` block, shared by all who ask for the same one."""

import hashlib
import json
import os
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

StrPath = str | os.PathLike[str]


def command_environment() -> dict[str, str]:
    """Finds the command and connectors of this installation first, even if it is not activated."""
    paths = [sysconfig.get_path("scripts"), *os.get_exec_path()]
    return os.environ | {"PATH": os.pathsep.join(paths)}


def command_flags(options: dict[str, object]) -> Iterator[str]:
    """Keyword arguments as the command's options; see `mount`."""
    for name, given in options.items():
        flag = "--" + name.rstrip("_").replace("_", "-")
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False:
                yield flag if value is True else f"{flag}={value}"


def _private_directory() -> Path:
    directory = Path(tempfile.gettempdir(), f"rowfs-mounts-{os.geteuid()}")
    directory.mkdir(0o700, exist_ok=True)
    status = directory.lstat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError(f"{directory}: is not this user's alone; remove it, or set TMPDIR")
    return directory


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


@contextmanager
def mount(
    source: StrPath, *more: StrPath, mountpoint: StrPath | None = None, **options: object
) -> Iterator[Path]:
    """Mounts as `rowfs mount` does, and gives the mount point: a temporary one, unless it is named.

    `path="{label}/{_rowid}{ext}"` is `--path`, `from_="files"` is `--from`, a list repeats its
    option, and `no_fill=True` is `--no-fill`. Processes that ask for the same mount share it. It
    goes when the last has left its block or has died.
    """
    names = [os.fspath(each) for each in (source, *more)]
    sources = [name if "://" in name else os.path.abspath(name) for name in names]
    arguments = [*command_flags(dict(sorted(options.items()))), "--", *sources]
    stores = sorted(item for item in os.environ.items() if item[0].startswith(("AWS_", "HF_")))
    home = _private_directory()
    point = (
        Path(os.path.realpath(mountpoint)) if mountpoint else home / _digest([arguments, stores])
    )
    job = {
        "arguments": arguments,
        "identity": _digest(arguments),
        "point": str(point),
        "locks": str(home / f".{_digest(str(point))}"),
        "is_temporary": not mountpoint,
    }
    with subprocess.Popen(
        [sys.executable, "-I", "-S", Path(__file__).with_name("_keeper.py")],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=command_environment(),
        start_new_session=True,  # it must outlive a signal to the job's process group
        bufsize=0,
    ) as keeper:
        orders, answers = keeper.stdin, keeper.stdout
        assert orders
        assert answers
        owner = os.getpid()
        try:
            orders.write(json.dumps(job).encode() + b"\n")
            answer = json.loads(answers.readline() or '{"status": 1, "said": "the keeper died"}')
            if answer["status"] != 0:
                raise (ValueError if answer["status"] == 2 else OSError)(answer["said"].strip())
            sys.stderr.write(answer["said"])
            yield point
        finally:
            # Forked workers have the pipe too, so to close it is not enough.
            if os.getpid() == owner:
                with suppress(BrokenPipeError):
                    orders.write(b"\n")
