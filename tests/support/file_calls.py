"""file_calls.py SEED COUNT LOCAL MOUNTED FIELD...

Makes the same seeded system calls on two trees, and fails at the first that they answer
differently. Each FIELD of stat must agree too. It is a process of its own because a page fault
holds the interpreter, which a test's server needs.
"""

import ctypes
import mmap
import os
import random
import stat
import sys
import tempfile
from types import SimpleNamespace

PAGE = mmap.PAGESIZE
MAX_OPEN = 12
ADVICE = ["DONTNEED", "DONTNEED", "RANDOM", "SEQUENTIAL", "WILLNEED", "NORMAL"]


class Dirent(ctypes.Structure):
    _fields_ = (
        ("inode", ctypes.c_uint64),
        ("offset", ctypes.c_int64),
        ("length", ctypes.c_ushort),
        ("type", ctypes.c_ubyte),
        ("name", ctypes.c_char * 256),
    )


libc = ctypes.CDLL(None, use_errno=True)
libc.opendir.restype = ctypes.POINTER(ctypes.c_char)
libc.readdir64.restype = ctypes.POINTER(Dirent)
libc.telldir.restype = ctypes.c_long


def read_entry(stream):
    """Its name, type and inode, or None at the end."""
    ctypes.set_errno(0)
    entry = libc.readdir64(stream)
    assert ctypes.get_errno() == 0
    return (entry[0].name, entry[0].type, entry[0].inode) if entry else None


def read_all(stream):
    """Each entry, with the position before it."""
    found = []
    while True:
        position = libc.telldir(stream)
        found.append((position, read_entry(stream)))
        if not found[-1][1]:
            return found


def agree(call, pair, *details):
    def outcome(subject):
        try:
            return call(subject)
        except OSError as error:
            return os.strerror(error.errno)

    local, mounted = map(outcome, pair)
    assert local == mounted, (pair, details, repr(local)[:99], repr(mounted)[:99])


