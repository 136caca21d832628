"""Every way to change a tree."""

import errno
import os
from functools import partial

import pytest


def assert_read_only(directory, file):
    """Each gets EROFS. `file` is readable, and `directory` lies in the same mount."""
    new = directory / "new"
    opens = [os.O_WRONLY, os.O_RDWR, os.O_WRONLY | os.O_APPEND, os.O_RDONLY | os.O_TRUNC]
    for change in [
        *(partial(os.open, file, flags) for flags in opens),
        partial(os.open, new, os.O_WRONLY | os.O_CREAT),
        partial(os.truncate, file, 0),
        partial(os.chmod, file, 0o777),
        partial(os.chown, file, os.getuid(), os.getgid()),
        partial(os.utime, file),
        partial(os.unlink, file),
        partial(os.rename, file, new),
        partial(os.link, file, new),
        partial(os.symlink, file, new),
        partial(os.mkfifo, new),
        partial(os.mkdir, new),
        partial(os.rmdir, directory),
    ]:
        with pytest.raises(OSError, match=os.strerror(errno.EROFS)):
            change()
