"""Time and memory of a piece of work, from the size of its input.

`python -m benchmarks workflow` prints these estimates beside what the work really takes.
"""

from collections.abc import Iterable
from typing import NamedTuple

from hmmgene.workflow.work import Work, stamp

_BASES_PER_BYTE = {".gz": 3.5, ".bgz": 3.5, ".bz2": 3.7, ".xz": 4, ".zst": 3.7, ".2bit": 4}
_LONGEST_CONTIG = 250  # megabases; memory follows the longest contig, which a size only bounds
_MOST_TRAINING = 60  # megabases; eukaryote training samples a larger input


class Rates(NamedTuple):
    seconds: float  # of CPU time, for any input
    seconds_per_megabase: float
    mb: float
    mb_per_megabase: float


_ANNOTATING = {
    "prokaryote": Rates(0.05, 0.1, 280, 10),
    "auto": Rates(0.2, 0.5, 350, 7),  # as for a eukaryote, which it may be
    "metagenome": Rates(0.1, 0.08, 300, 0.5),
    "eukaryote": Rates(0.2, 0.5, 350, 7),
    "cpg": Rates(0.02, 0.016, 200, 2),
    "segment": Rates(0.05, 0.1, 200, 2),
}
_TRAINING = _ANNOTATING | {
    "eukaryote": Rates(2, 4, 350, 45),
    "cpg": Rates(1, 0.6, 300, 5),
    "segment": Rates(5, 6, 300, 5),
}
_EVALUATING = Rates(0.05, 0.02, 200, 2)
_GATHERING = Rates(0.1, 0.02, 400, 2)
_STATE_TRACKS = Rates(0, 0.6, 0, 0)  # those of `segment` change at almost every base


class Cost(NamedTuple):
    seconds: float
    mb: float


def megabases(paths: Iterable[str]) -> float:
    sizes = ((stamp(path)[1], path[path.rfind(".") :].lower()) for path in paths)
    return sum(size * _BASES_PER_BYTE.get(suffix, 1) for size, suffix in sizes) / 1e6


def cost_of(work: Work) -> Cost:
    size = megabases(work.sources)
    mode = work.options.get("mode", work.task)
    if work.kind == "evaluate":
        return _cost(_EVALUATING, size)
    if work.kind == "part":  # which may hold the longest contig
        whole = _cost(_ANNOTATING[mode], size)
        return Cost(whole.seconds / work.parts, whole.mb)
    stages = [_cost(_GATHERING if work.parts else _ANNOTATING[mode], size)]
    self_trains = mode == "eukaryote" and not work.options["model"] and not work.parts
    if work.kind == "train" or self_trains:
        stages.append(_cost(_TRAINING[mode], min(size, _MOST_TRAINING)))
    if work.kind == "annotate" and mode == "segment" and "tracks" in work.outputs:
        stages.append(_cost(_STATE_TRACKS, size))
    return Cost(sum(stage.seconds for stage in stages), max(stage.mb for stage in stages))


def _cost(rates: Rates, size: float) -> Cost:
    return Cost(
        rates.seconds + rates.seconds_per_megabase * size,
        rates.mb + rates.mb_per_megabase * min(size, _LONGEST_CONTIG),
    )
