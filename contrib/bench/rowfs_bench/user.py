"""Lets root measure as an ordinary user, in a mount namespace that ends with the process."""

import ctypes
import multiprocessing
import os
import pwd
import stat
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from .places import BUILD, ROOT, TOOLS

CLONE_NEWNS = 0x20000


def bind(descriptor: int, target: Path) -> None:
    source = f"/proc/{os.getpid()}/fd/{descriptor}"
    subprocess.run(["mount", "--no-canonicalize", "--bind", source, target], check=True)


def expose(directories: Iterable[Path]) -> None:
    """Where a directory lies below a closed one, such as /root, covers that with an empty one and
    shows the directory alone in it."""
    hidden = {
        directory: (closed, os.open(directory, os.O_PATH))
        for directory in sorted(set(directories))
        if directory.exists()
        for closed in directory.parents
        if not closed.stat().st_mode & stat.S_IXOTH
    }
    for closed in {closed for closed, _ in hidden.values()}:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", closed], check=True)
    for directory, (_, descriptor) in hidden.items():
        directory.mkdir(parents=True, exist_ok=True)
        bind(descriptor, directory)


def give_fuse_its_usual_mode(scratch: Path) -> None:
    """Debian's udev makes /dev/fuse 0666, but a container may have no udev."""
    devices = scratch / "devices"
    devices.mkdir(exist_ok=True)
    subprocess.run(["mount", "-t", "tmpfs", "tmpfs", devices], check=True)
    os.mknod(devices / "fuse", stat.S_IFCHR, os.stat("/dev/fuse").st_rdev)
    os.chmod(devices / "fuse", 0o666)
    subprocess.run(["mount", "--bind", devices / "fuse", "/dev/fuse"], check=True)


def become_nobody(data: Path, scratch: Path) -> None:
    if ctypes.CDLL(None, use_errno=True).unshare(CLONE_NEWNS) != 0:
        raise OSError(ctypes.get_errno(), "cannot make a mount namespace")
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    expose([ROOT, BUILD, TOOLS, Path(sys.base_prefix), data, scratch])
    give_fuse_its_usual_mode(scratch)

    nobody = pwd.getpwnam("nobody")
    os.chown(scratch, nobody.pw_uid, nobody.pw_gid)
    os.setgroups([])
    os.setgid(nobody.pw_gid)
    os.setuid(nobody.pw_uid)


def as_ordinary_user[Result](data: Path, scratch: Path, call: Callable[[], Result]) -> Result:
    """`call` may read `data` and write in `scratch`. It and its result must be picklable."""
    if os.geteuid() != 0:
        return call()
    fork = multiprocessing.get_context("fork")
    with ProcessPoolExecutor(1, fork, become_nobody, (data, scratch)) as process:
        return process.submit(call).result()
