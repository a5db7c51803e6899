"""`report.html`: one file that holds its data, its scripts and the genome browser."""

import base64
import gzip
import importlib.metadata
import json
import logging
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from hmmgene._version import __version__
from hmmgene.io.atomic import atomic_open
from hmmgene.io.text import read_lines
from hmmgene.report.table import COLUMNS, Row, Sample
from hmmgene.report.tracks import read_runs, track_files

# A page opened from disk may not read other files, so it carries the start of a few samples.
EXCERPT_SAMPLES = 20
EXCERPT_BASES = 3_000_000  # in all
EXCERPT_TRACK_BYTES = 600_000  # in all; a track that changes at every base gets a shorter excerpt
_EXCERPT_CONTIGS = 200
_MARGIN = 1000

_STATUSES = {"failed": "error", "outlier": "outliers", "warning": "warnings"}  # and their columns
_PLOTS = {
    "genes.length": "Gene length (bases)",
    "genes.probability": "Probability of each gene",
    "genes.start_probability": "Probability of each start",
    "genes.start_codons": "Start codons",
    "genes.rbs_motifs": "Motifs before the start",
    "genes.exon_probability": "Probability of each exon",
    "genes.exons_per_gene": "Exons in a gene",
    "genes.intron_length": "Intron length (bases)",
    "cpg.length": "Island length (bases)",
    "cpg.probability": "Probability of each island",
    "cpg.gc_percent": "GC content of islands (%)",
    "cpg.observed_expected": "Observed / expected CpG of islands",
    "segment.length": "Segment length (bases)",
    "segment.probability": "Probability of each segment",
    "segment.state_bases": "Bases in each state",
}
_SOURCES = Path(__file__).with_name("page")
_SCRIPTS = ("table.js", "plots.js", "genome.js", "main.js")


def write_page(samples: Sequence[Sample], rows: Sequence[Row], path: Path) -> None:
    """The samples' files lie beside `path`."""
    columns = [c for c in COLUMNS if c.in_page and any(c.key in row for row in rows)]
    keys = [*(column.key for column in columns), "outliers", "warnings", "error"]
    plots: dict[str, Any] = {}
    entries: list[dict[str, Any]] = []
    for sample, row in zip(samples, rows, strict=True):
        entry = {key: row[key] for key in keys if key in row}
        entry["status"] = next((word for word, key in _STATUSES.items() if row[key]), "ok")
        entries.append(entry | {"plots": _counts(sample, plots), "tracks": _tracks(sample)})
    entries.sort(key=lambda entry: [*_STATUSES, "ok"].index(entry["status"]))
    _add_excerpts(entries, path.parent)
    data = {
        "columns": [{"key": c.key, "title": c.title, "digits": c.digits} for c in columns],
        "plots": [plots[key] for key in _PLOTS if key in plots],
        "samples": entries,
    }
    igv = importlib.metadata.distribution("igv-notebook")
    browser = Path(str(igv.locate_file("igv_notebook/js/igv.iife.js"))).read_text("utf-8")
    page = string.Template((_SOURCES / "report.html").read_text("utf-8")).substitute(
        version=__version__,
        style=(_SOURCES / "style.css").read_text("utf-8"),
        script="".join((_SOURCES / name).read_text("utf-8") for name in _SCRIPTS),
        igv=browser,
        igv_licence=igv.read_text("LICENSE.md") or igv.read_text("licenses/LICENSE.md"),
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )
    with atomic_open(path) as file:
        file.write(page)


def _counts(sample: Sample, plots: dict[str, Any]) -> dict[str, Any]:
    """The sample's bars. Each kind of plot that it has is noted in `plots`."""
    counts = {}
    for key, title in _PLOTS.items():
        task, name = key.split(".")
        if summary := sample.summaries.get(task):
            histogram = summary["histograms"].get(name, {})
            if bars := histogram.get("counts") or summary["tallies"].get(name):
                counts[key] = bars
                if key not in plots:
                    edges = histogram["edges"][:-1] if histogram else None
                    plots[key] = {"key": key, "title": title, "edges": edges}
    return counts


def _tracks(sample: Sample) -> dict[str, str]:
    """Files by the name that the genome view gives them. A task's GFF3 comes before its tracks."""
    tracks = {}
    for task, summary in sample.summaries.items():
        for file in summary["files"]:
            if file.endswith(".gff3"):
                tracks[task] = file
                tracks |= {f"P({name})": track for name, track in track_files(summary).items()}
    return tracks


def _add_excerpts(entries: list[dict[str, Any]], folder: Path) -> None:
    """For the samples at the top of the table."""
    chosen = [entry for entry in entries if entry["tracks"]][:EXCERPT_SAMPLES]
    for entry in chosen:
        try:
            files = [folder / file for file in entry["tracks"].values()]
            size = sum(file.stat().st_size for file in files if file.suffix != ".gff3")
            bases = min(EXCERPT_BASES, entry["bases"] * EXCERPT_TRACK_BYTES // (size + 1))
            entry["excerpt"] = _excerpt(entry["tracks"], folder, bases // len(chosen) + _MARGIN)
        except (OSError, ValueError) as error:  # an edited file must not cost the whole report
            logging.getLogger("hmmgene").warning("no genome view of %s: %s", entry["sample"], error)


def _excerpt(tracks: dict[str, str], folder: Path, bases: int) -> dict[str, Any] | None:
    spans: dict[str, tuple[int, int]] = {}
    texts = {}
    for name, file in tracks.items():
        if file.endswith(".gff3"):
            spans = spans or _first_spans(folder / file, bases)
            text = _rows_within(folder / file, spans)
        else:
            runs = read_runs(folder / file, spans)
            text = "".join([f"{c}\t{start}\t{end}\t{p:.2f}\n" for c, start, end, p in runs if p])
        texts[name] = base64.b64encode(gzip.compress(text.encode(), 3, mtime=0)).decode()
    held = sum(end - start for start, end in spans.values())
    return {"bases": held, "texts": texts} if spans else None


def _first_spans(gff3: Path, bases: int) -> dict[str, tuple[int, int]]:
    """About `bases` bases in all, from the first feature on, in contigs that have features."""
    spans, length = {}, 0
    for _, line in read_lines(gff3):
        if line.startswith("##sequence-region"):
            length = int(line.split()[-1])
        elif length and not line.startswith("#"):
            contig, _, _, first, _ = line.split("\t", 4)
            start = max(int(first) - _MARGIN, 0) if length > bases else 0
            spans[unquote(contig)] = start, min(start + bases, length)
            bases, length = bases - (length - start), 0
            if bases <= 0 or len(spans) == _EXCERPT_CONTIGS:
                break
    return spans


def _rows_within(gff3: Path, spans: dict[str, tuple[int, int]]) -> str:
    rows, unseen, span = [], set(spans), None
    for _, line in read_lines(gff3):
        if line.startswith("##sequence-region"):
            if not unseen:
                break
            contig = line.split()[1]
            unseen.discard(unquote(contig))
            if span := spans.get(unquote(contig)):  # the view ends here, and not in a blank
                rows.append(f"##sequence-region {contig} 1 {span[1]}")
        elif span and not line.startswith("#"):
            if int(line.split("\t", 4)[3]) <= span[1]:
                rows.append(line)
            elif not unseen:
                break
    return "".join(f"{row}\n" for row in rows)
