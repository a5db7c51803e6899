"""Files that appear whole or not at all."""

import contextlib
import errno
import os
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

from hmmgene.errors import InputError
from hmmgene.io.pipes import FilePath as FilePath

# Marks the staging folders of one piece of work, so that what a kill left behind can be told from
# the folders of a command that still runs.
STAGE_MARK: ContextVar[str] = ContextVar("stage_mark", default="")

_DRAFT = ".part"
_STREAMS = re.compile(r"/dev/(stdout$|stderr$|fd/)|/proc/[^/]+/fd/")


@contextlib.contextmanager
def staged_folder(folder: FilePath, inputs: Collection[FilePath] = ()) -> Iterator[Path]:
    """A hidden folder whose files all move into `folder` if the block ends without an error.

    JSON files move last, so that a summary vouches for its neighbours. None of `inputs` is ever
    replaced. An OSError becomes an InputError about the folder.
    """
    target = Path(folder)
    try:
        target.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(
            prefix=f".hmmgene-{STAGE_MARK.get()}", dir=target
        ) as stage:
            yield Path(stage)
            finals = {path: target / final_name(path) for path in sorted(Path(stage).iterdir())}
            check_replaceable(finals.values(), inputs)
            for path in sorted(finals, key=lambda path: finals[path].suffix == ".json"):
                path.replace(finals[path])
    except OSError as error:
        if error.filename in {str(source) for source in inputs} - {str(target)}:
            raise InputError(error.filename, str(error.strerror).lower()) from None
        cause = os.strerror(errno.ENOTDIR) if error.errno == errno.EEXIST else error.strerror
        raise InputError(target, f"cannot write here: {str(cause or error).lower()}") from None


def draft(stage: Path, name: str) -> Path:
    """Where to write `name`, such that no search mistakes what a kill leaves for a result."""
    return stage / f"{name}{_DRAFT}"


def final_name(path: Path) -> str:
    return path.name.removesuffix(_DRAFT)


def check_replaceable(outputs: Iterable[Path], inputs: Iterable[FilePath]) -> None:
    """Refuse an output that is a folder or, under any name, one of the inputs."""
    existing = list(filter(os.path.exists, outputs))
    sources = {_identity(source) for source in inputs if existing and os.path.exists(source)}
    for path in existing:
        if os.path.isdir(path):
            raise InputError(path, "is a folder, so no file can be written under this name")
        if _identity(path) in sources:
            raise InputError(path, "is an input, which an output may not replace")


def _identity(path: FilePath) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_dev, status.st_ino


@contextlib.contextmanager
def atomic_open(
    path: FilePath, mode: str = "w", inputs: Collection[FilePath] = ()
) -> Iterator[IO[Any]]:
    """One file, as UTF-8 text or with mode "wb". A pipe or a device is written directly."""
    target = Path(path)
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": "\n"}
    with contextlib.ExitStack() as stack:
        if _STREAMS.match(os.path.abspath(target)) or target.is_char_device() or target.is_fifo():
            mode = mode.replace("w", "a")  # the shell may have opened a file with >>
        else:
            check_replaceable([target], inputs)
            target = target.resolve() if target.is_symlink() else target
            target = draft(stack.enter_context(staged_folder(target.parent, inputs)), target.name)
        yield stack.enter_context(open(target, mode, **text))
