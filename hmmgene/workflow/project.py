"""What the Snakefile asks: which rules there are, and what each of their jobs needs."""

import atexit
import contextlib
import functools
import json
import os
import re
import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from snakemake.exceptions import WorkflowError
from snakemake.io import ancient

from hmmgene.errors import HmmgeneError, UsageError
from hmmgene.running.outputs import file_name, file_stem, text_formats
from hmmgene.running.tasks import TASKS
from hmmgene.workflow import ending, spares
from hmmgene.workflow.config import read_config
from hmmgene.workflow.dealing import memory_of, minutes_of, threads_of
from hmmgene.workflow.host import Host, as_is
from hmmgene.workflow.jobs import Input, Job, Run, read_job, write_job
from hmmgene.workflow.overwrites import refuse_overwrites
from hmmgene.workflow.plan import Circumstances, Plan
from hmmgene.workflow.receipts import Receipts
from hmmgene.workflow.samples import requested_work
from hmmgene.workflow.work import ATTEMPTS, Work, digest

STEPS_AHEAD = ("annotate", "prepare", "part", "gather")
_OTHER_RULES = ("all", "ready", "report", "check", "sample_file")
_LONGEST_NAME = 200  # of a folder
_STATE_TRACK = re.compile(r"\..+\.(bw|bedGraph\.gz)")  # a segment model names its own tracks

# Given an input that nothing makes, Snakemake tries another rule, or takes the file as it is.
_NOT_THIS_RULE = [as_is("(not among the outputs of any sample)")]
_PROJECTS: "dict[str, Project]" = {}


class PlainRule(NamedTuple):
    name: str
    ending: str  # of the ids of its work, after the wildcard
    outputs: dict[str, str]  # patterns within the folder of results


def open_project(workflow: Any, config: Mapping[str, Any]) -> "Project":
    """Snakemake reads a module again for each `use rule`, and all readings must share one plan."""
    host = Host(workflow)
    key = repr((id(workflow), host.with_prefix("results"), config))
    try:
        project = _PROJECTS.get(key) or _PROJECTS.setdefault(key, Project(host, config))
    except HmmgeneError as error:
        place = "configuration: " if isinstance(error, UsageError) else ""
        raise WorkflowError(f"{place}{error}") from None
    project.name_rules()
    return project


