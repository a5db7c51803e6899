"""A comparison's result, laid out for a terminal."""

from collections.abc import Sequence

from hmmgene.evaluate.measures import Result

_LEVELS = {
    "prokaryote": {"gene": "Genes (same stop)", "exact": "Exact (same start too)"},
    "eukaryote": {
        "base": "Coding bases",
        "exon": "Coding exons",
        "transcript": "Transcripts (every exon)",
        "gene": "Genes (any transcript)",
    },
    "regions": {"base": "Bases", "region": "Regions (any overlap)"},
}
_COLUMNS = ("reference", "predicted", "missed", "extra", "recall", "precision", "f1")
_DETAILS = {
    "start_accuracy": "Found genes with the right start (%)",
    "starts_too_early": "Starts upstream of the reference's",
    "starts_too_late": "Starts downstream of the reference's",
    "short_recall": "Recall of genes under 300 bases (%)",
    "ignored_calls": "Calls in pseudogenes or split genes, not counted",
    "exons_wholly_missed": "Reference exons that no predicted exon overlaps",
    "exons_wholly_extra": "Predicted exons that overlap no reference exon",
}


_LIST_COLUMNS = ("status", "contig", "start", "end", "strand", "reference", "predicted")


def as_list(result: Result) -> str:
    """What became of each gene, as tab-separated text."""
    rows = [_LIST_COLUMNS]
    for gene in result["genes"]:
        names = gene["contig"], gene["reference"] or ".", ",".join(gene["predicted"]) or "."
        contig, reference, predicted = map(_as_cell, names)
        place = contig, str(gene["start"]), str(gene["end"]), gene["strand"]
        rows.append((gene["status"], *place, reference, predicted))
    return "\n".join(map("\t".join, rows))


def _as_cell(name: str) -> str:
    """On one line, and nothing that a spreadsheet would take for a formula or a quotation."""
    name = " ".join(name.split())
    return f"'{name}" if name.startswith(("=", "+", "-", "@", '"')) else name


def as_text(result: Result) -> str:
    """The accuracy, the details and the calibration, as tables."""
    changes = ", ".join(f"{count:,} {name}" for name, count in result.get("changes", {}).items())
    levels = _LEVELS[result["mode"]]
    accuracy = [
        [levels[level], *(counts[column] for column in _COLUMNS)]
        for level, counts in result["accuracy"].items()
    ]
    sections = [
        f"{result['prediction']} against {result['reference']} ({result['mode']} mode)",
        _table([["", *map(str.capitalize, _COLUMNS)], *accuracy]),
        f"Genes: {changes}" if changes else "",
        _table([[_DETAILS[name], value] for name, value in result["details"].items()]),
        *(_reliability(name, values) for name, values in result["calibration"].items()),
        "\n".join(result["notes"]),
    ]
    return "\n\n".join(filter(None, sections))


def _reliability(name: str, values: Result) -> str:
    title = (
        f"{name.capitalize()} probabilities: calibration error {values['error']:.2f}, "
        f"Brier score {values['brier']:.2f}"
    )
    bins = [
        [f"{row['from']:.1f} to {row['to']:.1f}", row["calls"], row["stated"], row["right"]]
        for row in values["bins"]
    ]
    return f"{title}\n{_table([['Probability', 'Calls', 'Stated (%)', 'Right (%)'], *bins])}"


def _table(rows: Sequence[Sequence[object]]) -> str:
    cells = [list(map(_shown, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in cells)
    return "\n".join(map("  ".join, lines))


def _shown(value: object) -> str:
    formats: dict[type, str] = {int: ",", float: ".2f"}
    return "-" if value is None else format(value, formats.get(type(value), ""))
