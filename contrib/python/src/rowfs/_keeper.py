"""A process that keeps one user's share of a mount, until its standard input says more or ends.

Being apart from the user, it cleans up even after SIGKILL. The keepers of one mount point take
turns by one lock, and each holds a shared lock on a second file, so the last knows that it is.
"""

import fcntl
import io
import json
import os
import select
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO


@contextmanager
def turn(job: dict[str, Any]) -> Iterator[None]:
    with open(job["locks"] + ".turn", "a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def is_alone(users: TextIO) -> bool:
    try:
        fcntl.flock(users, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_live(point: str) -> bool:
    try:
        os.statvfs(point)  # unlike stat, this always reaches the daemon
    except OSError:
        return False
    return os.path.ismount(point)


def run(*command: str, ends_with_user: bool = False) -> tuple[int, str]:
    nothing = subprocess.DEVNULL
    try:
        process = subprocess.Popen(command, stdin=nothing, stdout=nothing, stderr=subprocess.PIPE)
    except OSError as error:
        return 1, str(error)
    while True:
        with suppress(subprocess.TimeoutExpired):
            said = process.communicate(timeout=0.1)[1]
            return process.returncode, said.decode(errors="replace")
        if ends_with_user and select.select([sys.stdin], [], [], 0)[0]:
            process.terminate()


def join(job: dict[str, Any], users: TextIO) -> tuple[int, str]:
    point = job["point"]
    users.seek(0)
    has_others = not is_alone(users)
    if has_others and users.read() != job["identity"]:
        return 1, f"{point}: is in use for another mount"
    fcntl.flock(users, fcntl.LOCK_SH)
    if (has_others or job["is_temporary"]) and is_live(point):
        return 0, ""
    users.truncate(0)
    users.write(job["identity"])
    users.flush()
    return run("rowfs", "mount", *job["arguments"], point, ends_with_user=True)


def leave(job: dict[str, Any], users: TextIO, has_joined: bool) -> None:
    point = job["point"]
    if is_alone(users):
        if has_joined and run("rowfs", "unmount", point)[0] != 0:
            # Files are open, so it ends when they close.
            run(shutil.which("fusermount3") or "fusermount", "-uz", "--", point)
        if job["is_temporary"]:
            with suppress(OSError):
                os.rmdir(point)
    fcntl.flock(users, fcntl.LOCK_UN)


def main() -> None:
    orders = io.FileIO(0, closefd=False)  # a buffer would hide the next order from select()
    job = json.loads(orders.readline())
    with open(job["locks"] + ".users", "a+") as users:
        with turn(job):
            status, said = join(job, users)
            if status != 0:
                leave(job, users, has_joined=False)
        with suppress(BrokenPipeError):
            os.write(1, json.dumps({"status": status, "said": said}).encode() + b"\n")
        if status == 0:
            orders.readline()
            with turn(job):
                leave(job, users, has_joined=True)


if __name__ == "__main__":
    main()
