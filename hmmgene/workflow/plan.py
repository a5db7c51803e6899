"""The plan of one run: which work is out of date, and which job does it.

Every piece of work has a plain rule that declares its files. In a large cohort, and for a sample
that is split, other jobs do the work ahead of that rule. The plain rule then runs only if
something asks for those files, and it just confirms them.

A plain job learns of both through one input, its signal: a small file that is ancient if the work
is up to date, new if it is not, and made by the rule `ready` if other jobs must come first.
"""

import functools
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from hmmgene.workflow.config import Config
from hmmgene.workflow.costs import cost_of
from hmmgene.workflow.dealing import batches, scatter, share_of_cores
from hmmgene.workflow.jobs import Input, Job
from hmmgene.workflow.receipts import Receipts
from hmmgene.workflow.work import Work, digest, report_work

_PATTERN_MARKS = re.compile(r"[{}<>]")  # Snakemake reads them as wildcards and path variables
_SAFE_WILDCARD = re.compile(r"[\w.+@-]+")  # executors paste wildcards into shell commands


class Circumstances(NamedTuple):
    """What only Snakemake knows."""

    cores: int | None  # None on a cluster
    may_work_ahead: bool = True  # not if files are only listed, touched or deleted
    is_forced: Callable[[Work], bool] = lambda work: False
    is_made_by_rule: Callable[[str], bool] = lambda path: False
    is_stored: Callable[[str], bool] = lambda path: False


