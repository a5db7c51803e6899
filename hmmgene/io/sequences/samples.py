"""A sample's contigs, from any source, in batches that can be read again and again."""

import io
import itertools
import logging
import os
import re
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hmmgene.compute.arrays import Flags
from hmmgene.errors import InputError
from hmmgene.io.pipes import PipeCopy, display_name, is_pipe, require_unchanged, stamp
from hmmgene.io.sequences.fasta import Record, read_fasta
from hmmgene.io.sequences.records import (
    TWO_BIT_ORDERS,
    from_seq_records,
    read_flat_file,
    read_two_bit,
)
from hmmgene.sequence.dna import Contigs

BATCH_BASES = 4_000_000
BATCH_CONTIGS = 20_000
KEPT_BYTES = 80_000_000  # an input up to this size is parsed only once

_BYTES_PER_CONTIG = 200
_CIRCULAR = re.compile(r"\[topology=circular\]|\bcircular=(true|yes|y)\b", re.IGNORECASE)
# A short word such as "data" is spelt in IUPAC codes too, but it is meant as a file's name.
_BASES = re.compile(r"[ACGTUNacgtun\s]*|[A-Za-z*\s]{30,}|[^/]{256}")
_FORMATS = {"LOCUS ": "GenBank", "ID   ": "EMBL"}
_STRANGERS = {
    "@": "these are reads in FASTQ (or SAM); assemble them and give the contigs as FASTA",
    "<": "this is a web page or XML, not FASTA; download the sequence file itself",
    "{\\rtf": "this is rich text; save it as plain text",
    "PK\x03\x04": "this is a zip archive or an office document; give the plain FASTA inside it",
    "##gff": "this is an annotation; give the genome's FASTA",
}


class Sequences:
    """One sample. Its batches may be shared between passes, so they must not be changed."""

    def __init__(
        self,
        name: str,
        records: Callable[[bool], Iterator[Record]],
        path: Path | None = None,
        unique_names: bool = True,
    ) -> None:
        self.name = name  # for messages
        self.path = path  # None unless the sample is a file
        self.readable_path = path  # for a pipe, its temporary copy
        self.whole = self  # for a selection of contigs, the sample that they were taken from
        self.masks: dict[Path, Any] = {}  # read and checked once, for all of the sample's finders
        self._records = records
        self._unique_names = unique_names
        self._kept: dict[bool, list[Contigs]] = {}
        self._large = False
        self._checked = False

    def batches(self, lower_case: bool = False) -> Iterator[Contigs]:
        """Whole contigs: a few megabases at a time, or one long contig alone."""
        if lower_case in self._kept:
            return iter(self._kept[lower_case])
        if True in self._kept:
            return (replace(batch, lower_case=None) for batch in self._kept[True])
        records = self._records(lower_case) if self._checked else self._checking(lower_case)
        rest = _in_batches(records)
        head: deque[Contigs] = deque()
        size = 0
        while not self._large:
            if (batch := next(rest, None)) is None:
                self._kept[lower_case] = list(head)
                break
            head.append(batch)
            size += len(batch.bases) + _BYTES_PER_CONTIG * len(batch)
            self._large = size > KEPT_BYTES
        return itertools.chain((head.popleft() for _ in range(len(head))), rest)

    @property
    def kept_bases(self) -> int | None:
        """The size of a sample that a pass has left in memory, and otherwise None."""
        kept = next(iter(self._kept.values()), None)
        return None if kept is None else sum(len(batch.bases) for batch in kept)

    def _checking(self, lower_case: bool) -> Iterator[Record]:
        """The first full pass, which looks for empty records and repeated names."""
        hashes = array("q")  # the names of a large metagenome would not fit in memory
        next_check, empty, first_empty = 1024, 0, ""
        for record in self._records(lower_case):
            if not record.bases:
                empty, first_empty = empty + 1, first_empty or record.name
                continue
            hashes.append(hash(record.name))
            if len(hashes) == next_check:
                self._refuse_repeats(hashes)
                next_check *= 2
            yield record
        if not hashes:
            raise InputError(self.name, "has headers but no bases" if empty else "is empty")
        self._refuse_repeats(hashes)
        if empty and not self._checked:
            others = f" and {empty - 1:,} more" if empty > 1 else ""
            message = "%s: skipped the empty record %r%s"
            logging.getLogger("hmmgene").warning(message, self.name, first_empty, others)
        self._checked = True

    def _refuse_repeats(self, hashes: "array[int]") -> None:
        if len(hashes) == 1 or not self._unique_names:
            return
        ordered = np.sort(hashes)
        suspects = set(ordered[1:][ordered[1:] == ordered[:-1]].tolist())
        lines: dict[str, int | None] = {}
        for record in self._records(False) if suspects else ():
            if record.bases and hash(record.name) in suspects:
                if record.name in lines:
                    first = f" (first on line {lines[record.name]})" if record.line else ""
                    cause = f"duplicate contig name {record.name!r}{first}"
                    raise InputError(self.name, cause, record.line)
                lines[record.name] = record.line


