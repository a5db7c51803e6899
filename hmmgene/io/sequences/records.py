"""Contigs from Biopython: records in memory, and GenBank, EMBL and 2bit files."""

import contextlib
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from hmmgene.errors import HmmgeneError, InputError
from hmmgene.io.sequences.fasta import Record

TWO_BIT_ORDERS: dict[bytes, Any] = {b"\x43\x27\x41\x1a": "little", b"\x1a\x41\x27\x43": "big"}

_PIECE = 1 << 22
_NO_NAME = (None, "", ".", "<unknown id>", "<unknown name>")
_FUSED_LOCUS = re.compile(r"LOCUS +(?P<both>\S*[^\d\s]\S*\d|\d{13,}) bp\b(?P<rest>.*)")
_STATED_LENGTH = re.compile(r"\s(\d+) bp\b", re.IGNORECASE)


def from_seq_records(records: Iterable[Any], source: str, lower_case: bool) -> Iterator[Record]:
    for number, given in enumerate(records, 1):
        yield _encoded(given, number, source, None, lower_case)


def read_two_bit(path: Path, source: str, lower_case: bool) -> Iterator[Record]:
    from Bio import SeqIO

    with _refusing("2bit file", source, None), open(path, "rb") as handle:
        header = handle.peek(12)
        if header[:4] not in TWO_BIT_ORDERS:  # Biopython reads past any decompressor
            raise InputError(source, "a 2bit file must be decompressed first")
        if int.from_bytes(header[8:12], TWO_BIT_ORDERS[header[:4]]) > path.stat().st_size // 20:
            raise ValueError("it is too short for its index")  # on which Biopython would spin
        for record in from_seq_records(SeqIO.parse(handle, "twobit"), source, lower_case):
            if not record.bases:  # as Biopython reads a record that lies past the end
                raise ValueError(f"{record.name!r} is missing")
            yield record


def read_flat_file(text: IO[str], format: str, source: str, lower_case: bool) -> Iterator[Record]:
    """`format` is GenBank or EMBL."""
    from Bio import SeqIO

    for number, (line, entry) in enumerate(_entries(text, source), 1):
        entry = _with_name_and_length_apart(entry)
        with _refusing(f"{format} record", source, line):
            given = SeqIO.read(io.StringIO(entry), format.lower())
        if given.id.startswith("unknown"):  # how some tools fill in a missing accession
            given.id = given.name
        record = _encoded(given, number, source, line, lower_case)
        stated = _STATED_LENGTH.search(entry, 0, entry.index("\n"))
        if stated and int(stated[1]) != len(record.bases):
            cause = f"{record.name!r} should have {stated[1]} bases, but has {len(record.bases)}"
            raise InputError(source, cause, line)
        yield record


def _with_name_and_length_apart(entry: str) -> str:
    """Prokka's LOCUS line leaves no space between a long contig name and the length."""
    fused = _FUSED_LOCUS.match(entry)
    if not fused:
        return entry
    length = str(sum(map(len, re.findall("[A-Za-z]+", entry.partition("\nORIGIN")[2]))))
    if not fused["both"].endswith(length):  # then the record is damaged, as Biopython will say
        return entry
    topology = "circular" if "circular" in fused["rest"] else "linear"
    locus = f"LOCUS       {fused['both'].removesuffix(length)} {length} bp    DNA     {topology}"
    return f"{locus}   UNK 01-JAN-1980{entry[fused.end() :]}"


def _entries(text: IO[str], source: str) -> Iterator[tuple[int, str]]:
    """Each record's first line number and text, less the features, which are slow to parse."""
    lines: list[str] = []
    first, in_features = 0, False
    for number, line in enumerate(text, 1):
        if line.isspace():
            continue
        first = first if lines else number
        in_features = line.startswith("FEATURES") or (in_features and line[0] == " ")
        if not (line.startswith("FT ") or (in_features and line[0] == " ")):
            lines.append(line)
        if line.startswith("//"):
            yield first, "".join(lines) + "\n"
            lines = []
    if lines:
        raise InputError(source, "truncated: this record does not end with //", first)


@contextlib.contextmanager
def _refusing(what: str, source: str, line: int | None) -> Iterator[None]:
    try:
        yield
    except (HmmgeneError, MemoryError):
        raise
    except Exception as error:  # Biopython's parsers raise many kinds, assertions among them
        detail = " ".join(str(error).split())[:120] or type(error).__name__
        raise InputError(source, f"truncated or damaged {what} ({detail})", line) from None


def _encoded(given: Any, number: int, source: str, line: int | None, lower_case: bool) -> Record:
    name = next((n for n in (given.id, given.name) if n not in _NO_NAME), f"sequence{number}")
    if name.split() != [name]:
        raise InputError(source, f"the contig name {name!r} has white space", line)
    words = given.description.removeprefix("<unknown description>").split()
    record = Record(name, " ".join(words[words[:1] == [name] :]), line, lower_case)
    record.circular = given.annotations.get("topology") == "circular"
    if given.seq is None or not given.seq.defined:
        raise InputError(source, f"{name!r} has no sequence; download the full record", line)
    for start in range(0, len(given.seq), _PIECE):
        letters = bytes(given.seq[start : start + _PIECE])
        if (stranger := record.extend(letters)) is not None:
            cause = record.why_not_dna(chr(letters[stranger]))
            raise InputError(source, f"{cause} (position {start + stranger + 1})", line)
    return record
