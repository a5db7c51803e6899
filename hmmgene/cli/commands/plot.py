"""`hmmgene plot`: a figure of one region."""

import argparse
from pathlib import Path

from hmmgene.errors import UsageError
from hmmgene.io.atomic import atomic_open

_FORMATS = ("png", "svg", "pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("sample", type=Path, metavar="DIR/SAMPLE", help="such as results/ecoli, or its GFF3 file")
    add(
        "region",
        nargs="?",
        metavar="REGION",
        help="CONTIG, CONTIG:FIRST-LAST counted from 1, or a feature's ID or locus tag; "
        "default: around the first features",
    )
    add("-o", "--output", type=Path, required=True, metavar="FILE", help=", ".join(_FORMATS))


def run(arguments: argparse.Namespace) -> None:
    image_format = arguments.output.suffix[1:].lower()
    if image_format not in _FORMATS:
        raise UsageError(f"the figure's name must end in one of .{', .'.join(_FORMATS)}")

    from hmmgene.report.region import plot_region

    figure = plot_region(arguments.sample, arguments.region)
    with atomic_open(arguments.output, "wb") as file:
        figure.savefig(file, format=image_format)
