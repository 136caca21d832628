"""A directory on a simulated disk. Commands that run on it ask, through tests/shim, before each
change. So the disk can fail any of them, kill the command there, and tell what has been synced."""

import errno
import os
import socket
import stat
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from support.harness import BUILD

GO_ON, WRITE_HALF = 0, 255
BLOCK = 4096
BOOT = Path("/proc/sys/kernel/random/boot_id").read_bytes()


@dataclass
class Fault:
    """What befalls a command at the call with this number, from 0.

    "kill" is SIGKILL. "EIO" fails that call alone. "ENOSPC" cuts it short or fails it, and fails
    all later ones that need room.
    """

    name: str
    at: int

    def answer(self, number, kind):
        if self.name == "EIO" and number == self.at:
            return errno.EIO
        if self.name != "ENOSPC" or number < self.at or kind in ("unlink", "truncate", "send"):
            return GO_ON
        return WRITE_HALF if number == self.at and kind == "write" else errno.ENOSPC


class Node:
    """A file or directory, and what was last synced of it: bytes, or a Node for each name."""

    def __init__(self, path):
        self.fd = os.open(path, os.O_RDONLY)  # keeps its inode's number from being used again
        self.is_directory = stat.S_ISDIR(os.fstat(self.fd).st_mode)
        self.synced = {} if self.is_directory else b""


class Disk:
    """All that lies in `root` at the start counts as synced."""

    def __init__(self, rowfs, root):
        self.rowfs, self.root = rowfs, root
        self.nodes = {}
        self.hook = lambda kind, path: None  # the call waits for it
        self.ignores_sync = lambda path: False
        for path in [root, *root.rglob("*")]:
            self.sync(path)

    def __enter__(self):
        return self

    def __exit__(self, *details):
        for node in self.nodes.values():
            os.close(node.fd)

    def node(self, path):
        inode = os.stat(path).st_ino
        if inode not in self.nodes:
            self.nodes[inode] = Node(path)
        return self.nodes[inode]

    def current(self, node):
        if not node.is_directory:
            return os.pread(node.fd, os.fstat(node.fd).st_size, 0)
        entries = {}
        for path in Path(f"/proc/self/fd/{node.fd}").iterdir():
            with suppress(FileNotFoundError):  # another thread of the command was quicker
                entries[path.name] = self.node(path)
        return entries

    def sync(self, path):
        node = self.node(path)
        node.synced = self.current(node)

    def answer(self, kind, path, fault, process):
        number = len(self.calls)
        self.calls.append((kind, path))
        self.hook(kind, path)
        if fault and fault.name == "kill" and number >= fault.at:
            process.kill()
            process.wait()
            return errno.EIO
        answer = fault.answer(number, kind) if fault else GO_ON
        if kind == "sync" and answer == GO_ON and not self.ignores_sync(path):
            self.sync(path)
        return answer

    def serve(self, listener, fault, process):
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                return
            with connection, suppress(ConnectionError):
                if question := connection.recv(16384):
                    kind, path = os.fsdecode(question).split("\0")
                    connection.send(bytes([self.answer(kind, Path(path), fault, process)]))

    @contextmanager
    def start(self, arguments, fault=None):
        """Gives the running command. `calls` lists the kind and path of each that it has made."""
        self.calls = []
        with (
            tempfile.TemporaryDirectory() as short,
            socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener,
        ):
            listener.bind(f"{short}/socket")
            listener.listen(64)
            env = self.rowfs.env | {
                "LD_PRELOAD": f"{self.rowfs.sanitizer_library} {BUILD / 'shim.so'}",
                "SHIM_SOCKET": listener.getsockname(),
                "SHIM_ROOT": str(self.root),
                "ROWFS_CACHE_DIR": str(self.root / "cache"),
            }
            command = [self.rowfs.binary, *map(str, arguments)]
            pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
            with subprocess.Popen(command, env=env, cwd=self.root, text=True, **pipes) as process:
                server = threading.Thread(target=self.serve, args=[listener, fault, process])
                server.start()
                try:
                    yield process
                finally:
                    process.kill()
                    listener.shutdown(socket.SHUT_RDWR)
                    server.join()

    def run(self, arguments, fault=None):
        """The command's exit status and messages."""
        with self.start(arguments, fault) as process:
            messages = process.communicate(timeout=100)[1]
            return process.returncode, messages

    def copy(self, target, survives=None):
        """Copies the directory as it is, or as a power loss would leave it. Then `survives` says
        of each "name", "length" and "block" whether a change since its sync was stored."""
        self.copy_node(self.node(self.root), target, survives)
        return target

    def copy_node(self, node, target, survives):
        new = self.current(node)
        if not node.is_directory:
            content = mix(node.synced, new, survives) if survives else new
            target.write_bytes(content)
            return
        target.mkdir()
        for name in sorted(new | node.synced):
            if child := (new if not survives or survives("name") else node.synced).get(name):
                self.copy_node(child, target / name, survives)


def mix(old, new, survives):
    length = len(new if survives("length") else old)
    blocks = [
        (new if survives("block") and at < len(new) else old)[at : at + BLOCK].ljust(BLOCK, b"\0")
        for at in range(0, length, BLOCK)
    ]
    return b"".join(blocks)[:length].replace(BOOT, BOOT[::-1])  # the machine has started again
