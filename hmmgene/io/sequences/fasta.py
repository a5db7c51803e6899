"""A FASTA parser that works on large blocks, so that its speed does not depend on line width."""

import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn, TextIO

import numpy as np

from hmmgene.errors import InputError
from hmmgene.sequence.dna import ENCODING, NOT_DNA

BLOCK_SIZE = 1 << 17  # small enough that every pass over a block finds it in the CPU's cache
MAX_HEADER = 1 << 20

_MOST_STRANGERS = 0.1  # a third of a protein's letters are not IUPAC codes for bases
_SPACE = b" \t\n\r\v\f"
_IS_LOWER_CASE = bytes(chr(byte).islower() for byte in range(256))
_STRANGER = re.compile(
    b"[%s]" % re.escape(bytes(b for b in range(256) if ENCODING[b] == NOT_DNA and b not in _SPACE))
)


class Record:
    """One contig, encoded piece by piece."""

    __slots__ = ("bases", "circular", "description", "line", "lower_case", "name")

    def __init__(self, name: str, description: str, line: int | None, lower_case: bool) -> None:
        self.name, self.description, self.line = name, description, line
        self.circular = False
        self.bases = bytearray()
        # A flag for each base, up to the last piece that has any lower case.
        self.lower_case = bytearray() if lower_case else None

    def extend(self, letters: bytes) -> int | None:
        """Add bases, or give the index of the first letter that is neither a base nor space."""
        codes = letters.translate(ENCODING, _SPACE)
        if NOT_DNA in codes and (stranger := _STRANGER.search(letters)):
            return stranger.start()
        if self.lower_case is not None and not letters.isupper():
            self.lower_case += bytes(len(self.bases) - len(self.lower_case))
            self.lower_case += letters.translate(_IS_LOWER_CASE, _SPACE)
        self.bases += codes
        return None

    def why_not_dna(self, letter: str) -> str:
        if letter in "EFIJLOPQZ*efijlopqz":
            return f"{self.name!r} is not DNA: it has {letter!r}, as a protein or plain text would"
        if letter in "-.":
            return f"{self.name!r} has the alignment gap {letter!r}; remove the gaps first"
        return f"{self.name!r} has {letter!r}, which is not a base"


class _Block(NamedTuple):
    text: str
    letters: bytes  # the same text, one byte for each character
    starts_line: bool


def read_fasta(
    text: TextIO, source: str, lower_case: bool, lenient: bool = False
) -> Iterator[Record]:
    """With `lenient`, as Prodigal reads: see `_as_prodigal_reads`. A header may then be empty,
    and any text may come before the first."""
    record: Record | None = None
    line = 1
    for block, letters, starts_line in _blocks(text):
        position = 0
        while position < len(block):
            mark = block.find(">", position)
            piece = letters[position:mark] if mark >= 0 else letters[position:]
            if record is None:
                if not lenient:
                    _refuse_preamble(block[position : position + len(piece)], source, line)
                elif mark >= 0 and _follows_text(piece, starts_line or position > 0):
                    position, line = mark + 1, line + piece.count(b"\n")
                    continue
            elif (stranger := record.extend(piece)) is not None and not (
                lenient and record.extend(_as_prodigal_reads(piece)) is None
            ):
                cause = record.why_not_dna(block[position + stranger])
                raise InputError(source, cause, line + piece.count(b"\n", 0, stranger))
            line += piece.count(b"\n") if len(piece) < 4096 else _count_many_lines(piece)
            if mark < 0:
                break
            if _follows_text(piece, starts_line or position > 0):
                cause = "'>' inside a line; were files joined without a line end between them?"
                raise InputError(source, cause, line)
            if record is not None:
                yield record
            position = block.find("\n", mark) + 1 or len(block)
            words = block[mark + 1 : position].split(None, 1)
            words = words or ([""] if lenient else [])
            if not words or position - mark > MAX_HEADER:
                _refuse_header(words, source, line)
            record = Record(words[0], words[1].rstrip() if words[1:] else "", line, lower_case)
            line += 1
    if record is not None:
        yield record


def _as_prodigal_reads(letters: bytes) -> bytes:
    """Only letters count, and a letter that is no base is an unknown one, unless it is protein."""
    letters = re.sub(rb"[^A-Za-z]+", b"", letters)
    cleaned, strangers = _STRANGER.subn(b"N", letters)
    return letters if strangers > _MOST_STRANGERS * len(letters) else cleaned


def _blocks(text: TextIO) -> Iterator[_Block]:
    """Pieces of the file that never end inside a header."""
    starts_line = True
    while block := text.read(BLOCK_SIZE):
        if block.find(">", block.rfind("\n") + 1) >= 0:
            block += text.readline(MAX_HEADER + 1)
        yield _Block(block, block.encode("ascii", "replace"), starts_line)
        starts_line = not _follows_text(block[-64:].encode(), starts_line)


def _follows_text(piece: bytes, starts_line: bool) -> bool:
    """Whether the line that is open at the end of `piece` already has more than space."""
    if piece.endswith(b"\n"):
        return False
    _, line_end, rest = piece.rpartition(b"\n")
    return bool(rest.strip()) or not (line_end or starts_line)


def _count_many_lines(piece: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord("\n")))


def _refuse_preamble(text: str, source: str, line: int) -> None:
    if rest := text.lstrip():
        line += text.count("\n", 0, len(text) - len(rest))
        found = rest[:30].partition("\n")[0]
        raise InputError(source, f"not FASTA: expected a '>name' line, found {found!r}", line)


def _refuse_header(words: list[str], source: str, line: int) -> NoReturn:
    cause = f"is longer than {MAX_HEADER:,} characters" if words else "has no name"
    raise InputError(source, f"the header {cause}", line)