def open_sequences(source: Any, *, lenient: bool = False) -> Sequences:
    """A path, "-" for standard input, bases or FASTA as a string, a Seq, or SeqRecords.

    With `lenient`, a FASTA file is read as Prodigal reads it, and may repeat a contig's name.
    """
    if isinstance(source, Sequences):
        return source
    if isinstance(source, str) and source.lstrip().startswith(">") and "\n" in source:
        return Sequences("text", lambda case: read_fasta(io.StringIO(source, None), "text", case))
    if isinstance(source, str) and _is_bases(source):
        source = source.encode("ascii", "replace")
    if isinstance(source, str | os.PathLike):
        return _open_path(Path(source), lenient)
    if isinstance(source, bytes | bytearray) or hasattr(source, "defined"):
        letters = bytes(source)
        return Sequences("sequence", partial(_bare_record, letters))
    given = source.values() if isinstance(source, Mapping) else source
    records = [given] if hasattr(given, "seq") else list(given)
    if not all(hasattr(record, "seq") for record in records):
        raise TypeError("expected a path, a string of bases, or Biopython SeqRecords")
    return Sequences("records", partial(from_seq_records, records, "records"))


def _is_bases(text: str) -> bool:
    start = text[:256]
    return bool(_BASES.fullmatch(start)) and (len(start) == 256 or not os.path.exists(text))


def _bare_record(letters: bytes, lower_case: bool) -> Iterator[Record]:
    record = Record("sequence", "", None, lower_case)
    if (stranger := record.extend(letters)) is not None:
        raise InputError(f"position {stranger + 1}", record.why_not_dna(chr(letters[stranger])))
    if record.bases:
        yield record


def _open_path(path: Path, lenient: bool) -> Sequences:
    name = display_name(path)
    if is_pipe(path):  # which can be read only once, and training needs several passes
        copy = PipeCopy(path)

        def copied_records(lower_case: bool) -> Iterator[Record]:
            return read_file(copy.path, name, lower_case, lenient)

        sequences = Sequences(name, copied_records, None, unique_names=not lenient)
        sequences.readable_path = copy.path
        return sequences
    first_stamp = stamp(path)

    def records(lower_case: bool) -> Iterator[Record]:
        require_unchanged(path, first_stamp, name)
        yield from read_file(path, name, lower_case, lenient)
        require_unchanged(path, first_stamp, name)

    return Sequences(name, records, path, unique_names=not lenient)


def read_file(path: Path, name: str, lower_case: bool, lenient: bool = False) -> Iterator[Record]:
    from hmmgene.io.text import open_binary, open_text

    with open_binary(path, name) as binary:
        if binary.peek(4)[:4] in TWO_BIT_ORDERS:
            yield from read_two_bit(path, name, lower_case)
            return
    with open_text(path, name) as text:
        opening = text.read(1024)
    start = opening.lstrip()
    for mark, cause in _STRANGERS.items():
        if start.startswith(mark) and not (lenient and mark == "##gff"):
            raise InputError(name, cause, 1 + opening.count("\n", 0, len(opening) - len(start)))
    format = next((format for mark, format in _FORMATS.items() if start.startswith(mark)), None)
    with open_text(path, name) as text:
        if format:
            yield from read_flat_file(text, format, name, lower_case)
        else:
            yield from read_fasta(text, name, lower_case, lenient)


def _in_batches(records: Iterable[Record]) -> Iterator[Contigs]:
    batch: list[Record] = []
    size = 0
    for record in records:
        if batch and size + len(record.bases) > BATCH_BASES:
            yield _take_contigs(batch)
            size = 0
        if record.bases:
            batch.append(record)
            size += len(record.bases)
        if size >= BATCH_BASES or len(batch) == BATCH_CONTIGS:
            yield _take_contigs(batch)
            size = 0
    if batch:
        yield _take_contigs(batch)


def _take_contigs(batch: list[Record]) -> Contigs:
    """Empty the list into one batch."""
    contigs = Contigs(
        [record.name for record in batch],
        [record.description for record in batch],
        np.frombuffer(_joined([record.bases for record in batch]), np.uint8),
        np.array([0, *itertools.accumulate(len(record.bases) for record in batch)]),
        np.array([record.circular or _tagged_circular(record.description) for record in batch]),
        _lower_case_flags(batch),
    )
    batch.clear()
    return contigs


def _lower_case_flags(batch: list[Record]) -> Flags | None:
    """Pages of zeros that are never written take no memory."""
    if batch[0].lower_case is None:
        return None
    flags, offset = np.zeros(sum(len(record.bases) for record in batch), np.bool_), 0
    for record in batch:
        if record.lower_case:
            flags[offset : offset + len(record.lower_case)] = np.frombuffer(record.lower_case, bool)
            record.lower_case = None
        offset += len(record.bases)
    return flags


def _tagged_circular(description: str) -> bool:
    return "circular" in description.lower() and bool(_CIRCULAR.search(description))


def _joined(pieces: list[bytearray]) -> bytearray:
    return pieces[0] if len(pieces) == 1 else bytearray().join(pieces)
