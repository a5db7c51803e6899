"""A sample of the input, and the composition that decides which model suits it."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.cpg.repeats import RepeatFilter
from hmmgene.annotators.cpg.steps import find_steps, is_cpg
from hmmgene.compute.arrays import Floats
from hmmgene.sequence import dna
from hmmgene.sequence.dna import Bases, Contigs
from hmmgene.sequence.sampling import even_sample

SAMPLE_BASES = 32_000_000

_SAMPLE_WINDOW = 250_000  # so long that few islands are cut, or lose their context
_SURVEY_BASES, _SURVEY_WINDOW = 1_000_000, 8000
_KILOBASE = 1000


class Composition(NamedTuple):
    bases: int  # known bases in the part of the input that was looked at
    contig_length: int  # half of those lie in contigs at least this long
    gc: float = 0.0
    cpg_ratio: float = 0.0  # observed to expected
    background_ratio: float = 0.0  # the same in the median kilobase, which islands hardly affect
    signature: float = 0.0  # the ratios of AG/CT and CC/GG, less that of CpG: high in mammals
    human_repeats: float = 0.0  # the share of CpGs in repeats that the human model knows
    mouse_repeats: float = 0.0  # and in those that only the mouse model knows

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


def training_sample(batches: list[Contigs]) -> Contigs:
    return even_sample(batches, _SAMPLE_WINDOW, SAMPLE_BASES)


def measure_composition(batches: list[Contigs], repeats: Mapping[str, RepeatFilter]) -> Composition:
    """`repeats` are those of the stored models by name, or none when those are being made."""
    lengths = np.sort(np.concatenate([batch.lengths for batch in batches]))
    n50 = int(lengths[np.searchsorted(np.cumsum(lengths), lengths.sum() / 2)])
    size = sum(map(_known_bases, batches))
    sample = even_sample(batches, _SURVEY_WINDOW, _SURVEY_BASES)
    known = sample.bases[sample.bases != dna.UNKNOWN]
    if len(known) < 2:
        return Composition(size, n50)
    shares, ratios = _dinucleotide_ratios(known)
    composition = Composition(
        bases=size,
        contig_length=n50,
        gc=float(2 * shares[dna.C]),
        cpg_ratio=float(ratios[dna.C, dna.G]),
        background_ratio=_median_ratio(known),
        signature=float(ratios[dna.A, dna.G] + ratios[dna.C, dna.C] - ratios[dna.C, dna.G]),
    )
    if not repeats or not len(flanks := find_steps(sample, 1).flanks):
        return composition
    in_human, in_mouse = repeats["human"].holds(flanks), repeats["mouse"].holds(flanks)
    return composition._replace(
        human_repeats=float(in_human.mean()), mouse_repeats=float((in_mouse & ~in_human).mean())
    )


def _known_bases(batch: Contigs) -> int:
    pieces = (
        batch.bases[at : at + _SAMPLE_WINDOW] for at in range(0, len(batch.bases), _SAMPLE_WINDOW)
    )
    return sum(int(np.count_nonzero(piece != dna.UNKNOWN)) for piece in pieces)


def _dinucleotide_ratios(known: Bases) -> tuple[Floats, Floats]:
    """On both strands: each base's share, and each pair's observed to expected ratio."""
    pairs = np.bincount(known[:-1] * 4 + known[1:], minlength=16).reshape(4, 4) / (len(known) - 1)
    pairs = (pairs + pairs[::-1, ::-1].T) / 2
    shares = (pairs.sum(axis=0) + pairs.sum(axis=1)) / 2
    expected = np.outer(shares, shares)
    return shares, np.divide(pairs, expected, np.zeros_like(pairs), where=expected > 0)


def _median_ratio(known: Bases) -> float:
    count = max(len(known) // _KILOBASE, 1)
    windows = known[: len(known) // count * count].reshape(count, -1).T
    c_and_g = ((windows == dna.C) | (windows == dna.G)).sum(axis=0, dtype=np.int32)
    expected = np.maximum(c_and_g, 1) ** 2 / (4 * len(windows))
    ratios = np.sort(is_cpg(windows).sum(axis=0, dtype=np.int32) / expected)
    return float(ratios[(count - 1) // 2])
