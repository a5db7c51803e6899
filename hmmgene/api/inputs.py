"""Sequences and masks that a program holds in memory, or in files that it has opened."""

import contextlib
import dataclasses
import operator
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import IO, Any, TypeVar

from hmmgene.errors import HmmgeneError, InputError, UsageError
from hmmgene.io.sequences.fasta import Record
from hmmgene.io.sequences.samples import Sequences, read_file
from hmmgene.options import GeneOptions, Options
from hmmgene.running import run
from hmmgene.running.tasks import sample_name

AnyOptions = TypeVar("AnyOptions", bound=Options)

MASK_IN_MEMORY = Path("(in memory)")  # what the options, and so the summary, call such a mask
_COPIED_AT_ONCE = 1 << 20


def open_source(source: Any, options: Options) -> Sequences:
    """Anything that the library takes as one sample."""
    if _is_letters(source) or isinstance(source, os.PathLike) or hasattr(source, "seq"):
        return run.open_sample(source, options)
    if hasattr(source, "read"):
        return _copy_of_open_file(source)
    if is_pair(source) and isinstance(source, tuple):
        source = [source]
    elif isinstance(source, Mapping):
        source = [each if hasattr(each, "seq") else (name, each) for name, each in source.items()]
    elif isinstance(source, Iterable):
        source = list(source)
    if isinstance(source, list) and source and all(map(is_pair, source)):
        return Sequences("sequences", partial(_named_records, source))
    return run.open_sample(source, options)


def default_sample_name(sequences: Sequences) -> str:
    return sample_name(sequences.path) if sequences.path else "sample"


def is_pair(item: Any) -> bool:
    """A contig's name and its bases."""
    return isinstance(item, tuple | list) and len(item) == 2 and _is_letters(item[1])


def _is_letters(item: Any) -> bool:
    return isinstance(item, str | bytes | bytearray) or hasattr(item, "defined")  # or a Seq


def _named_records(pairs: list[tuple[Any, Any]], lower_case: bool) -> Iterator[Record]:
    """A name is read as a FASTA header is: what follows its first word is a description."""
    for header, bases in pairs:
        words = (header.decode() if isinstance(header, bytes) else str(header)).split()
        if not words:
            raise InputError("sequences", "a contig has no name")
        record = Record(words[0], " ".join(words[1:]), None, lower_case)
        letters = bases.encode("ascii", "replace") if isinstance(bases, str) else bytes(bases)
        if (stranger := record.extend(letters)) is not None:
            cause = record.why_not_dna(chr(letters[stranger]))
            raise InputError("sequences", f"{cause} (position {stranger + 1})")
        yield record


def _copy_of_open_file(file: IO[Any]) -> Sequences:
    """From the current position on. It is copied, since training reads it more than once."""
    given = getattr(file, "name", None)
    path = Path(given) if isinstance(given, str | os.PathLike) and os.path.isfile(given) else None
    name = str(path or "open file")
    sequences = Sequences(name, lambda lower_case: read_file(copy, name, lower_case), path)
    copy = temporary_path(sequences)
    with open(copy, "wb") as target:
        try:
            while block := file.read(_COPIED_AT_ONCE):
                target.write(block.encode(errors="replace") if isinstance(block, str) else block)
        except UnicodeDecodeError:
            raise InputError(name, "is not text in its encoding; open it with mode 'rb'") from None
    return sequences


def split_off_mask(values: dict[str, Any]) -> tuple[dict[str, Any], Any]:
    """The options as `parse_options` takes them, and the mask if it is not a path."""
    mask = values.get("mask")
    if mask is None or isinstance(mask, str | os.PathLike):
        return values, None
    return values | {"mask": MASK_IN_MEMORY}, mask


@contextlib.contextmanager
def mask_as_file(options: AnyOptions, mask: Any, sequences: Sequences) -> Iterator[AnyOptions]:
    """The options with the mask, if there is one, in a temporary BED file.

    That way it gets the same checks as a user's file. Errors count its intervals as lines.
    """
    if mask is None or not isinstance(options, GeneOptions):
        yield options
        return
    path = temporary_path(sequences)  # an annotator may read it again as late as any contig
    path.write_text("".join(_bed_rows(mask, sequences)), encoding="utf-8")
    try:
        yield dataclasses.replace(options, mask=path)
    except InputError as error:
        if Path(error.source) != path:
            raise
        raise InputError("mask", error.cause, error.line) from None


def temporary_path(owner: object) -> Path:
    """For a file that is removed when its `owner` is no longer used."""
    folder = tempfile.TemporaryDirectory(prefix="hmmgene-")
    weakref.finalize(owner, folder.cleanup)
    return Path(folder.name, "file")


def _bed_rows(mask: Any, sequences: Sequences) -> Iterator[str]:
    """From {contig: spans}, or from features, (contig, start, end) or one contig's (start, end)."""
    try:
        if isinstance(mask, Mapping):
            mask = [(contig, *span) for contig, spans in mask.items() for span in spans]
        for item in mask:
            row = (item.contig, item.start, item.end) if hasattr(item, "contig") else tuple(item)
            contig, start, end = row if len(row) != 2 else (_only_contig(sequences), *row)
            yield f"{contig}\t{operator.index(start)}\t{operator.index(end)}\n"
    except HmmgeneError:
        raise
    except (TypeError, ValueError):
        forms = "a path, {contig: [(start, end), ...]} or a list of (contig, start, end)"
        raise UsageError(f"mask must be {forms}") from None


def _only_contig(sequences: Sequences) -> str:
    names = (name for batch in sequences.batches() for name in batch.names)
    first = next(names)
    if next(names, None) is not None:
        raise UsageError("there are several contigs, so the mask must name them")
    return first
