"""Runs rowfs on a pseudo-terminal."""

import contextlib
import fcntl
import os
import pty
import subprocess
import termios

from support.harness import wait_until

CTRL_C = b"\x03"


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def keys_of(line):
    return line if line.endswith(CTRL_C) else line + b"\n"


def run_on_terminal(rowfs, *arguments, lines=None, columns=80, watch=None):
    """The exit status, and all that was shown. `watch` is called with that as it grows.
    Each of `lines` is typed at a prompt, and then the input ends."""
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (24, columns))
    modes = termios.tcgetattr(slave)
    modes[1] &= ~termios.OPOST
    termios.tcsetattr(slave, termios.TCSANOW, modes)

    command = [rowfs.binary, *map(str, arguments)]
    streams = {"stdin": slave, "stdout": slave, "stderr": slave}
    streams |= {"start_new_session": True, "preexec_fn": take_terminal}
    shown = b""
    with (
        subprocess.Popen(command, env=rowfs.env, cwd=rowfs.directory, **streams) as process,
        open(master, "r+b", buffering=0) as screen,
        contextlib.suppress(OSError),  # EIO is how a terminal ends
    ):
        os.close(slave)
        to_type = [] if lines is None else [*map(keys_of, lines), b"\x04"]
        while part := screen.read(65536):
            shown += part
            if to_type and shown.endswith(b"> "):
                wait_until(lambda: not termios.tcgetattr(master)[3] & termios.ICANON)
                screen.write(to_type.pop(0))
            if watch:
                watch(shown)
    return process.returncode, shown
