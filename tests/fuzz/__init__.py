"""What the replay in the test suite and the search with libFuzzer share."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support.harness import Rowfs

from fuzz.seeds import make_sample, write_seeds

FINDS = Path(__file__).parent / "finds"


@contextmanager
def sandbox():
    """A runner in a directory with the sample catalog. It is in memory: each input is a file."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as directory:
        runner = Rowfs(Path(directory))
        make_sample(runner)
        runner.close()
        yield runner


def first_inputs(target, directory):
    """The seeds, which it writes to `directory`, and the inputs that once found a fault."""
    return write_seeds(target, directory) + sorted(FINDS.glob(f"{target}-*"))


def run_in(runner, *command):
    """The exit status, and all the output, sanitizers' reports included."""
    done = subprocess.run(
        command,
        cwd=runner.directory,
        env=runner.env | {"ASAN_OPTIONS": "", "UBSAN_OPTIONS": "print_stacktrace=1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        check=False,
    )
    return done.returncode, done.stdout.decode(errors="replace")
