"""A sample's output files: each batch is rendered on its own, then all are written in order."""

import contextlib
import json
import pkgutil
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hmmgene._version import __version__
from hmmgene.features import Annotation, Annotator
from hmmgene.io import gff3
from hmmgene.io.atomic import draft, final_name
from hmmgene.io.tracks import BatchTracks, TrackWriter
from hmmgene.settings import as_json
from hmmgene.statistics import Statistics
from hmmgene.tasks import TASKS, Options, file_name, file_stem, task_of

_FORMATTERS = {
    "gff3": "gff3:format_gff3",
    "gtf": "gtf:format_gtf",
    "bed": "bed:format_bed",
    "proteins": "gene_sequences:format_proteins",
    "nucleotides": "gene_sequences:format_nucleotides",
    "genbank": "genbank:format_genbank",
}


class Rendered(NamedTuple):
    """One batch's share of every output."""

    texts: dict[str, bytes]
    tracks: BatchTracks
    statistics: Statistics


def render(annotation: Annotation, outputs: Sequence[str]) -> Rendered:
    texts = {
        output: pkgutil.resolve_name(f"hmmgene.io.{_FORMATTERS[output]}")(annotation).encode()
        for output in outputs
        if output != "tracks"
    }
    contigs, pieces = annotation.contigs, annotation.pieces() if "tracks" in outputs else ()
    batch_tracks = BatchTracks(contigs.names, contigs.offsets, pieces)
    return Rendered(texts, batch_tracks, Statistics.of(annotation))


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
    batches: Iterable[Rendered],
    threads: int = 1,
) -> dict[str, Any]:
    """Fill an empty, staged folder, and return the summary."""
    task = TASKS[description["task"]]
    statistics = Statistics()
    with contextlib.ExitStack() as stack:
        tracks = TrackWriter(stack.enter_context(tempfile.TemporaryFile(dir=folder)))
        files = {}
        for batch in batches:
            for output, text in batch.texts.items():
                if output not in files:
                    path = draft(folder, file_name(task, sample, output))
                    files[output] = stack.enter_context(open(path, "wb"))
                    files[output].write(gff3.HEADER.encode() if output == "gff3" else b"")
                files[output].write(text)
            tracks.add(batch.tracks)
            statistics.add(batch.statistics)
            del batch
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
