"""Dealing work into jobs: small samples together, large ones split, and what each job asks for."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hmmgene.workflow.config import Config
from hmmgene.workflow.costs import cost_of, megabases
from hmmgene.workflow.jobs import Job
from hmmgene.workflow.work import Work, digest

MOST_PARTS = 64  # each part reads the whole input, so more would gain little

_MEMORY_MARGIN = 1.5
_TIME_MARGIN = 3  # for slower CPUs and a busy file system
_START_MINUTES = 5  # covers compiling the kernels
_SNAKEMAKE_MB = 350  # SLURM's plugin runs two Snakemake processes inside each allocation
_CONFIRMING_MB = 100


class _Unit(NamedTuple):
    """Work that stays together in one job."""

    seconds: float
    works: list[Work]


def batches(works: Sequence[Work], config: Config, cores: int | None) -> list[Job]:
    """`cores` are those of this machine, or None on a cluster."""
    alike: defaultdict[tuple[str, ...], list[_Unit]] = defaultdict(list)
    for group in _with_evaluations(works):
        # A batch waits for all that its members need, so only those that wait alike share one.
        awaited = tuple(group[0].needs) if group[0].kind == "annotate" else ("annotations",)
        alike[awaited].append(_Unit(_seconds(group), group))
    limit = config.batch_minutes * 60
    total = sum(unit.seconds for units in alike.values() for unit in units)
    if cores and total:  # whole rounds of equal jobs keep every core busy to the end
        limit = total / cores / math.ceil(total / cores / limit)
    return [
        Job(batch.works, share_of_cores(batch.seconds, total, cores))
        for units in alike.values()
        for batch in _fill(units, limit)
    ]


def share_of_cores(seconds: float, total: float, cores: int | None) -> int:
    """Rounded down unless it is nearly one more, so that the jobs fit side by side."""
    return max(int(cores * seconds / total + 0.25), 1) if cores else 0


def _with_evaluations(works: Sequence[Work]) -> list[list[Work]]:
    groups: list[list[Work]] = []
    for work in works:
        if work.kind == "evaluate" and groups and groups[-1][0].id in work.needs:
            groups[-1].append(work)
        else:
            groups.append([work])
    return groups


def _fill(units: list[_Unit], limit: float) -> list[_Unit]:
    """Batches of about `limit` seconds: each unit in turn, longest first, joins the lightest."""
    large = [unit for unit in units if unit.seconds >= limit]
    small = sorted((unit for unit in units if unit.seconds < limit), key=lambda u: -u.seconds)
    rounding = 1e-6  # the limit may divide the sum exactly
    count = math.ceil(sum(unit.seconds for unit in small) / limit - rounding) or 1
    heap: list[tuple[float, int, list[Work]]] = [(0, number, []) for number in range(count)]
    for unit in small:
        seconds, number, works = heap[0]
        works += unit.works
        heapq.heapreplace(heap, (seconds + unit.seconds, number, works))
    return large + [_Unit(seconds, works) for seconds, _, works in heap if works]


def scatter(work: Work, config: Config, cores: int | None) -> list[Work]:
    """The steps of a sample that is split: prepare, each part, gather. Otherwise nothing."""
    if not isinstance(config.scatter_megabases, str):
        parts = megabases(work.sources) / config.scatter_megabases
    elif cores:  # on one machine, threads do the same without the files in between
        parts = 1
    else:
        seconds = cost_of(work._replace(kind="part", parts=1)).seconds
        parts = seconds / (config.batch_minutes * 60 * config.cluster_threads)
    return list(_steps(work, min(math.ceil(parts), MOST_PARTS))) if parts > 1 else []


def _steps(work: Work, parts: int) -> Iterator[Work]:
    prepare = work._replace(kind="prepare", id=f"{work.id}.parts/model", outputs=())
    yield prepare
    key = digest(work.key, work.outputs, parts)
    split = work._replace(kind="part", key=key, needs=[prepare.id], parts=parts)
    pieces = [split._replace(id=f"{work.id}.parts/{part}", part=part) for part in range(parts)]
    yield from pieces
    yield work._replace(needs=[*work.needs, *(piece.id for piece in pieces)], parts=parts)


def threads_of(job: Job, config: Config) -> int:
    if job.confirms:
        return 1
    if chosen := max(work.threads for work in job.works) or job.threads:
        return chosen
    needed = round(_seconds(job.works) / (config.batch_minutes * 60))
    return max(min(needed, config.cluster_threads), 1)


def memory_of(job: Job, threads: int, on_cluster: bool) -> int:
    """In megabytes."""
    own = _CONFIRMING_MB if job.confirms else max(cost_of(work, threads).mb for work in job.works)
    return math.ceil(_MEMORY_MARGIN * own) + (_SNAKEMAKE_MB if on_cluster else 0)


def minutes_of(job: Job) -> int:
    """For one thread, since not every stage can use more."""
    seconds = 0 if job.confirms else _seconds(job.works)
    return _START_MINUTES + math.ceil(_TIME_MARGIN * seconds / 60)


def _seconds(works: Sequence[Work]) -> float:
    return sum(cost_of(work).seconds for work in works)
