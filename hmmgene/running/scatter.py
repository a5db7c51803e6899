"""One large job as three kinds of step, which may run on different machines.

The gathered files have the same bytes as those of `run.run_job`. The files that the steps pass
on are pickles: scratch files of one run, neither to be kept nor to be taken from others.
"""

import contextlib
import dataclasses
import heapq
import json
import pickle
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import IO, Any

from hmmgene.errors import InputError
from hmmgene.io.atomic import atomic_open, staged_folder
from hmmgene.running.results import Rendered, write_results
from hmmgene.running.run import (
    Job,
    describe_job,
    open_sample,
    prepare,
    read_batches,
    render_batches,
)
from hmmgene.running.summary import describe
from hmmgene.sequence.dna import Contigs


def prepare_model(job: Job, model: Path, description: Path, threads: int) -> None:
    """Train or choose the model once, for all the parts."""
    sequences = open_sample(job.source, job.options)
    annotator = prepare(sequences, job.options, threads)
    with atomic_open(model, "wb", job.inputs) as file:
        file.write(annotator.model_bytes())
    with atomic_open(description, "w", job.inputs) as file:
        json.dump(describe_job(job, sequences, annotator), file)


def annotate_part(job: Job, model: Path, part: int, parts: int, output: Path, threads: int) -> None:
    """Part `part` of `parts`, counted from 0. A part may be empty."""
    sequences = open_sample(job.source, job.options)
    annotator = prepare(sequences, dataclasses.replace(job.options, model=str(model)), threads)
    numbers: deque[int] = deque()

    def own_batches() -> Iterator[Contigs]:
        loads = [0] * parts
        for number, batch in enumerate(read_batches(sequences, job.options)):
            lightest = loads.index(min(loads))
            loads[lightest] += len(batch.bases)
            if lightest == part:
                numbers.append(number)
                yield batch

    outputs, description = job.chosen_outputs, describe(job.options, annotator)
    with atomic_open(output, "wb", job.inputs) as file:
        for shares in render_batches(annotator, own_batches(), outputs, description, threads):
            pickle.dump(numbers.popleft(), file)
            _dump_all(shares, file)


def gather(job: Job, description: Path, parts: Sequence[Path]) -> dict[str, Any]:
    """Write the job's files from all of its parts, and return the summary."""
    with contextlib.ExitStack() as stack:
        files = [stack.enter_context(open(part, "rb")) for part in parts]
        stage = stack.enter_context(staged_folder(job.folder, job.inputs))
        head = json.loads(description.read_text())
        shares = _in_order(files, job.sample)
        return write_results(stage, job.sample, head, shares, inputs=job.inputs)


def _in_order(files: Sequence[Any], sample: str) -> Iterator[Rendered]:
    def numbers(file: Any) -> Iterator[tuple[int, IO[bytes]]]:
        while file.peek(1):
            yield pickle.load(file), file

    merged = heapq.merge(*map(numbers, files), key=itemgetter(0))
    for expected, (number, file) in enumerate(merged):
        if number != expected:
            raise InputError(sample, "the parts do not belong to one run")
        for share in _load_all(file):
            if share.tracks:
                share = share._replace(tracks=share.tracks._replace(pieces=_load_all(file)))
            yield share


def _dump_all(items: Iterable[Any], file: IO[bytes]) -> None:
    """One at a time, then None. A share's track pieces follow it in the same way."""
    for item in chain(items, [None]):
        if isinstance(item, Rendered) and item.tracks:
            pickle.dump(item._replace(tracks=item.tracks._replace(pieces=())), file)
            _dump_all(item.tracks.pieces, file)
        else:
            pickle.dump(item, file, protocol=5)


def _load_all(file: IO[bytes]) -> Iterator[Any]:
    return iter(partial(pickle.load, file), None)
