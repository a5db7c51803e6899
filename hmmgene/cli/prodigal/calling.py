"""From Prodigal's arguments to hmmgene's options, and from its calls to the files asked for."""

import argparse
import contextlib
import logging
import os
import struct
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from hmmgene.annotators.prokaryote.annotator import GeneFinder, prepare
from hmmgene.cli.prodigal import formats
from hmmgene.errors import InputError, UsageError
from hmmgene.io.atomic import atomic_open
from hmmgene.io.sequences.samples import Sequences, open_sequences
from hmmgene.options import GeneOptions
from hmmgene.running.settings import parse_options, parse_threads
from hmmgene.sequence.dna import Contigs

DEFAULT_CODE = 11
_STDOUT = 1
# As in Prodigal, a run of N ends a gene only with -m, and only if it is this long.
_MASKED_RUN, _NO_RUN = 50, 2**62

# Prodigal's training file is a C structure that opens with the GC content and the genetic code.
_FOREIGN_SIZE = 558_392
_FOREIGN_HEAD = struct.Struct("=di")

log = logging.getLogger("hmmgene")

# A layout, the stream that it goes to, and the stream's name for messages.
Output = tuple[Callable[[formats.ContigCalls], str], IO[Any], Path | str]


def call_genes(arguments: argparse.Namespace) -> None:
    """Do what the flags ask. Files appear only if all of them could be written."""
    options, threads = _options(arguments), parse_threads(arguments.threads)
    stores_model = arguments.training is not None and not arguments.training.exists()
    with contextlib.ExitStack() as stack:
        outputs: list[Output] = []
        if not (arguments.coordinates or stores_model):
            # Under PYTHONUNBUFFERED, sys.stdout would ignore a write that a full disk cuts short.
            stream = stack.enter_context(open(_STDOUT, "w", encoding="utf-8", closefd=False))
            outputs.append((formats.COORDINATES[arguments.format], stream, "standard output"))
        outputs += _open_outputs(arguments, stack)
        if stores_model:
            model_file = stack.enter_context(atomic_open(arguments.training, "wb"))
        sequences = open_sequences(arguments.input, lenient=True)
        annotator = replace(
            _prepare(sequences, options, arguments.code is not None, threads),
            shortest_gap=_MASKED_RUN if arguments.masks_runs else _NO_RUN,
        )
        if stores_model:
            model_file.write(annotator.model_bytes())
        code = annotator.summary()["genetic_code"]
        run = formats.Run.of(sequences, arguments.procedure == "meta", code or DEFAULT_CODE)
        contig_count = gene_count = 0
        for contigs in sequences.batches() if outputs else ():
            annotation = annotator.annotate(_numbered_lines(contigs), tracks=False, threads=threads)
            calls = formats.contig_calls(contigs, annotation, contig_count + 1, run)
            _write(calls, outputs)
            contig_count += len(calls)
            gene_count += sum(len(contig.genes) for contig in calls)
    if stores_model:
        log.info("stored the model in %s", arguments.training)
    if outputs:
        log.info("%s: %s genes", sequences.name, f"{gene_count:,}")


def _numbered_lines(contigs: Contigs) -> Contigs:
    """Names may repeat in Prodigal's input, and its callers cannot take a gene across an origin."""
    numbers = list(map(str, range(len(contigs))))
    return replace(contigs, names=numbers, circular=np.zeros_like(contigs.circular))


def _write(calls: list[formats.ContigCalls], outputs: list[Output]) -> None:
    for layout, handle, name in outputs:
        try:
            handle.write("".join(map(layout, calls)))
            handle.flush()  # several outputs may share one stream
        except OSError as error:
            if isinstance(error, BrokenPipeError) and len(outputs) == 1:
                raise  # the reader has seen enough, and no other output is lost
            raise InputError(name, f"cannot write: {str(error.strerror).lower()}") from None


def _options(arguments: argparse.Namespace) -> GeneOptions:
    settings = {
        "mode": "metagenome" if arguments.procedure == "meta" else "prokaryote",
        "code": _genetic_code(arguments),
        "features": "cds",
        "closed_ends": arguments.closed_ends,
        "stop_symbol": not arguments.no_stop_symbol,
        "alternatives": arguments.candidates is not None,
    }
    options = parse_options(GeneOptions, settings)
    training = arguments.training
    if training is None or not training.exists():
        return options
    if code := _foreign_code(training):
        log.warning(
            "%s was written by Prodigal, so only its genetic code (%d) is used, and the model is "
            "fitted to the input; for a fixed model, give -t a new file name",
            *(training, code),
        )
        return replace(options, code=code)
    return replace(options, model=os.path.abspath(training))


def _genetic_code(arguments: argparse.Namespace) -> str:
    """With `-p meta`, Prodigal ignores `-g` and finds the contigs of code 4 by itself.

    Callers that read the proteins rely on that: DRAM always passes `-g 11`, and CheckM and GTDB-Tk,
    which pass `-m`, try `-g 4` on every bin. Prokka asks for no proteins and translates the
    coordinates itself, so it must get its code.
    """
    if arguments.procedure != "meta":
        return str(arguments.code or DEFAULT_CODE)
    is_guess = arguments.code == "11" or (arguments.code == "4" and arguments.masks_runs)
    if arguments.code is None or (is_guess and arguments.proteins):
        return "auto"
    return str(arguments.code)


def _prepare(
    sequences: Sequences, options: GeneOptions, code_is_given: bool, threads: int
) -> GeneFinder:
    """A stored model's genetic code outranks -g, which some callers pass whatever the genome."""
    if options.model:
        annotator = prepare(sequences, replace(options, code=None), threads, marks_broken=False)
        code = annotator.summary()["genetic_code"]
        if code and code_is_given and options.code not in (None, code):
            log.warning("%s: its genetic code, %d, is used instead of -g", options.model, code)
        if code or not code_is_given:
            return annotator
    return prepare(sequences, options, threads, marks_broken=False)


def _foreign_code(path: Path) -> int | None:
    """The genetic code of a training file that Prodigal or Pyrodigal wrote."""
    if path.stat().st_size != _FOREIGN_SIZE:
        return None
    gc_content, code = _FOREIGN_HEAD.unpack_from(path.read_bytes())
    return code if 0 <= gc_content <= 1 and 1 <= code <= 33 else None


def _open_outputs(arguments: argparse.Namespace, stack: contextlib.ExitStack) -> list[Output]:
    wanted = [
        (formats.COORDINATES[arguments.format], arguments.coordinates),
        (formats.proteins, arguments.proteins),
        (formats.nucleotides, arguments.nucleotides),
        (formats.candidates, arguments.candidates),
    ]
    paths = [path for path in (*(path for _, path in wanted), arguments.training) if path]
    files = [os.path.realpath(path) for path in paths if path.parent != Path("/dev")]
    if repeated := [name for name in files if files.count(name) > 1]:
        raise UsageError(f"{repeated[0]} is given to two flags; each needs a file of its own")
    source = "/dev/stdin" if str(arguments.input) == "-" else arguments.input
    return [
        (layout, stack.enter_context(atomic_open(path, inputs=[source])), path)
        for layout, path in wanted
        if path
    ]
