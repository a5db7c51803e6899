"""Contigs from Biopython: records in memory, and GenBank, EMBL and 2bit files."""

import warnings
from collections.abc import Iterable, Iterator
from typing import IO, Any

from hmmgene.errors import HmmgeneError, InputError
from hmmgene.io.fasta import Record

_PIECE = 1 << 22


def from_seq_records(records: Iterable[Any], source: str, lower_case: bool) -> Iterator[Record]:
    for number, given in enumerate(records, 1):
        name = f"sequence{number}" if given.id in (None, "", "<unknown id>") else given.id
        if len(name.split()) != 1:
            raise InputError(source, f"the contig name {name!r} has white space")
        words = given.description.removeprefix("<unknown description>").split()
        record = Record(name, " ".join(words[words[:1] == [name] :]), None, lower_case)
        record.circular = given.annotations.get("topology") == "circular"
        if given.seq is None or not given.seq.defined:
            raise InputError(source, f"{name!r} has no sequence; download the full record")
        for start in range(0, len(given.seq), _PIECE):
            letters = bytes(given.seq[start : start + _PIECE])
            if (stranger := record.extend(letters)) is not None:
                cause = record.why_not_dna(chr(letters[stranger]))
                raise InputError(source, f"{cause} (position {start + stranger + 1})")
        yield record


def read_records(handle: IO[Any], format: str, source: str, lower_case: bool) -> Iterator[Record]:
    """`format` is Biopython's name for it."""
    return from_seq_records(_parse(handle, format, source), source, lower_case)


def _parse(handle: IO[Any], format: str, source: str) -> Iterator[Any]:
    from Bio import BiopythonParserWarning, SeqIO

    try:
        records = SeqIO.parse(handle, format)
        while True:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", BiopythonParserWarning)
                # Biopython only warns of a file that stops in the middle of a sequence.
                warnings.filterwarnings("error", "Premature end|Expected sequence length")
                record = next(records, None)
            if record is None:
                return
            yield record
    except HmmgeneError:
        raise
    except (ValueError, AssertionError, IndexError, BiopythonParserWarning) as error:
        detail = " ".join(str(error).split())[:120]
        raise InputError(source, f"truncated or damaged {format} file ({detail})") from None
