"""Time and memory of a piece of work, from its mode and the size of its input.

`python -m benchmarks workflow` prints these estimates beside what the work really takes.
"""

import contextlib
import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hmmgene.workflow.folders import is_track_file
from hmmgene.workflow.work import Work

_BASES_PER_BYTE = {".gz": 3.5, ".bgz": 3.5, ".bz2": 3.7, ".xz": 4, ".zst": 3.7, ".2bit": 4}
_LONGEST_CONTIG = 250  # megabases; memory follows the longest contig, which a size only bounds
_MOST_TRAINING = 150  # megabases; eukaryote training samples a larger input
_MOST_EUKARYOTE_THREADS = 8  # its finder holds no more chunks at once
_LARGEST_PROKARYOTE = 16  # megabases; in auto mode, a larger input may be a eukaryote
_GENE_MODES = ("prokaryote", "metagenome", "eukaryote")


class Rates(NamedTuple):
    seconds: float  # of CPU time, for any input
    seconds_per_megabase: float
    mb: float
    mb_per_megabase: float
    mb_per_thread: float = 10


_ANNOTATING = {
    "prokaryote": Rates(0.05, 0.16, 280, 10),
    "metagenome": Rates(0.1, 0.16, 300, 0.5, 20),
    "eukaryote": Rates(0.5, 0.7, 300, 3, 65),
    "cpg": Rates(0.02, 0.016, 200, 2),
    "segment": Rates(0.05, 0.1, 200, 2),
    "track": Rates(0.1, 0.02, 400, 2.5),  # by the megabyte of its text
}
_TRAINING = _ANNOTATING | {
    "eukaryote": Rates(15, 1.3, 400, 12, 65),
    "cpg": Rates(1, 0.6, 300, 5),
    "segment": Rates(5, 6, 300, 5),
    "track": Rates(5, 1, 400, 10),
}
_EVALUATING = Rates(0.05, 0.02, 200, 2, 0)
_GATHERING = Rates(0.1, 0.02, 400, 2, 0)
_HINT_TEXT = Rates(0, 0.3, 0, 6, 0)  # by the megabyte; all of its rows are held at once
_BAM = Rates(0, 0.03, 0, 0, 0)  # by the megabyte; it is streamed
_GUIDING = Rates(0, 0.3, 0, 0.5, 0)  # by the megabase of the whole genome, whose depth is held
_STATE_TRACKS = Rates(0, 0.6, 0, 0)  # those of `segment` change at almost every base


class Cost(NamedTuple):
    seconds: float
    mb: float


def megabases(paths: Iterable[str]) -> float:
    """A file that does not exist yet counts as empty."""
    bases = 0.0
    for path in paths:
        with contextlib.suppress(OSError):
            suffix = os.path.splitext(path)[1].lower()
            bases += os.path.getsize(path) * _BASES_PER_BYTE.get(suffix, 1)
    return bases / 1e6


def cost_of(work: Work, threads: int = 1) -> Cost:
    """In auto mode no sequence is read: the time is the likely mode's, and the memory suits all."""
    size = megabases(work.sources)
    mode = work.options.get("mode", work.task)
    if mode == "segment" and is_track_file(work.sources[0]):
        mode = "track"
    if mode != "auto":
        return _cost_in_mode(work, mode, size, threads)
    costs = {mode: _cost_in_mode(work, mode, size, threads) for mode in _GENE_MODES}
    may_be_eukaryote = size > _LARGEST_PROKARYOTE or work.options["hints"]
    likely = costs["eukaryote" if may_be_eukaryote else "prokaryote"]
    return Cost(likely.seconds, max(cost.mb for cost in costs.values()))


def _cost_in_mode(work: Work, mode: str, size: float, threads: int) -> Cost:
    if work.kind == "evaluate":
        return _cost(_EVALUATING, size, threads)
    if mode == "eukaryote":
        threads = min(threads, _MOST_EUKARYOTE_THREADS)
    evidence = _evidence_cost(work.options.get("hints") or (), size)
    if work.kind == "part":  # which may hold the longest contig
        whole = _cost(_ANNOTATING[mode], size, threads)
        return Cost(whole.seconds / work.parts + evidence.seconds, whole.mb + evidence.mb)
    stages = [_cost(_GATHERING if work.parts else _ANNOTATING[mode], size, threads)]
    self_trains = mode == "eukaryote" and not work.options["model"] and not work.parts
    if work.kind == "train" or self_trains:
        stages.append(_cost(_TRAINING[mode], min(size, _MOST_TRAINING), threads))
    if work.kind == "annotate" and mode == "segment" and "tracks" in work.outputs:
        stages.append(_cost(_STATE_TRACKS, size, threads))
    seconds, mb = sum(stage.seconds for stage in stages), max(stage.mb for stage in stages)
    return Cost(seconds + evidence.seconds, mb + evidence.mb)


def _evidence_cost(hints: Sequence[str], size: float) -> Cost:
    """What hints add to every stage. No limit on a contig's length bounds it."""
    amounts = [(_GUIDING, size)] if hints else []
    for path in hints:
        amounts.append((_BAM if path.lower().endswith(".bam") else _HINT_TEXT, megabases([path])))
    return Cost(
        sum(rates.seconds_per_megabase * amount for rates, amount in amounts),
        sum(rates.mb_per_megabase * amount for rates, amount in amounts),
    )


def _cost(rates: Rates, size: float, threads: int) -> Cost:
    for_sequence = rates.mb_per_megabase * min(size, _LONGEST_CONTIG)
    return Cost(
        rates.seconds + rates.seconds_per_megabase * size,
        rates.mb + for_sequence + rates.mb_per_thread * (threads - 1),
    )