class Project:
    def __init__(self, host: Host, config: Mapping[str, Any]) -> None:
        self._host, self._config = host, read_config(config)
        self._root = host.storage_root()
        self.results = "" if self._config.results == "." else f"{self._config.results}/"
        self._results = Path((self._root or "") + host.with_prefix(self.results))
        name = quote(str(self._results), safe="").replace(".", "%2E")[-_LONGEST_NAME:]
        self.state = f".snakemake/hmmgene/{name}"

        self.run_variable = f"HMMGENE_RUN_{digest(name)}"  # how a cluster job finds its file
        if host.is_main:
            os.environ[self.run_variable] = (
                f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
            )
        self.run_name = os.environ[self.run_variable]
        self.run_folder = f"{self.state}/{self.run_name}"
        self._rules_file = f"{self.run_folder}/rules.json"
        self._jobs: dict[str, tuple[Job, Run]] = {}
        self._declared: dict[str, Work] = {}  # the work whose files Snakemake was asked for
        if host.is_main:
            self._begin()
        self.plain_rules = [PlainRule(*r) for r in json.loads(Path(self._rules_file).read_bytes())]

    def name_rules(self) -> None:
        """Resources that are set for `annotate` hold for every rule that annotates a sample."""
        stand_ins: dict[str, list[str]] = {name: [] for name in (*STEPS_AHEAD, *_OTHER_RULES)}
        for rule in self.plain_rules:
            task = rule.ending.removeprefix(".")
            stand_ins[rule.name] = [task, "annotate"] if task in TASKS else []
        self._host.name_rules(stand_ins)

    # The functions that the rules are made of. Snakemake knows their parameters by name.

    def everything(self, wildcards: Any) -> list[str]:
        """To list, touch or delete files, Snakemake must be shown those of a large cohort too."""
        plan, names = self._plan, []
        for work in plan.works.values() if self._host.only_looks or self._host.touches else ():
            declared = work.files().certain if plan.can_declare(work) else []
            others = [name for name in plan.receipts[work.id].files if name not in declared]
            names += declared[-1:] + [name for name in others if (self._results / name).exists()]
        return [self.results + name for name in names if not re.search("[{}<>]", name)]

    def report_inputs(self, wildcards: Any) -> list[str]:
        plan = self._plan
        if self._host.runs_jobs:
            self._host.keep_going()
        summaries = [Input(work.files().certain[-1], "result") for work in plan.plain.values()]
        job = Job(list(plan.works.values()), 1, [*summaries, plan.signal(plan.report)])
        return self._admit("report", job, plan.report)

    def plain_inputs(self, rule: str) -> Callable[[Any], list[str]]:
        def inputs(wildcards: Any) -> list[str]:
            name = self._job_name(rule, wildcards)
            if not self._host.is_main:
                return self._flagged(self._job(name)[0])
            work = self._plan.works.get(name)
            if not work or self._rule_of[name] != rule or not self._plan.can_declare(work):
                return _NOT_THIS_RULE
            return self._admit(name, self._plan.plain_job(work, self._host.forces_any), work)

        return inputs

    def inputs_ahead(self, rule: str) -> Callable[[Any], list[str]]:
        return lambda wildcards: self._flagged(self._job(self._job_name(rule, wildcards))[0])

    def awaited(self, wildcards: Any) -> list[str]:
        """The jobs that a signal waits for. The run's own file is newer than any signal."""
        markers = self._markers.get(wildcards.signal)
        return [*map(as_is, [*markers, self._rules_file])] if markers else _NOT_THIS_RULE

    def file_inputs(self, wildcards: Any) -> list[str]:
        plan, work = self._plan, self._work_behind(wildcards.file)
        if not work or wildcards.file in self._spared:
            return _NOT_THIS_RULE
        inputs = [plan.signal(work)]
        if plan.can_declare(work):
            may_run = work.id in plan.stale or work.id in plan.follows_rules
            inputs.append(Input(work.files().certain[-1], "result", ancient=not may_run))
        return self._admit(wildcards.file, Job([work], 1, inputs, confirms=True), work)

    def command(self, wildcards: Any, threads: int) -> list[str]:
        """A parameter that depends on `threads` is no reason for Snakemake to run a job again."""
        return self._host.command()

    def job_file(self, rule: str) -> Callable[[Any, int], str]:
        return lambda wildcards, threads: self._job_file(self._job_name(rule, wildcards))

    def threads(self, rule: str) -> Callable[[Any], int]:
        def threads(wildcards: Any) -> int:
            return threads_of(self._job(self._job_name(rule, wildcards))[0], self._config)

        return threads

    def memory(self, rule: str) -> Callable[[Any, int, int], int]:
        def mem_mb(wildcards: Any, threads: int, attempt: int) -> int:
            job, run = self._job(self._job_name(rule, wildcards))
            return memory_of(job, threads, run.on_cluster) * _growth(attempt)

        return mem_mb

    def minutes(self, rule: str) -> Callable[[Any, int], int]:
        def runtime(wildcards: Any, attempt: int) -> int:
            return minutes_of(self._job(self._job_name(rule, wildcards))[0]) * _growth(attempt)

        return runtime

    # Jobs and their files.

    def _job_name(self, rule: str, wildcards: Any) -> str:
        if rule in STEPS_AHEAD:
            return f"{rule}-{wildcards.number}"
        if rule in _OTHER_RULES:
            return str(wildcards.file) if rule == "sample_file" else "report"
        return next(
            wildcards.sample + each.ending for each in self.plain_rules if each.name == rule
        )

    def _job_file(self, name: str) -> str:
        return f"{self.run_folder}/{name}.job"

    def _job(self, name: str) -> tuple[Job, Run]:
        if name not in self._jobs:
            if self._host.is_main:
                self._admit(name, self._plan.jobs_ahead.get(name) or Job([]))
            else:
                self._jobs[name] = read_job(self._job_file(name))
        return self._jobs[name]

    def _is_refused(self, job_file: str) -> bool:
        """Whether the job came to its end and recorded why it failed, so it was not killed."""
        job, _ = self._jobs.get(Path(job_file).stem, (Job([]), None))
        receipts = Receipts(self._results)
        return bool(job.works) and all(ending.has_failed(w, receipts, self._run) for w in job.works)

    def _admit(self, name: str, job: Job, declared: Work | None = None) -> list[str]:
        """Prepare for a job that Snakemake is about to add to its graph, and return its inputs."""
        self._jobs[name] = job, self._run
        if self._host.runs_jobs:
            write_job(self._job_file(name), job, self._run)
        if declared and declared.id not in self._declared:
            self._declared[declared.id] = declared
            self._set_signal(declared)
            if self._host.runs_jobs and declared.kind != "report":
                spares.keep(self._plan.receipts, declared)
        return self._flagged(job)

    def _set_signal(self, work: Work) -> None:
        """Snakemake also compares the content of a small file, so a new signal names its run."""
        signal = self._plan.signal(work)
        path = Path(signal.path)
        if not signal.ancient or not path.exists():
            path.write_text(self.run_name)
        if markers := self._plan.markers_ahead(work):
            self._markers[path.name] = markers
            os.utime(path, (1, 1))  # Snakemake takes the time 0 for no time

    def _flagged(self, job: Job) -> list[str]:
        return [ancient(self._path(i)) if i.ancient else self._path(i) for i in job.inputs]

    def _path(self, file: Input) -> str:
        if file.place == "stored":
            return self._host.stored(file.path.removeprefix(self._root or ""))
        return self.results + file.path if file.place == "result" else as_is(file.path)

    def _work_behind(self, file: str) -> Work | None:
        """The work that may write a file that no plain rule declares."""
        works, dots = self._plan.works, [i for i, letter in enumerate(file) if letter == "."]
        ids = [f"{file[:dot]}.{task}" for dot in reversed(dots) for task in TASKS]
        for work in filter(None, map(works.get, [file.removesuffix(".json"), *ids])):
            certain, possible = work.files()
            if file in certain and self._plan.can_declare(work):
                return None
            has_states = work.task == "segment" and "tracks" in work.outputs
            rest = file.removeprefix(file_stem(work.name))
            if file in certain + possible or (has_states and _STATE_TRACK.fullmatch(rest)):
                return work
        return None

    # The main process.

    def _begin(self) -> None:
        self._works = requested_work(self._config, self._results, self._root or "")
        sheets = [self._config.samples] if isinstance(self._config.samples, str) else []
        self._spared = refuse_overwrites(self._works, sheets, self._results)
        self._markers: dict[str, list[str]] = {}  # by the name of the signal that waits for them
        rules, self._rule_of = _plain_rules(self._works)
        os.makedirs(self.run_folder)
        os.makedirs(f"{self.state}/ready", exist_ok=True)
        Path(self._rules_file).write_text(json.dumps(rules))
        self._host.retry_unless(self._is_refused)
        atexit.register(self._end, os.getcwd())

    @functools.cached_property
    def _run(self) -> Run:
        return Run(self.run_name, str(self._results), not self._host.cores, self._spared)

    @functools.cached_property
    def _plan(self) -> Plan:
        """Made on first use, because only then are the executor and all other rules known."""
        host, root = self._host, self._root
        others = host.other_rules()

        def is_made_by_rule(path: str) -> bool:
            if others and root is not None:
                path = host.stored(path.removeprefix(root))
            return any(rule.is_producer(path) for rule in others)

        def is_forced(work: Work) -> bool:
            steps = () if work.kind == "train" else STEPS_AHEAD
            return host.forces_any and host.forces(self._rule_of.get(work.id, "report"), *steps)

        def is_stored(path: str) -> bool:
            return root is not None and is_made_by_rule(path)

        may_work_ahead = not (host.only_looks or host.touches)
        given = Circumstances(host.cores, may_work_ahead, is_forced, is_made_by_rule, is_stored)
        plan = Plan(self._works, self._config, self._results, self.run_folder, given)
        for work_id in plan.receipts.touched - plan.stale if host.runs_jobs else ():
            plan.receipts[work_id] = plan.receipts[work_id]  # spares the next run the checksums
        return plan

    def _end(self, working_folder: str) -> None:
        with contextlib.suppress(FileNotFoundError), contextlib.chdir(working_folder):
            works = [*self._works, self._plan.report] if self._declared else []
            declared = [work for work in works if work.id in self._declared]
            if declared and self._host.touches:
                ending.accept_files(declared, Receipts(self._results), self._run)
            elif declared and self._host.runs_jobs:
                command, job_file = self._host.command(in_rule=False), self._job_file("end")
                ending.conclude(self._plan, declared, self._run, command, job_file)
            shutil.rmtree(self.run_folder)


