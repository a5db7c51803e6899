"""A sample's output files: each batch is rendered on its own, then all are written in order."""

import contextlib
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from hmmgene._version import __version__
from hmmgene.features import Annotation, Annotator, Region
from hmmgene.io.atomic import draft, final_name
from hmmgene.io.writers import bed, gene_sequences, gff3, gtf
from hmmgene.io.writers.tracks import BatchTracks, TrackWriter
from hmmgene.options import Options
from hmmgene.running.outputs import file_name, file_stem
from hmmgene.running.settings import as_json
from hmmgene.running.statistics import Statistics
from hmmgene.running.tasks import TASKS, task_of

_REGIONS_AT_ONCE = 50_000


def _format_genbank(annotation: Annotation) -> str:
    from hmmgene.io.writers.genbank import format_genbank  # Biopython is slow to import

    return format_genbank(annotation)


_FORMATTERS: dict[str, Callable[[Annotation], str]] = {
    "gff3": gff3.format_gff3,
    "gtf": gtf.format_gtf,
    "bed": bed.format_bed,
    "proteins": gene_sequences.format_proteins,
    "nucleotides": gene_sequences.format_nucleotides,
    "genbank": _format_genbank,
}


class Rendered(NamedTuple):
    """A share of every output."""

    texts: dict[str, bytes]
    statistics: Statistics
    tracks: BatchTracks | None = None  # with the first share of each batch


def render(annotation: Annotation, outputs: Sequence[str]) -> Iterable[Rendered]:
    """A batch's shares. Only the first is made now, as millions of rows would not fit in memory."""
    contigs, pieces = annotation.contigs, annotation.pieces() if "tracks" in outputs else ()
    formats = [output for output in outputs if output != "tracks"]
    features = annotation.features
    sliced = len(features) > _REGIONS_AT_ONCE and isinstance(features[0], Region)
    shares = _in_slices(annotation, formats) if sliced else iter([_share(annotation, formats)])
    first = next(shares)._replace(tracks=BatchTracks(contigs.names, contigs.offsets, pieces))
    first.statistics.count_bases(contigs)
    return chain([first], shares)


def _share(annotation: Annotation, formats: Sequence[str]) -> Rendered:
    listed = Annotation(annotation.contigs, list(annotation.features), {})
    texts = {output: _FORMATTERS[output](listed).encode() for output in formats}
    return Rendered(texts, Statistics.of(listed.features))


def _in_slices(annotation: Annotation, formats: Sequence[str]) -> Iterator[Rendered]:
    contigs, total = annotation.contigs, len(annotation.features)
    first = 0  # the contig on which the last slice ended
    for start in range(0, total, _REGIONS_AT_ONCE):
        regions = annotation.features[start : start + _REGIONS_AT_ONCE]
        is_last = start + len(regions) == total
        last = len(contigs) - 1 if is_last else contigs.names.index(regions[-1].contig, first)
        share = _share(Annotation(contigs.part(first, last + 1), regions, {}), formats)
        if start and "gff3" in formats:  # that contig has had its ##sequence-region line
            share.texts["gff3"] = share.texts["gff3"].partition(b"\n")[2]
        first = last
        yield share


def describe(options: Options, annotator: Annotator) -> dict[str, Any]:
    """The part of the summary that is known once the model is chosen."""
    head = {"task": task_of(options).name, "version": __version__}
    return head | annotator.summary() | {"settings": as_json(options)}


def summarise(description: dict[str, Any], statistics: Statistics) -> dict[str, Any]:
    """Where each contig has its own genetic code, the sample's is that of most genes."""
    summary = description | statistics.report(TASKS[description["task"]].noun)
    if summary["genetic_code"] is None and (codes := summary["tallies"].get("genetic_codes")):
        summary["genetic_code"] = int(max(codes, key=codes.get))
    return summary


def write_results(
    folder: Path,
    sample: str,
    description: dict[str, Any],
    shares: Iterable[Rendered],
    threads: int = 1,
) -> dict[str, Any]:
    """Fill an empty, staged folder, and return the summary."""
    task = TASKS[description["task"]]
    statistics = Statistics()
    with contextlib.ExitStack() as stack:
        tracks = TrackWriter(stack.enter_context(tempfile.TemporaryFile(dir=folder)))
        files = {}
        for share in shares:
            for output, text in share.texts.items():
                if output not in files:
                    path = draft(folder, file_name(task, sample, output))
                    files[output] = stack.enter_context(open(path, "wb"))
                    files[output].write(gff3.HEADER.encode() if output == "gff3" else b"")
                files[output].write(text)
            if share.tracks:
                tracks.add(share.tracks)
            statistics.add(share.statistics)
            del share
        tracks.write(folder, lambda track: file_stem(f"{sample}.{track}"), threads)
    summary: dict[str, Any] = {"sample": sample, "files": sorted(map(final_name, folder.iterdir()))}
    summary |= summarise(description, statistics)
    draft(folder, file_name(task, sample, "json")).write_text(_to_json(summary))
    return summary


def _to_json(summary: dict[str, Any]) -> str:
    """Indented, except that each histogram keeps to one line."""
    histograms = summary["histograms"].items()
    lines = ",".join(f'\n    "{name}": {json.dumps(value)}' for name, value in histograms)
    text = json.dumps(summary | {"histograms": None}, indent=2)
    return text.replace('\n  "histograms": null', f'\n  "histograms": {{{lines}\n  }}') + "\n"
