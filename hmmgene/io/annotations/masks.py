"""The BED file of `--mask`, checked against the contigs that it is meant for."""

import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from hmmgene.errors import InputError
from hmmgene.io.annotations.bed_rows import BedRow, read_bed_rows, require_shared_contigs
from hmmgene.io.sequences.samples import Sequences
from hmmgene.sequence.intervals import Intervals, as_intervals, merge_intervals

_CHROMOSOME_PREFIX = re.compile(r"^chr(omosome)?_?")
_ACCESSION_VERSION = re.compile(r"(?<=\d{5})\.\d+$")

log = logging.getLogger("hmmgene")


def read_mask(path: Path | None, samples: Sequence[Sequences]) -> dict[str, Intervals] | None:
    """Each contig's masked intervals, sorted and disjoint.

    One mask may serve several samples, so rows for other contigs get only a warning. A row that
    was evidently meant for these contigs, but would mask nothing, is refused.
    """
    if path is None:
        return None
    if len(samples) > 1:
        return _read(path, samples)
    if path not in (kept := samples[0].whole.masks):
        kept[path] = _read(path, samples)
    return kept[path]


def _read(path: Path, samples: Sequence[Sequences]) -> dict[str, Intervals]:
    rows: dict[str, list[BedRow]] = defaultdict(list)
    for row in read_bed_rows(path):
        rows[row.contig].append(row._replace(extra=[]))
    if rows:
        _check_rows(path, rows, [sample.whole for sample in samples])
    return {
        contig: merge_intervals(as_intervals([(row.start, row.end) for row in contig_rows]))
        for contig, contig_rows in rows.items()
    }


def _check_rows(path: Path, rows: Mapping[str, list[BedRow]], samples: Sequence[Sequences]) -> None:
    source = samples[0].name
    lengths: dict[str, int] = {}
    unmasked: dict[str, str] = {}  # contigs whose names are spelt nearly as one in the mask
    spellings = set(map(_plain_name, rows))
    examples: list[str] = []
    for batch in (batch for sample in samples for batch in sample.batches()):
        examples = examples or batch.names
        for name, length in zip(batch.names, batch.lengths.tolist(), strict=True):
            if name in rows:
                lengths[name] = max(length, lengths.get(name, 0))
            elif _plain_name(name) in spellings:
                unmasked[_plain_name(name)] = name
    if not lengths:
        require_shared_contigs(path, rows, source, examples)
    strangers = [rows[contig][0] for contig in rows if contig not in lengths]
    for row in strangers:
        if meant := unmasked.get(_plain_name(row.contig)):
            cause = f"{source} has no contig {row.contig!r}; did you mean {meant!r}?"
            raise InputError(path, cause, row.line)
    _check_ends(path, [row for contig in lengths for row in rows[contig]], lengths)
    if strangers:
        log.warning(
            "%s:%d: %r is not a contig of %s, so its rows mask nothing there (%d such names)",
            *(path, strangers[0].line, strangers[0].contig, source, len(strangers)),
        )


def _check_ends(path: Path, rows: Sequence[BedRow], lengths: Mapping[str, int]) -> None:
    too_long = [row for row in rows if row.end > lengths[row.contig]]
    for row in too_long:
        if row.start >= lengths[row.contig]:
            cause = (
                f"the row lies past the end of {row.contig}, which has {lengths[row.contig]:,} "
                "bases; are both files from the same assembly?"
            )
            raise InputError(path, cause, row.line)
    for row in too_long[:1]:
        message = "%s:%d: the row runs past the end of %s, and masks up to there (%d such rows)"
        log.warning(message, path, row.line, row.contig, len(too_long))


def _plain_name(contig: str) -> str:
    """Without the differences between databases: case, a chr prefix and an accession's version."""
    return _ACCESSION_VERSION.sub("", _CHROMOSOME_PREFIX.sub("", contig.lower()))
