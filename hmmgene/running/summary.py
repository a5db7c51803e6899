"""A sample's JSON summary."""

import json
from collections.abc import Iterable
from typing import Any

from hmmgene._version import __version__
from hmmgene.features import Annotator
from hmmgene.options import FEATURE_KINDS, GeneOptions, Options
from hmmgene.running.locus_tags import tag_prefix
from hmmgene.running.settings import as_json
from hmmgene.running.statistics import Statistics
from hmmgene.running.tasks import TASKS, task_of
from hmmgene.running.verdicts import mimag_verdict, needs_polishing
from hmmgene.sequence.dna import Contigs

Summary = dict[str, Any]

# A prokaryote's counts that are given even when 0, if that kind of feature was looked for.
_COUNTS_OF_KIND = {
    "cds": (
        "broken_genes",
        "frameshifts",
        "internal_stops",
        "programmed_frameshifts",
        "recoded_genes",
    ),
    "trna": ("trna",),
    "rrna": ("rrna",),
    "tmrna": ("tmrna",),
    "crispr": ("crispr_arrays",),
}


def describe(
    options: Options, annotator: Annotator, sample: str = "", batches: Iterable[Contigs] = ()
) -> Summary:
    """The part of the summary that is known once the model is chosen.

    Only the prefix of the locus tags depends on the `sample` name and the `batches`.
    """
    head = {"task": task_of(options).name, "version": __version__}
    if isinstance(options, GeneOptions):
        head["mode"] = options.mode  # unless the annotator says which it chose
        head["locus_tag_prefix"] = tag_prefix(options.locus_tag, sample, batches)
    return head | annotator.summary() | {"settings": as_json(options)}


def summarise(description: Summary, statistics: Statistics) -> Summary:
    """Where each contig has its own genetic code, the sample's is that of most genes."""
    report = statistics.report(TASKS[description["task"]].noun)
    summary = dict(description)
    if summary["genetic_code"] is None and (codes := report["tallies"].get("genetic_codes")):
        summary["genetic_code"] = int(max(codes, key=codes.get))
    if summary["task"] == "genes":
        kinds = sorted(statistics.contig_kinds.items())
        summary["contig_kinds"] = {kind: dict(sizes) for kind, sizes in kinds}
    if summary.get("mode") in ("prokaryote", "metagenome"):
        sought, counts = summary["settings"]["features"] or FEATURE_KINDS, report["counts"]
        for name in (name for kind in sought for name in _COUNTS_OF_KIND[kind]):
            counts[name] = counts.pop(name, 0)
        if "trna" in sought and "rrna" in sought:
            summary["mimag"] = mimag_verdict(statistics.mimag_rnas)
        if "cds" in sought:
            summary["needs_polishing"] = needs_polishing(counts)
    return summary | report


def to_json(summary: Summary) -> str:
    """Indented, except that each histogram keeps to one line."""
    histograms = summary["histograms"].items()
    lines = ",".join(f'\n    "{name}": {json.dumps(value)}' for name, value in histograms)
    text = json.dumps(summary | {"histograms": None}, indent=2)
    return text.replace('\n  "histograms": null', f'\n  "histograms": {{{lines}\n  }}') + "\n"
