"""What a command shows on standard error: plain log lines, and progress on a terminal."""

import contextlib
import logging
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any

_PATIENCE = 1.0  # seconds before a progress bar appears


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        # Names come from users' files, and must neither break the line nor steer the terminal.
        text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in record.getMessage())
        return f"hmmgene: {level}{text}"


class _Handler(logging.StreamHandler):  # type: ignore[type-arg]
    def emit(self, record: logging.LogRecord) -> None:
        tqdm = getattr(sys.modules.get("tqdm"), "tqdm", None)  # imported only to show a bar
        with tqdm.external_write_mode(sys.stderr) if tqdm else contextlib.nullcontext():
            super().emit(record)


@contextlib.contextmanager
def logging_to_stderr(quiet: bool = False) -> Iterator[None]:
    log = logging.getLogger("hmmgene")
    handler, level = _Handler(sys.stderr), log.level
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    try:
        yield
    finally:
        log.removeHandler(handler)
        log.setLevel(level)


class Progress:
    """Counts that any thread may add to."""

    def __init__(self, samples: int) -> None:
        self._samples = samples
        self._done = self._bases = 0
        self._lock = threading.Lock()

    def add_bases(self, bases: int) -> None:
        with self._lock:
            self._bases += bases

    def add_sample(self) -> None:
        self._done += 1

    def show_until(self, finished: threading.Event) -> None:
        if finished.wait(_PATIENCE):
            return
        from tqdm import tqdm

        layout = "{n}/{total} samples |{bar}| {desc}, {elapsed}<{remaining}"
        layout = layout if self._samples > 1 else "{desc}, {elapsed}"
        bar: Any = tqdm(total=self._samples, bar_format=layout, leave=False, smoothing=0)
        with bar:
            bar.start_t -= _PATIENCE
            while not finished.is_set():
                bar.n = self._done
                bar.set_description_str(
                    f"{self._bases / 1e6:,.1f} Mb annotated" if self._bases else "working"
                )
                finished.wait(0.2)


@contextlib.contextmanager
def progress_bar(samples: int = 1) -> Iterator[Progress]:
    """Shown only on a terminal, and only if the work takes a while."""
    progress, finished = Progress(samples), threading.Event()
    display = threading.Thread(target=progress.show_until, args=[finished], daemon=True)
    if os.isatty(2) and logging.getLogger("hmmgene").isEnabledFor(logging.INFO):
        display.start()
    try:
        yield progress
    finally:
        finished.set()
        if display.ident:
            display.join()
