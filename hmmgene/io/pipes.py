"""Inputs that can be read only once, such as `<(zcat mask.bed.gz)`, and inputs that change."""

import contextlib
import os
import shutil
import stat
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path

from hmmgene.errors import InputError

FilePath = str | os.PathLike[str]
Stamp = tuple[int, int, int]


def is_pipe(path: FilePath) -> bool:
    """Standard input, written as -, counts as one."""
    return str(path) == "-" or (os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode))


def display_name(path: FilePath) -> str:
    return "standard input" if str(path) == "-" else str(path)


class PipeCopy:
    """All that a pipe gave, in a temporary file that lasts as long as this object."""

    def __init__(self, pipe: FilePath) -> None:
        try:
            folder = tempfile.TemporaryDirectory(prefix="hmmgene-")
            weakref.finalize(self, folder.cleanup)
            self.path = Path(folder.name, "input")
            with contextlib.ExitStack() as stack:
                is_stdin = str(pipe) == "-"
                stream = sys.stdin.buffer if is_stdin else stack.enter_context(open(pipe, "rb"))
                shutil.copyfileobj(stream, stack.enter_context(open(self.path, "wb")))
        except OSError as error:
            cause = f"cannot be copied to a temporary file: {error}"
            raise InputError(display_name(pipe), cause) from None


_lock = threading.Lock()
_open_blocks: list[object] = []
_copies: dict[str, PipeCopy] = {}


@contextlib.contextmanager
def keeping_pipes() -> Iterator[None]:
    """Within this block every reader of a pipe, on any thread, gets all of its content."""
    _open_blocks.append(object())
    try:
        yield
    finally:
        _open_blocks.pop()
        if not _open_blocks:
            _copies.clear()


def rereadable(path: FilePath) -> FilePath:
    """The path itself or, for a pipe within `keeping_pipes`, that of its copy."""
    if not (_open_blocks and is_pipe(path)):
        return path
    with _lock:
        if str(path) not in _copies:
            _copies[str(path)] = PipeCopy(path)
        return _copies[str(path)].path


def stamp(file: FilePath | int) -> Stamp | None:
    """What changes when a file is written or replaced. None for anything but a regular file."""
    with contextlib.suppress(OSError):
        status = os.stat(file)
        if stat.S_ISREG(status.st_mode):
            return status.st_ino, status.st_size, status.st_mtime_ns
    return None


def require_unchanged(file: FilePath | int, before: Stamp | None, name: FilePath) -> None:
    """Results from two versions of one input would be a silent mixture."""
    if stamp(file) != before:
        raise InputError(name, "changed while it was being read; run again once it is complete")
