"""Dealing the work that is not yet done into jobs: small samples together, large ones split."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hmmgene.workflow.config import Config
from hmmgene.workflow.costs import cost_of, megabases
from hmmgene.workflow.work import Work, digest

STEPS = ("train", "annotate", "prepare", "part", "gather")
MOST_PARTS = 64  # each part reads the whole input, so more would gain little

_MEMORY_MARGIN = 1.5
_TIME_MARGIN = 3  # for slower CPUs and a busy file system
_START_MINUTES = 5  # covers compiling the kernels


class Job(NamedTuple):
    step: str
    works: Sequence[Work]
    threads: int
    mem_mb: int
    minutes: int


class _Unit(NamedTuple):
    """Work that stays together in one job."""

    seconds: float
    works: list[Work]


def plan_jobs(
    works: Sequence[Work], is_done: Callable[[Work], bool], config: Config, cores: int | None
) -> list[Job]:
    """`cores` are those of this machine, or None on a cluster."""
    alone: list[tuple[str, _Unit]] = []
    batchable: defaultdict[tuple[str, ...], list[_Unit]] = defaultdict(list)
    for first, *rest in _with_evaluations([work for work in works if not is_done(work)]):
        if first.kind == "train":
            alone.append(("train", _unit([first])))
        elif first.kind == "annotate" and (parts := _parts(first, config, cores)) > 1:
            *pieces, gather = _scatter(first, parts)
            alone += [(piece.kind, _unit([piece])) for piece in pieces if not is_done(piece)]
            alone.append(("gather", _unit([gather, *rest])))
        else:
            models = tuple(first.needs) if first.kind == "annotate" else ()
            batchable[models].append(_unit([first, *rest]))

    limit = config.batch_minutes * 60
    jobs = [_job(step, unit, cores or _threads(unit, limit, config)) for step, unit in alone]
    total = sum(unit.seconds for units in batchable.values() for unit in units)
    if cores and total:  # whole rounds of equal jobs keep every core busy to the end
        limit = total / cores / max(math.ceil(total / cores / limit), 1)
    for units in batchable.values():
        for batch in _batches(units, limit):
            share = int(cores * batch.seconds / total + 0.25) if cores else 0
            threads = max(share, 1) if cores else _threads(batch, limit, config)
            jobs.append(_job("annotate", batch, threads))
    return jobs


def _with_evaluations(works: Sequence[Work]) -> list[list[Work]]:
    groups: list[list[Work]] = []
    for work in works:
        if work.kind == "evaluate" and groups and groups[-1][0].id in work.needs:
            groups[-1].append(work)
        else:
            groups.append([work])
    return groups


def _unit(works: list[Work]) -> _Unit:
    return _Unit(sum(cost_of(work).seconds for work in works), works)


def _parts(work: Work, config: Config, cores: int | None) -> int:
    if not isinstance(config.scatter_megabases, str):
        parts = megabases(work.sources) / config.scatter_megabases
    elif cores:  # on one machine, threads do the same without the files in between
        parts = 1
    else:
        seconds = cost_of(work._replace(kind="part", parts=1)).seconds
        parts = seconds / (config.batch_minutes * 60 * config.cluster_threads)
    return min(math.ceil(parts), MOST_PARTS)


def _scatter(work: Work, parts: int) -> Iterator[Work]:
    prepare = work._replace(kind="prepare", id=f"{work.id}.parts/model", outputs=())
    yield prepare
    split = work._replace(
        kind="part", key=digest(work.key, work.outputs, parts), needs=[prepare.id], parts=parts
    )
    pieces = [split._replace(id=f"{work.id}.parts/{part}", part=part) for part in range(parts)]
    yield from pieces
    yield work._replace(needs=[piece.id for piece in pieces], parts=parts)


def _batches(units: list[_Unit], limit: float) -> list[_Unit]:
    """Batches of about `limit` seconds: each unit in turn, longest first, joins the lightest."""
    large = [unit for unit in units if unit.seconds >= limit]
    small = sorted((unit for unit in units if unit.seconds < limit), key=lambda u: -u.seconds)
    count = math.ceil(sum(unit.seconds for unit in small) / limit - 1e-6) or 1
    heap: list[tuple[float, int, list[Work]]] = [(0, number, []) for number in range(count)]
    for unit in small:
        seconds, number, works = heap[0]
        works += unit.works
        heapq.heapreplace(heap, (seconds + unit.seconds, number, works))
    return large + [_Unit(seconds, works) for seconds, _, works in heap if works]


def _threads(unit: _Unit, limit: float, config: Config) -> int:
    return max(min(round(unit.seconds / limit), config.cluster_threads), 1)


def _job(step: str, unit: _Unit, threads: int) -> Job:
    """The time is for one thread, since not every stage can use more."""
    threads = max(work.threads for work in unit.works) or (1 if step == "gather" else threads)
    mem_mb = math.ceil(_MEMORY_MARGIN * max(cost_of(work).mb for work in unit.works))
    minutes = _START_MINUTES + math.ceil(_TIME_MARGIN * unit.seconds / 60)
    return Job(step, unit.works, threads, mem_mb, minutes)
