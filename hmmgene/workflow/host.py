"""The Snakemake process that the rules run in.

Snakemake's language cannot ask how it was called. Every look at its `workflow` object is in this
file, and is the reason for the bounds on its version.
"""

import dataclasses
import sys
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from snakemake.io import flag
from snakemake.jobs import Job
from snakemake.path_modifier import PATH_MODIFIER_FLAG

from hmmgene.errors import UsageError


def as_is(path: str) -> str:
    """A path that gets neither a module's prefix nor a storage provider.

    So does `local()`, but under `--shared-fs-usage` it also keeps the job off the cluster.
    """
    return flag(path, PATH_MODIFIER_FLAG)  # type: ignore[no-any-return]


class Host:
    def __init__(self, workflow: Any) -> None:
        self._workflow = workflow
        self._modifier = workflow.modifier  # what the importer of this module asked for
        self._own_rules: set[str] = set()

    # Known while the Snakefile is read.

    @property
    def is_main(self) -> bool:
        """As opposed to the process that runs one job on a cluster."""
        return bool(self._workflow.is_main_process)

    def with_prefix(self, path: str) -> str:
        """The importer of a module may have put a prefix before all of its paths."""
        return str(self._modifier.path_modifier.replace_prefix(path))

    def storage_root(self) -> str | None:
        """Where a default storage provider keeps files: "" or a folder and a slash."""
        settings = self._workflow.storage_settings
        if settings.default_storage_provider not in (None, "fs"):
            raise UsageError("the jobs need a shared file system, so the storage provider is fs")
        prefix = settings.default_storage_prefix or ""
        return settings.default_storage_provider and prefix and f"{prefix.removesuffix('/')}/"

    def stored(self, path: str) -> str:
        """A path as the default storage provider serves it, without a module's prefix."""
        return self._modifier.path_modifier.apply_default_storage(path)  # type: ignore[no-any-return]

    def name_rules(self, stand_ins: Mapping[str, Collection[str]]) -> None:
        """Each of our rules, and those whose `--set-resources` and `--set-threads` it follows."""
        rename, settings = self._workflow.modifier.modify_rulename, self._workflow.resource_settings
        self._own_rules.update(map(rename, stand_ins))
        changes: dict[str, dict[str, Any]] = {}
        for field in ("overwrite_resources", "overwrite_threads"):
            given = dict(getattr(settings, field))
            for rule, others in stand_ins.items():
                for other in given.keys() & map(rename, others):
                    changes.setdefault(field, dict(given)).setdefault(rename(rule), given[other])
        if changes:
            self._workflow.resource_settings = dataclasses.replace(settings, **changes)

    # Known only once Snakemake asks for inputs.

    @property
    def touches(self) -> bool:
        return bool(self._workflow.touch)

    @property
    def only_looks(self) -> bool:
        """As for `--summary`, `--dag` and `--delete-all-output`."""
        return self._workflow.executor_plugin is None

    @property
    def runs_jobs(self) -> bool:
        return not (self.only_looks or self.touches or self._workflow.dryrun)

    @property
    def cores(self) -> int | None:
        """None on a cluster. A dry run hides the executor, but not its limit on jobs."""
        limits = self._workflow.resource_settings
        on_cluster = self._workflow.non_local_exec if self.runs_jobs else limits.nodes
        return None if on_cluster else limits.cores or 1

    @property
    def forces_any(self) -> bool:
        settings = self._workflow.dag_settings
        return bool(settings.forceall or settings.forcetargets or settings.forcerun)

    def forces(self, *rules: str) -> bool:
        settings = self._workflow.dag_settings
        named = {str(name) for name in settings.forcerun}
        return settings.forceall or not named.isdisjoint(map(self._modifier.modify_rulename, rules))

    def other_rules(self) -> list[Any]:
        """The rules of the workflow that imports ours. Each has `is_producer(path)`."""
        return [rule for rule in self._workflow.rules if rule.name not in self._own_rules]

    def keep_going(self) -> None:
        """As with `--keep-going`, so that one bad sample does not hold up the others."""
        self._workflow.execution_settings.keep_going = True

    def retry_unless(self, is_refused: Callable[[str], bool]) -> None:
        """`retries` belongs to a rule, but a job whose input was refused would only fail again.

        `is_refused` gets the file of one of our jobs, when that job has failed.
        """
        usual = Job.restart_times.fget

        def retries(job: Any) -> int:
            is_ours = job.rule.workflow is self._workflow and job.rule.name in self._own_rules
            return 0 if is_ours and is_refused(job.params.get("job", "")) else int(usual(job))

        Job.restart_times = property(retries)

    def command(self, in_rule: bool = True) -> list[str]:
        """`hmmgene`, from the copy of the package that holds these rules."""
        methods = {method.name for method in self._workflow.deployment_settings.deployment_method}
        python = "python" if in_rule and "CONDA" in methods else sys.executable
        return [python, "-P", str(Path(__file__).with_name("launch.py"))]