def _growth(attempt: int) -> int:
    """Requests double with each attempt but the last, which leaves out the work that killed it."""
    return 1 << (min(attempt, ATTEMPTS - 1) - 1)


def _plain_rules(works: list[Work]) -> tuple[list[PlainRule], dict[str, str]]:
    """The rules, and the name of each work's rule by its id.

    A rule's outputs are fixed, so samples with other outputs get another rule, such as `genes_2`.
    """
    model = {"model": "models/{sample}.model", "report": "models/{sample}.model.json"}
    rules = {
        "train": PlainRule("train", ".model", model),
        "evaluate": PlainRule("evaluate", ".evaluation", {"accuracy": "{sample}.evaluation.json"}),
    }
    rule_of = {}
    for work in works:
        key = work.kind if work.kind in rules else f"{work.task} {work.outputs}"
        if key not in rules:
            count = 1 + sum(rule.ending == f".{work.task}" for rule in rules.values())
            name = work.task if count == 1 else f"{work.task}_{count}"
            formats = [*text_formats(work.outputs, None), "json"]
            outputs = {each: file_name(TASKS[work.task], "{sample}", each) for each in formats}
            rules[key] = PlainRule(name, f".{work.task}", outputs)
        rule_of[work.id] = rules[key].name
    return list(rules.values()), rule_of
