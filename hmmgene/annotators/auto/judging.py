"""What each contig's own sequence says about its kind."""

import weakref
from collections import Counter
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.auto.model import KindModel, stored_model
from hmmgene.annotators.auto.sketch import LONGEST_WINDOW
from hmmgene.annotators.auto.traits import spread_windows
from hmmgene.annotators.organelle.markers import stored_markers
from hmmgene.annotators.organelle.recognition import (
    LEAST_WEIGHT,
    LONGEST_ORGANELLE,
    Organelle,
    marker_weights,
    recognise,
)
from hmmgene.annotators.rna.finder import find_rna
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.sequence.dna import Bases, C, Contigs, G

SHORTEST_JUDGED = 1000

# A first look settles most contigs. Only the others are read further, which keeps the time down.
_FIRST_WINDOWS, _ALL_WINDOWS = 2, 12
_SETTLED = 6.0  # log-odds
# Only those of red algae and some protists look as plainly bacterial as this, and they are AT-rich.
_PLAINLY_BACTERIAL, _MOST_GC_OF_SUCH_ORGANELLE = -7.0, 0.35
_LONGEST_COMPACT_ORGANELLE = 300_000
_BASES_FOR_GC = 4000
_LONGEST_RNA_CONTIG, _MOST_RNA = 20_000, 0.25


class Judgement(NamedTuple):
    """For each contig of a batch."""

    log_odds: Floats  # of eukaryote against prokaryote; 0 if there is nothing to judge by
    organelles: dict[int, Organelle]  # by the contig's index


# A small sample's batches are judged for its mode and again when they are annotated.
_judged: dict[int, Judgement] = {}


def judge(contigs: Contigs) -> Judgement:
    """With the stored models. A contig's result depends on that contig alone."""
    if len(contigs.bases) < SHORTEST_JUDGED:
        return Judgement(np.zeros(len(contigs)), {})
    if (key := id(contigs.bases)) not in _judged:
        weakref.finalize(contigs.bases, _judged.pop, key, None)
        _judged[key] = judge_with(contigs, stored_model())
    return _judged[key]


def judge_with(contigs: Contigs, model: KindModel) -> Judgement:
    lengths, log_odds = contigs.lengths, np.zeros(len(contigs))
    judged = np.flatnonzero(lengths >= SHORTEST_JUDGED)
    if not len(judged):
        return Judgement(log_odds, {})
    log_odds[judged] = eukaryote_log_odds(contigs, judged, model)
    organelles = _organelles(contigs, judged, log_odds[judged])
    is_doubtful = (log_odds > 0) & (lengths <= _LONGEST_RNA_CONTIG)
    if is_doubtful.any():
        log_odds[np.flatnonzero(is_doubtful)[_mostly_rna(contigs.select(is_doubtful))]] = 0
    return Judgement(log_odds, organelles)


def _mostly_rna(contigs: Contigs) -> Flags:
    """An rRNA operon or a CRISPR array is often a contig of its own in a draft. It has no
    proteins, and so looks eukaryotic whatever it is."""
    covered: Counter[str] = Counter()
    for feature in find_rna(contigs):
        covered[feature.contig] += feature.end - feature.start
    return np.array([covered[name] for name in contigs.names]) > _MOST_RNA * contigs.lengths


def eukaryote_log_odds(contigs: Contigs, chosen: Indices, model: KindModel) -> Floats:
    starts, ends = contigs.offsets[chosen], contigs.offsets[chosen + 1]
    log_odds = np.zeros(len(chosen))
    unsettled = np.arange(len(chosen))
    for most in (_FIRST_WINDOWS, _ALL_WINDOWS):
        windows = spread_windows(contigs.bases, starts[unsettled], ends[unsettled], most)
        log_odds[unsettled] = model.eukaryote_log_odds(windows)
        has_more = ends - starts > most * LONGEST_WINDOW
        unsettled = np.flatnonzero(has_more & (np.abs(log_odds) < _SETTLED))
        if not len(unsettled):
            break
    return log_odds


def _organelles(contigs: Contigs, judged: Indices, log_odds: Floats) -> dict[int, Organelle]:
    """Looking for markers in every base of a bacterium would add a fifth to its time."""
    lengths, is_compact = contigs.lengths[judged], log_odds < 0
    is_suspect = lengths <= np.where(is_compact, _LONGEST_COMPACT_ORGANELLE, LONGEST_ORGANELLE)
    for row in np.flatnonzero(is_suspect & (log_odds < _PLAINLY_BACTERIAL)):
        is_suspect[row] = _gc_share(contigs[judged[row]]) < _MOST_GC_OF_SUCH_ORGANELLE
    if not is_suspect.any():
        return {}
    markers, suspects = stored_markers(), judged[is_suspect]
    # A plant's mitochondrion looks like a nucleus, with too few genes for a sample to find one.
    most = np.where(is_compact, _FIRST_WINDOWS, lengths)[is_suspect]
    starts, ends = contigs.offsets[suspects], contigs.offsets[suspects + 1]
    windows = spread_windows(contigs.bases, starts, ends, most)
    weights = np.bincount(windows.owners, marker_weights(windows.strands, markers))
    likely = suspects[weights >= LEAST_WEIGHT / 4]
    found = {index: recognise(contigs[index], markers) for index in likely.tolist()}
    return {index: organelle for index, organelle in found.items() if organelle}


def _gc_share(bases: Bases) -> float:
    sample = bases[:: max(len(bases) // _BASES_FOR_GC, 1)]
    return int(np.count_nonzero((sample == C) | (sample == G))) / len(sample)
