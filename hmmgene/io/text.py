"""Opening users' files, however they were compressed, encoded or line-ended."""

import contextlib
import io
import json
import lzma
import os
import sys
import zlib
from collections.abc import Iterator
from typing import Any

from xopen import isal_zlib, xopen, zstd

from hmmgene.errors import InputError
from hmmgene.io.pipes import FilePath as FilePath
from hmmgene.io.pipes import require_unchanged, rereadable, stamp

_BGZIP_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_FAULTS = (OSError, (isal_zlib or zlib).error, lzma.LZMAError, zstd.ZstdError)


@contextlib.contextmanager
def open_binary(path: FilePath, name: FilePath | None = None) -> Iterator[Any]:
    """Decompressed bytes. A fault in reading becomes an InputError about `name` or the path."""
    name, path = name or path, rereadable(path)
    try:
        with contextlib.ExitStack() as stack:
            file = sys.stdin.buffer if str(path) == "-" else stack.enter_context(open(path, "rb"))
            # Without a name to go by, xopen trusts the content and not the suffix.
            nameless = stack.enter_context(open(file.fileno(), "rb", closefd=False))
            if _is_cut_bgzip(nameless):
                raise EOFError
            before = stamp(file.fileno())
            yield stack.enter_context(xopen(nameless, "rb", threads=0))
            require_unchanged(file.fileno(), before, name)
    except EOFError:
        raise InputError(name, "the compressed file is truncated") from None
    except _FAULTS as error:
        cause = getattr(error, "strerror", None) or f"the compressed file is damaged ({error})"
        raise InputError(name, cause[0].lower() + cause[1:]) from None


def _is_cut_bgzip(file: io.BufferedReader) -> bool:
    """bgzip writes whole blocks, so an unfinished file is valid gzip that lacks the end marker."""
    head = file.peek(16)
    if not (file.seekable() and head[:4] == _BGZIP_END[:4] and head[12:14] == b"BC"):
        return False
    end = max(os.fstat(file.fileno()).st_size - len(_BGZIP_END), 0)
    return os.pread(file.fileno(), len(_BGZIP_END), end) != _BGZIP_END


@contextlib.contextmanager
def open_text(path: FilePath, name: FilePath | None = None) -> Iterator[io.TextIOWrapper]:
    """UTF-8 or UTF-16 text, without its byte-order mark and with every line end as \\n."""
    with open_binary(path, name) as handle:
        yield io.TextIOWrapper(handle, json.detect_encoding(handle.peek(4)[:4]), "replace")


def read_lines(path: FilePath) -> Iterator[tuple[int, str]]:
    """Every line, blank ones too, with its number from 1 and without its line end."""
    with open_text(path) as text:
        for number, line in enumerate(text, 1):
            yield number, line.removesuffix("\n")
