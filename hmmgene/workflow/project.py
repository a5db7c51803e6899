"""What the Snakefile asks: which jobs a run has, and what each one needs.

The main process plans a run and writes a file for each job. Cluster jobs parse the Snakefile
again, but read only their own file, so they neither see another plan nor visit every sample.
"""

import functools
import itertools
import json
import os
import re
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from snakemake.exceptions import WorkflowError
from snakemake.io import local

from hmmgene.errors import HmmgeneError, UsageError
from hmmgene.running.outputs import file_name, task_outputs
from hmmgene.running.tasks import TASKS
from hmmgene.workflow.config import read_config
from hmmgene.workflow.plan import STEPS, plan_jobs
from hmmgene.workflow.samples import requested_work
from hmmgene.workflow.work import ATTEMPTS, Work, digest, is_done, receipt_path

_TRACKS = {"genes": r"coding\.(forward|reverse)", "cpg": "cpg", "segment": ".+"}


class Project:
    def __init__(self, workflow: Any, config: Mapping[str, Any]) -> None:
        self._workflow = workflow
        try:
            self.config = read_config(config)
            # The importer of a module may have put a prefix before all of its paths.
            self._results = Path(workflow.modifier.modify_path(f"{self.config.results}/"))
            self._works = (
                requested_work(self.config, self._results) if workflow.is_main_process else []
            )
        except HmmgeneError as error:
            place = "configuration: " if isinstance(error, UsageError) else ""
            raise WorkflowError(f"{place}{error}") from None
        self.name = quote(str(self._results), safe="")[-200:]
        self.runs = f".snakemake/hmmgene/{self.name}"
        self._read = functools.cache(lambda path: json.loads(Path(path).read_text()))
        self._work_ids = {work.id for work in self._works}
        self._job_names: dict[str, str] = {}  # by the id of the work that the job does

    def command(self, _wildcards: Any) -> list[str]:
        """`hmmgene`, from the copy of the package that holds these rules."""
        methods = {method.name for method in self._workflow.deployment_settings.deployment_method}
        python = "python" if "CONDA" in methods else sys.executable
        return [python, "-P", str(Path(__file__).with_name("launch.py"))]

    def all_jobs(self, _wildcards: Any) -> list[str]:
        return [
            local(f"{self._run}/{name}.done") for name in self._read(self.manifest(None))["jobs"]
        ]

    def manifest(self, _wildcards: Any) -> str:
        return local(f"{self._run}/manifest.json")

    def verdict(self, _wildcards: Any) -> str:
        return local(f"{self._run}/check.done")

    def earlier_jobs(self, step: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: [*map(local, self._job(step, wildcards)["after"])]

    def threads(self, step: str) -> Callable[[Any], int]:
        return lambda wildcards: self._job(step, wildcards)["threads"]

    def growing(self, step: str, resource: str) -> Callable[[Any, int], int]:
        """Doubles with each attempt but the last, which leaves out the work that killed it."""
        return lambda wildcards, attempt: (
            self._job(step, wildcards)[resource] * 2 ** (min(attempt, ATTEMPTS - 1) - 1)
        )

    def _job(self, step: str, wildcards: Any) -> Any:
        return self._read(f"{self.runs}/{wildcards.run}/{step}-{wildcards.job}.json")

    def producer(self, wildcards: Any) -> list[str]:
        """The job behind one sample's file, and that job's own file, which is newer."""
        run, work_id = self._run, self._work_behind(wildcards.file)
        if name := self._job_names.get(work_id):
            return [local(f"{run}/{name}.done"), local(f"{run}/{name}.json")]
        targets = map(os.path.abspath, self._workflow.dag_settings.targets)
        if work_id and os.path.abspath(self._results / wildcards.file) in targets:
            return []
        # Given an input that nothing makes, Snakemake takes an existing file as it is.
        return ["(no sample has this file)"]

    def receipt(self, wildcards: Any) -> str:
        return receipt_path(self._results, self._work_behind(wildcards.file))

    def _work_behind(self, file: str) -> str:
        """The id of the work that writes a file, or "" if none does."""
        if file.endswith(".evaluation.json") and file.removesuffix(".json") in self._work_ids:
            return file.removesuffix(".json")
        stems = [file[:index] for index, letter in enumerate(file) if letter == "."]
        for stem, task in itertools.product(reversed(stems), TASKS.values()):
            names = [file_name(task, stem, output) for output in (*task_outputs(task), "json")]
            tracks = rf"\.({_TRACKS[task.name]})\.(bw|bedGraph\.gz)"
            is_output = file in names or re.fullmatch(tracks, file.removeprefix(stem))
            if is_output and f"{stem}.{task.name}" in self._work_ids:
                return f"{stem}.{task.name}"
        return ""

    @functools.cached_property
    def _run(self) -> Path:
        """Planned on first use, because only then are the executor and forced rules known."""
        results, works, settings = self._results, self._works, self._workflow.dag_settings
        forced = settings.forceall or any(str(rule).endswith(STEPS) for rule in settings.forcerun)

        def up_to_date(work: Work) -> bool:
            return not forced and is_done(results, work)

        jobs = plan_jobs(works, up_to_date, self.config, self._cores())
        request = digest([(work.id, work.key, work.outputs) for work in works])
        for verdict in [] if jobs else Path(self.runs).glob("*/check.done"):
            if verdict.with_name(request).exists():
                return verdict.parent  # the same run again, in which Snakemake finds nothing to do

        run = Path(self.runs, f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}")
        run.mkdir(parents=True)
        (run / request).touch()
        names = [f"{job.step}-{number}" for number, job in enumerate(jobs, 1)]
        for name, job in zip(names, jobs, strict=True):
            self._job_names |= {work.id: name for work in job.works}
        shared = {"results": str(results), "run": run.name, "forced": forced}
        shared["cluster"] = not self._cores()
        for name, job in zip(names, jobs, strict=True):
            needed = {self._job_names.get(need, name) for work in job.works for need in work.needs}
            after = [f"{run}/{other}.done" for other in sorted(needed - {name})]
            (run / f"{name}.json").write_text(json.dumps(shared | job._asdict() | {"after": after}))
        (run / "manifest.json").write_text(json.dumps(shared | {"jobs": names, "works": works}))
        return run

    def _cores(self) -> int | None:
        """None on a cluster. A dry run hides the executor, but not its limit on jobs."""
        workflow, limits = self._workflow, self._workflow.resource_settings
        on_cluster = limits.nodes if workflow.dryrun else workflow.non_local_exec
        return None if on_cluster else limits.cores or 1
