"""Runs rowfs on a pseudo-terminal."""

import contextlib
import os
import pty
import subprocess
import termios


def run_on_terminal(rowfs, *arguments, typed=b"", columns=80, watch=None):
    """The exit status, and all that was shown. `watch` is called with that as it grows."""
    master, slave = pty.openpty()
    termios.tcsetwinsize(slave, (24, columns))
    modes = termios.tcgetattr(slave)
    modes[1] &= ~termios.OPOST
    modes[3] &= ~termios.ECHO
    termios.tcsetattr(slave, termios.TCSANOW, modes)

    command = [rowfs.binary, *map(str, arguments)]
    streams = {"stdin": slave, "stdout": slave, "stderr": slave}
    shown = b""
    with (
        subprocess.Popen(command, env=rowfs.env, cwd=rowfs.directory, **streams) as process,
        open(master, "r+b", buffering=0) as screen,
        contextlib.suppress(OSError),  # EIO is how a terminal ends
    ):
        os.close(slave)
        screen.write(typed)
        while part := screen.read(65536):
            shown += part
            if watch:
                watch(shown)
    return process.returncode, shown
