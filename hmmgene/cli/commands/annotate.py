"""`hmmgene genes`, `hmmgene cpg` and `hmmgene segment`, which differ only in their task."""

import argparse
import logging
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from hmmgene.cli.commands.flags import Once, add_inputs, add_option
from hmmgene.cli.console import progress_bar
from hmmgene.errors import HmmgeneError, InputError, UsageError
from hmmgene.running.outputs import ON_REQUEST, choose_outputs, task_outputs
from hmmgene.running.settings import annotating_options, option_types, parse_options, parse_threads
from hmmgene.running.tasks import TASKS, sample_name

log = logging.getLogger("hmmgene")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    task = TASKS[parser.get_default("command")]
    add_inputs(parser, "DIR", "the folder for the results, made if need be")
    parser.add_argument(
        "--outputs",
        action=Once,
        metavar="LIST",
        help=f"some of {','.join(task_outputs(task))}; default: all that apply"
        + (f", except {','.join(ON_REQUEST)}" if task.name == "genes" else ""),
    )
    parser.add_argument(
        "--sample",
        action=Once,
        metavar="NAME",
        help="the name of the output files, for one input; default: the input's name",
    )
    group = parser.add_argument_group("annotation")
    for field in annotating_options(task.options):
        add_option(group, task.options, field)


def run(arguments: argparse.Namespace) -> int:
    task = TASKS[arguments.command]
    values = {name: getattr(arguments, name, None) for name in option_types(task.options)}
    options = parse_options(task.options, values)
    if task.name == "segment" and not options.model:
        raise UsageError("--model is required")
    outputs = choose_outputs(options, arguments.outputs)
    threads = parse_threads(arguments.threads)
    samples = _name_samples(arguments.inputs, arguments.sample)
    if len(samples) > 1 and getattr(options, "locus_tag", None) not in (None, "auto"):
        raise UsageError("samples cannot share a locus tag prefix; use --locus-tag auto")

    from hmmgene.running.run import Job, run_jobs

    # As with `genes *.fna -o .` run twice, one sample's output may be another sample's input.
    folder = arguments.output
    spared = [path for path in samples.values() if _may_be_output(path, folder)]
    jobs = [Job(name, path, options, folder, outputs, spared) for name, path in samples.items()]
    refusals: Counter[str] = Counter()
    with progress_bar(len(jobs)) as progress:
        for job, outcome in run_jobs(jobs, threads, progress.add_bases):
            progress.add_sample()
            if isinstance(outcome, UsageError):
                raise outcome
            if isinstance(outcome, HmmgeneError):
                if not refusals[str(outcome)]:  # a bad model or mask fails every sample alike
                    log.error("%s", outcome)
                refusals[str(outcome)] += 1
            else:
                log.info("%s: %s", job.sample, _what_was_found(outcome["counts"], task.noun))
    if refusals and len(jobs) > 1:
        log.info("%d of %d samples were refused", refusals.total(), len(jobs))
    return 1 if refusals else 0


def _what_was_found(counts: Mapping[str, int], noun: str) -> str:
    def counted(number: int, plural: str) -> str:
        return f"{number:,} {plural.removesuffix('s') if number == 1 else plural}"

    text = f"{counted(counts[noun], noun)} in {counts['bases']:,} bases"
    rna_genes = sum(counts.get(kind, 0) for kind in ("trna", "rrna", "tmrna"))
    return f"{text}, and {counted(rna_genes, 'RNA genes')}" if rna_genes else text


def _may_be_output(path: Path, folder: Path) -> bool:
    parent, name = os.path.split(os.path.realpath(path))
    return ".genes." in name and parent == os.path.realpath(folder)


def _name_samples(paths: list[Path], chosen_name: str | None) -> dict[str, Path]:
    if chosen_name is not None:
        if len(paths) > 1:
            raise UsageError(f"--sample names one input, but {len(paths)} were given")
        if not chosen_name.strip():
            raise UsageError("--sample needs a name")
        return {chosen_name.strip(): paths[0]}
    samples: dict[str, Path] = {}
    for path in paths:
        name = sample_name(path)
        if name in samples:
            cause = f"has the same sample name, {name!r}, as {samples[name]}; rename one of them"
            cause += ", or run each with its own --sample"
            raise InputError(path, cause)
        samples[name] = path
    return samples
