"""`report.html`: one file that holds its data, its scripts and the genome browser."""

import heapq
import importlib.metadata
import json
import logging
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hmmgene._version import __version__
from hmmgene.io.atomic import atomic_open
from hmmgene.io.text import read_lines
from hmmgene.report.excerpts import EXCERPT_SAMPLES, excerpt
from hmmgene.report.table import FEWEST_PEERS, Row, Sample, filled_columns
from hmmgene.report.tracks import track_files
from hmmgene.running.verdicts import foreign_kind

_MOST_CONTIGS = 8  # of another kind, listed for each sample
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
_SCRIPTS = (
    "table.js",
    "details.js",
    "plots.js",
    "features.js",
    "search.js",
    "genome.js",
    "main.js",
)

log = logging.getLogger("hmmgene")


def write_page(samples: Sequence[Sample], rows: Sequence[Row], path: Path) -> None:
    """The page will look for the samples' files beside `path`."""
    plots: dict[str, Any] = {}
    peers = {row["peers"].description: row["peers"]._asdict() for row in rows}
    pairs = [
        (sample, _entry(sample, row, plots)) for sample, row in zip(samples, rows, strict=True)
    ]
    pairs.sort(key=lambda pair: [*_STATUSES, "ok"].index(pair[1]["status"]))
    _add_from_files(pairs, path.parent)
    data = {
        "columns": [
            {name: getattr(column, name) for name in ("key", "title", "meaning", "digits", "shown")}
            for column in filled_columns(rows)
            if column.shown != "file"
        ],
        "plots": [plots[key] for key in _PLOTS if key in plots],
        "peers": peers,
        "fewestPeers": FEWEST_PEERS,
        "samples": [entry for _, entry in pairs],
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


def _entry(sample: Sample, row: Row, plots: dict[str, Any]) -> dict[str, Any]:
    """All that the page knows of a sample from its summaries."""
    genes = sample.summaries.get("genes", {})
    return row | {
        "status": next((word for word, key in _STATUSES.items() if row[key]), "ok"),
        "peers": row["peers"].description,
        "plots": _counts(sample, plots),
        "tracks": {name: file for name, (_, file) in _tracks(sample).items()},
        **{key: genes[key] for key in ("mode_reason", "mimag") if genes.get(key)},
    }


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


def _tracks(sample: Sample) -> dict[str, tuple[str, str]]:
    """Each file and its task, by its name in the genome view. A GFF3 comes before its tracks."""
    tracks = {}
    for task, summary in sample.summaries.items():
        for file in summary["files"]:
            if file.endswith(".gff3"):
                tracks[task] = task, file
                tracks |= {f"P({name})": (task, f) for name, f in track_files(summary).items()}
    return tracks


def _add_from_files(pairs: Sequence[tuple[Sample, dict[str, Any]]], folder: Path) -> None:
    """Excerpts for the samples at the top of the table, and contigs that are out of place."""
    shown = [entry["sample"] for _, entry in pairs if entry["tracks"]][:EXCERPT_SAMPLES]
    for sample, entry in pairs:
        try:
            if entry.get("contaminant_contigs") or entry.get("organelle_contigs"):
                genes_folder = sample.folders.get("genes", folder)
                entry["oddContigs"] = _odd_contigs(sample.summaries["genes"], genes_folder)
            if sample.name in shown:
                paths = {
                    name: sample.folders.get(task, folder) / file
                    for name, (task, file) in _tracks(sample).items()
                }
                entry["excerpt"] = excerpt(paths, entry["bases"], share=1 / len(shown))
        except (OSError, ValueError, KeyError) as error:  # an edited file must not cost the report
            log.warning("the report leaves out a file of %s: %s", sample.name, error)


def _odd_contigs(summary: dict[str, Any], folder: Path) -> list[dict[str, str]]:
    """The longest rows of `contigs.tsv` that are foreign or from organelles."""
    kinds = (foreign_kind(summary), "organelle")
    for file in (file for file in summary["files"] if file.endswith(".contigs.tsv")):
        lines = (line.split("\t") for _, line in read_lines(folder / file))
        header = next(lines, [])
        rows = (dict(zip(header, cells, strict=True)) for cells in lines)
        odd = (row for row in rows if row["kind"] in kinds)
        return heapq.nlargest(_MOST_CONTIGS, odd, key=lambda row: int(row["length"]))
    return []