class Calls:
    def __init__(self, seed, roots, fields):
        self.rng = random.Random(seed)
        self.roots = roots
        self.fields = fields
        top = roots[0]
        found = [
            os.path.join(parent, name)
            for parent, directories, files in os.walk(top)
            for name in directories + files
        ]
        self.names = sorted(os.path.relpath(path, top) for path in found)
        self.kinds = {name: os.lstat(os.path.join(top, name)) for name in self.names}
        self.files = [name for name in self.names if stat.S_ISREG(self.kinds[name].st_mode)]
        self.directories = [b".", *(n for n in self.names if stat.S_ISDIR(self.kinds[n].st_mode))]
        self.others = sorted({*self.names} - {*self.files})
        self.weights = [1 + self.kinds[name].st_size for name in self.files]
        self.opened = []

    def paths(self, name):
        return [os.path.join(root, name) for root in self.roots]

    def file(self):
        """An open one, as a rule; large ones are the likelier."""
        if not self.opened or self.rng.random() < 0.1:
            [name] = self.rng.choices(self.files, self.rng.choice([self.weights, None]))
            fds = [os.open(path, os.O_RDONLY) for path in self.paths(name)]
            self.opened.append(SimpleNamespace(name=name, fds=fds, size=self.kinds[name].st_size))
        if len(self.opened) > MAX_OPEN:
            for fd in self.opened.pop(0).fds:
                os.close(fd)
        return self.rng.choice(self.opened)

    def offset(self, file):
        """Anywhere, but most often beside a page's edge or the file's."""
        anywhere = self.rng.randint(0, file.size)
        edge = self.rng.choice([0, file.size, anywhere - anywhere % PAGE, anywhere])
        return max(0, edge + self.rng.choice([0, 0, -1, 1, -PAGE, PAGE]))

    def length(self):
        return self.rng.randint(0, 2 ** self.rng.randint(0, 21))

    def call_read(self):
        file, length = self.file(), self.length()
        for _ in range(self.rng.randint(1, 4)):
            agree(lambda fd: os.read(fd, length), file.fds, file, length)

    def call_lseek(self):
        file = self.file()
        whence = self.rng.choice([os.SEEK_SET, os.SEEK_CUR, os.SEEK_END, os.SEEK_DATA])
        offset = self.offset(file) - (file.size if whence in (os.SEEK_CUR, os.SEEK_END) else 0)
        agree(lambda fd: os.lseek(fd, offset, whence), file.fds, file, offset, whence)

    def call_pread(self):
        file = self.file()
        offset, length = self.offset(file), self.length()
        agree(lambda fd: os.pread(fd, length, offset), file.fds, file, offset, length)

    def call_fadvise(self):
        advice = getattr(os, f"POSIX_FADV_{self.rng.choice(ADVICE)}")
        os.posix_fadvise(self.file().fds[1], 0, 0, advice)

    def call_mmap(self):
        file = self.file()
        offset = self.offset(file) // PAGE * PAGE
        length = min(self.length(), file.size - offset)
        access = self.rng.choice([mmap.ACCESS_READ, mmap.ACCESS_COPY])

        def mapped(fd):
            with mmap.mmap(fd, length, offset=offset, access=access) as memory:
                found = memory[-1], memory[:]
                if access == mmap.ACCESS_COPY:
                    memory[0] ^= 1  # which no other reader may see
                return found

        if length > 0:
            agree(mapped, file.fds, file, offset, length, access)

    def call_sendfile(self):
        file = self.file()
        offset, length = self.offset(file), self.length()

        def sent(fd):
            with tempfile.TemporaryFile() as out:
                count = os.sendfile(out.fileno(), fd, offset, length)
                return count, os.pread(out.fileno(), length, 0)

        agree(sent, file.fds, file, offset, length)

    def call_direct(self):
        """Not every local disk has O_DIRECT, so there it is a plain read."""
        file = self.file()
        offset, length = self.offset(file) // PAGE * PAGE, self.length() // PAGE * PAGE + PAGE

        def read(fd):
            with mmap.mmap(-1, length) as aligned:
                return aligned[: os.preadv(fd, [aligned], offset)]

        with open(os.open(self.paths(file.name)[1], os.O_RDONLY | os.O_DIRECT), "rb") as direct:
            agree(read, [file.fds[0], direct.fileno()], file, offset, length)

    def call_stat(self):
        ending = self.rng.choice([b"", b"", b"", b"/", b"/..", b"/none", b"~", b"/" + b"n" * 256])
        name = self.rng.choice(self.rng.choice([self.files, self.others])) + ending
        follow = self.rng.random() < 0.5

        def described(path):
            found = os.stat(path, follow_symlinks=follow)
            fields = [] if stat.S_ISDIR(found.st_mode) else ["st_size", *self.fields]
            return stat.S_IFMT(found.st_mode), [getattr(found, field) for field in fields]

        def opened(path):
            fd = os.open(path, os.O_RDONLY | (0 if follow else os.O_NOFOLLOW))
            try:
                return os.read(fd, 9)
            finally:
                os.close(fd)

        for call in [described, opened, os.readlink]:
            agree(call, self.paths(name), call.__name__, follow)

    def call_readdir(self):
        """Order is each filesystem's own, so seeks are held to the mount's first answer."""
        name = self.rng.choice(self.directories)
        local, mounted = streams = [libc.opendir(path) for path in self.paths(name)]
        listing = read_all(mounted)
        entries = [entry for _, entry in listing[:-1]]
        expected = [entry[0] for _, entry in read_all(local)[:-1]]
        assert sorted(entry[0] for entry in entries) == sorted(expected), name

        for child, kind, inode in self.rng.sample(entries, 2):
            if (name, child) != (b".", b".."):
                found = os.lstat(os.path.join(self.roots[1], name, child))
                assert (kind, inode) == (found.st_mode >> 12, found.st_ino), (name, child)
        for _ in range(3):
            if self.rng.random() < 0.5:
                os.posix_fadvise(libc.dirfd(mounted), 0, 0, os.POSIX_FADV_DONTNEED)
            at = self.rng.choice([0, self.rng.randrange(len(listing))])
            libc.seekdir(mounted, ctypes.c_long(listing[at][0]))
            for _, entry in listing[at : at + self.rng.randint(1, 300)]:
                assert read_entry(mounted) == entry, (name, at)
        for stream in streams:
            libc.closedir(stream)


def main(seed, count, local, mounted, *fields):
    calls = Calls(seed, [os.fsencode(local), os.fsencode(mounted)], fields)
    kinds = [getattr(calls, name) for name in dir(calls) if name.startswith("call_")]
    for _ in range(int(count)):
        calls.rng.choice(kinds)()


if __name__ == "__main__":
    main(*sys.argv[1:])
