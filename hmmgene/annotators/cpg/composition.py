"""A sample of the input, and the composition that decides which model suits it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.cpg.repeats import RepeatFilter
from hmmgene.annotators.cpg.steps import find_steps, is_cpg
from hmmgene.sequence import dna
from hmmgene.sequence.dna import Bases, Contigs

SAMPLE_BASES = 32_000_000

_SURVEY_BASES = 1_000_000
_PIECES = 128
_WINDOW = 1000


class Composition(NamedTuple):
    bases: int  # known bases in the part of the input that was looked at
    contig_length: int  # half of those lie in contigs at least this long
    gc: float
    cpg_ratio: float  # observed to expected
    background_ratio: float  # the same in the median kilobase, which islands hardly affect
    signature: float  # the ratios of AG/CT and CC/GG, less that of CpG: high in mammals
    human_repeats: float  # the share of CpGs in repeats that the human model knows

    def as_json(self) -> dict[str, float]:
        return {name: round(value, 3) for name, value in self._asdict().items()}


def leading_batches(batches: Iterable[Contigs], bases: int = SAMPLE_BASES) -> list[Contigs]:
    """The first batches, until they hold this many bases."""
    kept = []
    for batch in batches:
        kept.append(batch)
        if (bases := bases - len(batch.bases)) <= 0:
            break
    return kept


def spread_sample(batches: list[Contigs], bases: int) -> Contigs:
    """Evenly spaced pieces, the same whichever strand of each contig was given."""
    total = sum(len(batch.bases) for batch in batches)
    count, size = (1, total) if total <= bases else (_PIECES, bases // _PIECES)
    starts = np.arange(count) * (total // count)
    pieces = []
    for batch in batches:
        lows = np.searchsorted(starts + size, batch.offsets[:-1], "right")
        highs = np.searchsorted(starts, batch.offsets[1:])
        for index in np.flatnonzero(lows < highs).tolist():
            contig = batch[index]
            is_flipped = _mirror_sorts_first(contig)
            for start in starts[lows[index] : highs[index]] - batch.offsets[index]:
                piece = (contig[::-1] if is_flipped else contig)[max(start, 0) : start + size]
                pieces.append(dna.reverse_complement(piece[::-1]) if is_flipped else piece)
        starts = starts - len(batch.bases)
    return Contigs.from_arrays([""] * len(pieces), pieces)


def _mirror_sorts_first(contig: Bases) -> bool:
    """Judged from the middle outwards, since both ends of a chromosome are often unknown."""
    reach = 32
    while True:
        margin = max(len(contig) // 2 - reach, 0)
        middle = contig[margin : len(contig) - margin]
        given, mirrored = middle.tobytes(), dna.reverse_complement(middle).tobytes()
        if given != mirrored or not margin:
            return mirrored < given
        reach *= 8


def measure_composition(batches: list[Contigs], human_repeats: RepeatFilter) -> Composition:
    sample = spread_sample(batches, _SURVEY_BASES)
    known = sample.bases[sample.bases != dna.UNKNOWN]
    lengths = np.sort(np.concatenate([batch.lengths for batch in batches]))
    typical = lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)]
    size = int(lengths.sum() * len(known) // len(sample.bases))
    if len(known) < 2:
        return Composition(size, int(typical), 0.0, 0.0, 0.0, 0.0, 0.0)

    pairs = np.bincount(known[:-1] * 4 + known[1:], minlength=16).reshape(4, 4) / (len(known) - 1)
    pairs = (pairs + pairs[::-1, ::-1].T) / 2
    single = (pairs.sum(axis=0) + pairs.sum(axis=1)) / 2
    ratios = pairs / np.maximum(np.outer(single, single), 1e-12)

    count = max(len(known) // _WINDOW, 1)
    windows = known[: len(known) // count * count].reshape(count, -1).T
    strong = ((windows == dna.C) | (windows == dna.G)).sum(axis=0, dtype=np.int32)
    expected = np.maximum(strong, 1) ** 2 / (4 * len(windows))
    local = np.sort(is_cpg(windows).sum(axis=0, dtype=np.int32) / expected)
    in_repeats = human_repeats.holds(find_steps(sample, 1).flanks)
    return Composition(
        bases=size,
        contig_length=int(typical),
        gc=float(2 * single[dna.C]),
        cpg_ratio=float(ratios[dna.C, dna.G]),
        background_ratio=float(local[(count - 1) // 2]),
        signature=float(ratios[dna.A, dna.G] + ratios[dna.C, dna.C] - ratios[dna.C, dna.G]),
        human_repeats=int(in_repeats.sum()) / max(len(in_repeats), 1),
    )
