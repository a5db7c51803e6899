"""A comparison's result, laid out for a terminal."""

from collections.abc import Sequence

from hmmgene.evaluate.measures import Result

_LEVELS = {
    "prokaryote": {"gene": "Genes (same stop)", "exact": "Exact (same start too)"},
    "eukaryote": {"base": "Coding bases", "exon": "Coding exons", "gene": "Genes (every exon)"},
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


def as_text(result: Result) -> str:
    levels = _LEVELS[result["mode"]]
    accuracy = [
        [levels[level], *(counts[column] for column in _COLUMNS)]
        for level, counts in result["accuracy"].items()
    ]
    sections = [
        f"{result['prediction']} against {result['reference']} ({result['mode']} mode)",
        _table([["", *map(str.capitalize, _COLUMNS)], *accuracy]),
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
