"""Files that appear whole or not at all."""

import contextlib
import errno
import os
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from hmmgene.errors import InputError

FilePath = str | os.PathLike[str]

_STREAMS = re.compile(r"/dev/(stdout$|stderr$|fd/)|/proc/[^/]+/fd/")


@contextlib.contextmanager
def staged_folder(folder: FilePath, inputs: Iterable[FilePath] = ()) -> Iterator[Path]:
    """A hidden folder whose files all move into `folder` if the block ends without an error.

    JSON files move last, so that a summary vouches for its neighbours. None of `inputs` is ever
    replaced. An OSError becomes an InputError about the folder.
    """
    target = Path(folder)
    try:
        target.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".hmmgene-", dir=target) as stage:
            yield Path(stage)
            names = sorted(os.listdir(stage), key=lambda name: (name.endswith(".json"), name))
            check_replaceable([target / name for name in names], inputs)
            for name in names:
                os.replace(Path(stage, name), target / name)
    except OSError as error:
        cause = os.strerror(errno.ENOTDIR) if error.errno == errno.EEXIST else error.strerror
        raise InputError(target, f"cannot write here: {str(cause or error).lower()}") from None


def check_replaceable(outputs: Iterable[Path], inputs: Iterable[FilePath]) -> None:
    """Refuse an output that is a folder or, under any name, one of the inputs."""
    sources = [source for source in inputs if os.path.exists(source)]
    for path in filter(os.path.exists, outputs):
        if path.is_dir():
            raise InputError(path, "is a folder, so no file can be written under this name")
        if any(path.samefile(source) for source in sources):
            raise InputError(path, "is an input, which an output may not replace")


@contextlib.contextmanager
def atomic_open(
    path: FilePath, mode: str = "w", inputs: Iterable[FilePath] = ()
) -> Iterator[IO[Any]]:
    """One file, as UTF-8 text or with mode "wb". A pipe or a device is written directly."""
    target = Path(path)
    text: dict[str, Any] = {} if "b" in mode else {"encoding": "utf-8", "newline": "\n"}
    with contextlib.ExitStack() as stack:
        if _STREAMS.match(os.path.abspath(target)) or target.is_char_device() or target.is_fifo():
            mode = mode.replace("w", "a")  # the shell may have opened a file with >>
        else:
            sources = list(inputs)
            check_replaceable([target], sources)
            target = target.resolve() if target.is_symlink() else target
            target = stack.enter_context(staged_folder(target.parent, sources)) / target.name
        yield stack.enter_context(open(target, mode, **text))