class Plan:
    def __init__(
        self,
        works: Sequence[Work],
        config: Config,
        results: Path,
        folder: str,
        circumstances: Circumstances,
    ) -> None:
        """`folder` is the run's own, inside the one that holds the signals."""
        self.works = {work.id: work for work in works}
        self.report = report_work(works)
        self.receipts = Receipts(results)
        self.jobs_ahead: dict[str, Job] = {}  # by names such as annotate-1
        self._config, self._folder, self._given = config, folder, circumstances
        self._job_names: dict[str, str] = {}  # by the id of the work that the job does ahead
        self._made = {p for work in works for p in work.inputs if circumstances.is_made_by_rule(p)}

        self.follows_rules: set[str] = set()  # ids of the work that only Snakemake can judge
        self.stale: set[str] = set()
        for work in [*works, self.report]:
            self._judge(work)
        self.plain = self._choose_plain()
        if circumstances.may_work_ahead:
            self._work_ahead()

    def can_declare(self, work: Work) -> bool:
        """Whether the sample's name can be a wildcard."""
        if self._given.cores:
            return not _PATTERN_MARKS.search(work.id)
        return bool(_SAFE_WILDCARD.fullmatch(work.id))

    def signal(self, work: Work) -> Input:
        name = digest(work.id) if _PATTERN_MARKS.search(work.id) else work.id
        path = f"{os.path.dirname(self._folder)}/ready/{name}"
        return Input(path, "as is", ancient=work.id not in self.stale)

    def markers_ahead(self, work: Work) -> list[str]:
        """The outputs of the jobs that the work's signal waits for."""
        if work.kind == "report":
            return [self._marker(name) for name in self.jobs_ahead]
        return [self._marker(self._job_names[work.id])] if work.id in self._job_names else []

    def plain_job(self, work: Work, forced: bool) -> Job:
        inputs = [*self._declared_inputs(work), *self._results_needed(work), self.signal(work)]
        seconds = cost_of(work).seconds
        threads = share_of_cores(seconds, max(self._plain_seconds, seconds), self._given.cores)
        threads = 1 if work.kind == "evaluate" else threads
        return Job([work], threads, inputs, forced, confirms=work.id in self._job_names)

    def _judge(self, work: Work) -> None:
        if work.kind != "report" and (
            self._made.intersection(work.inputs) or self.follows_rules.intersection(work.needs)
        ):
            self.follows_rules.add(work.id)
        if (
            self._given.is_forced(work)
            or self.stale.intersection(work.needs)
            or (work.id in self.follows_rules and not self.can_declare(work))  # its job will tell
            or not self.receipts.is_done(work, self._made)
        ):
            self.stale.add(work.id)

    def _choose_plain(self) -> dict[str, Work]:
        """The work whose declared files the report asks for."""
        samples = {work.name for work in self.works.values() if work.kind == "annotate"}
        is_small = len(samples) <= self._config.batch_above
        plain = {}
        lacking: set[str] = set()
        for work in self.works.values():
            if work.kind == "train":
                plain[work.id] = work
            elif (is_small or work.id in self.follows_rules) and self.can_declare(work):
                # A plain job needs its inputs to start; a batch records that they are missing.
                required = [work.reference] if work.reference else work.sources
                if lacking.intersection(work.needs) or not all(map(self._is_there, required)):
                    lacking.add(work.id)
                else:
                    plain[work.id] = work
        return plain

    def _work_ahead(self) -> None:
        cores, together = self._given.cores, []
        for work in self.works.values():
            if work.id not in self.stale:
                continue
            steps = scatter(work, self._config, cores) if work.kind == "annotate" else []
            if steps:
                self._add_steps(steps)
            elif work.id not in self.plain:
                together.append(work)
        for job in batches(together, self._config, cores):
            self._add("annotate", job, any(map(self._given.is_forced, job.works)))
        for name, job in self.jobs_ahead.items():
            self.jobs_ahead[name] = job._replace(inputs=self._inputs_ahead(name, job))

    def _add_steps(self, steps: list[Work]) -> None:
        """An interrupted sample resumes with the steps that it lacks."""
        *pieces, whole = steps
        forced = self._given.is_forced(whole)
        may_change = whole.id in self.follows_rules or self.stale.intersection(pieces[0].needs)
        may_resume = not forced and not may_change and self.receipts.is_done(pieces[0])
        for piece in pieces:
            if not (may_resume and self.receipts.is_done(piece)):
                self._add(piece.kind, Job([piece], self._given.cores or 0), forced)
        self._add("gather", Job([whole], threads=1), forced)

    def _add(self, rule: str, job: Job, forced: bool) -> None:
        name = f"{rule}-{len(self.jobs_ahead) + 1}"
        self.jobs_ahead[name] = job._replace(forced=forced)
        self._job_names |= {work.id: name for work in job.works}

    def _inputs_ahead(self, name: str, job: Job) -> list[Input]:
        """Of the user's files, only those that rules make: thousands would slow Snakemake down."""
        inputs = []
        for work in job.works:
            inputs += self._declared_inputs(work, self._made.__contains__)
            inputs += self._results_needed(work, self.plain.__contains__)
            earlier = {self._job_names.get(need, name) for need in work.needs} - {name}
            inputs += [Input(self._marker(other), "as is") for other in sorted(earlier)]
        return list(dict.fromkeys(inputs))

    def _declared_inputs(
        self, work: Work, is_wanted: Callable[[str], bool] | None = None
    ) -> list[Input]:
        """A missing input would stop the whole run, so the job is left to report it."""
        return [
            Input(path, "stored" if self._given.is_stored(path) else "as is")
            for path in filter(is_wanted or self._is_there, work.inputs)
            if not _PATTERN_MARKS.search(path)
        ]

    def _results_needed(
        self, work: Work, is_wanted: Callable[[str], bool] | None = None
    ) -> list[Input]:
        """A trained model, or the GFF3 to evaluate. Each is the first file of its work."""
        needs = filter(is_wanted, work.needs)
        return [Input(self.works[need].files().certain[0], "result") for need in needs]

    def _is_there(self, path: str) -> bool:
        """A stored model's name may also be that of a folder."""
        return path in self._made or (os.path.exists(path) and not os.path.isdir(path))

    def _marker(self, job_name: str) -> str:
        return f"{self._folder}/{job_name}.done"

    @functools.cached_property
    def _plain_seconds(self) -> float:
        may_run = (self.stale | self.follows_rules) - self._job_names.keys()
        return sum(cost_of(work).seconds for work in self.plain.values() if work.id in may_run)
