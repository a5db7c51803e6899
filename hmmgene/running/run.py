"""Running a task on samples: choose the model, annotate batch by batch, write the files."""

import dataclasses
import os
import traceback
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from hmmgene.compute.threads import ordered_map
from hmmgene.errors import HmmgeneError, InputError
from hmmgene.features import Annotation, Annotator
from hmmgene.io.atomic import atomic_open, check_replaceable, staged_folder
from hmmgene.io.sequences.samples import Sequences, open_sequences
from hmmgene.options import CpgOptions, GeneOptions, Options, SegmentOptions
from hmmgene.running.finders import finds_spliced_genes, train
from hmmgene.running.finders import prepare as prepare
from hmmgene.running.outputs import choose_outputs, job_files
from hmmgene.running.results import Rendered, render, write_results
from hmmgene.running.summary import Summary, describe
from hmmgene.running.tasks import is_eukaryote
from hmmgene.sequence.dna import Contigs

Result = TypeVar("Result")
Progress = Callable[[int], object]  # told the number of bases in each finished batch

SMALL_FILE = 16_000_000  # bytes; such samples run side by side
_OVERLAP_BASES = 16_000_000  # two batches are worked on at once only up to this size


class Job(NamedTuple):
    """One task on one sample. The type of the options selects the task."""

    sample: str
    source: Any  # a Path, or whatever else `open_sequences` takes
    options: Options
    folder: Path
    outputs: Sequence[str] | None = None  # as from `tasks.choose_outputs`; None for the default
    spared: Sequence[Path] = ()  # further files that it may not replace

    @property
    def chosen_outputs(self) -> Sequence[str]:
        return choose_outputs(self.options) if self.outputs is None else self.outputs

    @property
    def inputs(self) -> list[Any]:
        return input_files(self.options, [self.source, *self.spared])


def run_job(job: Job, threads: int = 1, progress: Progress | None = None) -> dict[str, Any]:
    """Write all of the job's files or none, and return the summary."""
    names = job_files(job.options, job.sample, job.chosen_outputs).certain
    check_replaceable([job.folder / name for name in names], job.inputs)
    sequences = open_sample(job.source, job.options)
    with staged_folder(job.folder, job.inputs) as stage:
        annotator = prepare(sequences, job.options, threads)
        description = describe_job(job, sequences, annotator)
        batches, outputs = read_batches(sequences, job.options), job.chosen_outputs
        rendered = render_batches(annotator, batches, outputs, description, threads, progress)
        shares = chain.from_iterable(rendered)
        return write_results(stage, job.sample, description, shares, threads, job.inputs)


def describe_job(job: Job, sequences: Sequences, annotator: Annotator) -> Summary:
    return describe(job.options, annotator, job.sample, read_batches(sequences, job.options))


def run_jobs(
    jobs: Iterable[Job], threads: int, progress: Progress | None = None
) -> Iterator[tuple[Job, dict[str, Any] | HmmgeneError]]:
    """Each job in order, with its summary or the reason that it was refused."""

    for small, members in groupby(jobs, _is_small):
        group = list(members)
        workers = min(threads, len(group)) if small else 1
        run = partial(_run_beside_others if workers > 1 else run_job, progress=progress)
        attempt = partial(_attempt, run, threads=threads // workers)
        for job, outcome in zip(group, ordered_map(attempt, group, workers), strict=True):
            if isinstance(outcome, Job):
                outcome = _attempt(partial(run_job, progress=progress), outcome, threads)
            yield job, outcome


def _attempt(run: Callable[..., Any], job: Job, threads: int) -> Any:
    """What `run` returns, or else the error that stopped it."""
    try:
        return run(job, threads)
    except HmmgeneError as error:
        return error.with_traceback(None)
    except MemoryError:
        return InputError(job.sample, "out of memory")
    except Exception as error:  # a fault of ours must not cost the other samples
        traceback.print_exc()
        return InputError(job.sample, f"internal error, shown above: {error!r}")


def _run_beside_others(job: Job, threads: int, progress: Progress | None) -> dict[str, Any] | Job:
    """A eukaryote's job is handed back, since several trainings at once take too much memory."""
    sequences = open_sample(job.source, job.options)
    opened = job._replace(source=sequences, spared=[job.source, *job.spared])
    if finds_spliced_genes(sequences, job.options):
        return opened
    return run_job(opened, threads, progress)


def open_sample(source: Any, options: Options) -> Sequences:
    """Only `segment` also reads measured tracks."""
    sequences = open_sequences(source)
    if not isinstance(options, SegmentOptions):
        return sequences
    from hmmgene.io.tracks.samples import open_track

    return open_track(sequences) or sequences


def read_batches(sequences: Sequences, options: Options) -> Iterator[Contigs]:
    batches = sequences.batches(lower_case=_reads_soft_masking(options))
    if not getattr(options, "circular", False):
        return batches
    return (dataclasses.replace(b, circular=np.ones(len(b), np.bool_)) for b in batches)


def _reads_soft_masking(options: Options) -> bool:
    if isinstance(options, GeneOptions):
        return options.mode in ("auto", "eukaryote")
    return isinstance(options, CpgOptions) and options.definition == "ucsc"


def render_batches(
    annotator: Annotator,
    batches: Iterable[Contigs],
    outputs: Sequence[str],
    description: Summary,
    threads: int,
    progress: Progress | None = None,
) -> Iterator[Iterable[Rendered]]:
    def work(contigs: Contigs) -> Iterable[Rendered]:
        annotation: Annotation = annotator.annotate(
            contigs, tracks="tracks" in outputs, threads=threads
        )
        if progress:
            progress(len(contigs.bases))
        return render(dataclasses.replace(annotation, contigs=contigs), outputs, description)

    return map(work, batches) if threads == 1 else _overlapped(work, batches)


def train_model(
    sources: Sequence[Any], output: Path, annotation: Path | None, options: Options, threads: int
) -> dict[str, Any]:
    """Write a model file, and return the training report."""
    samples = [open_sample(source, options) for source in sources]
    inputs = input_files(options, [annotation, *(sample.path for sample in samples)])
    # Opened first, so that an unwritable folder is found before the training and not after it.
    with atomic_open(output, "wb", inputs) as file:
        trained = train(samples, annotation, options, threads)
        file.write(trained.model_bytes)
    return trained.report


def input_files(options: Options, sources: Iterable[Any]) -> list[Any]:
    """The files that a run reads, which none of its outputs may replace."""
    values = *sources, *vars(options).values(), *getattr(options, "hints", ())
    named = [value for value in values if isinstance(value, Path)]
    return [*named, options.model] if options.model else named


def _overlapped(work: Callable[[Contigs], Result], batches: Iterable[Contigs]) -> Iterator[Result]:
    """Like `map`, but reading, kernels and formatting of neighbouring batches overlap."""
    pool = ThreadPoolExecutor(2)
    pending: deque[Future[Result]] = deque()
    previous = 0
    try:
        for batch in batches:
            may_overlap = previous + len(batch.bases) <= _OVERLAP_BASES
            while len(pending) > (1 if may_overlap else 0):
                yield pending.popleft().result()
            pending.append(pool.submit(work, batch))
            previous = len(batch.bases)
            del batch
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _is_small(job: Job) -> bool:
    if is_eukaryote(job.options) or not isinstance(job.source, Path):
        return False
    return not os.path.isfile(job.source) or os.path.getsize(job.source) < SMALL_FILE
