"""Flags generated from the dataclasses of options."""

import argparse
import dataclasses
import typing
from pathlib import Path
from typing import Any

from hmmgene.running.settings import option_types

_METAVARS = {
    int: "N",
    float: "X",
    Path: "FILE",
    str: "TEXT",
    "model": "NAME|FILE",
    "code": "auto|N",
    "locus_tag": "PREFIX",
}


class Once(argparse.Action):
    """Refuses a flag that is given twice, since argparse would drop the first value."""

    def __call__(self, parser: Any, namespace: Any, value: Any, flag: str | None = None) -> None:
        if getattr(namespace, self.dest) not in (None, value):
            parser.error(f"{flag} can be given only once")
        setattr(namespace, self.dest, value)


def add_inputs(parser: argparse.ArgumentParser, output: str, meaning: str) -> None:
    takes_tracks = parser.get_default("command") in ("segment", "train")
    tracks = "; for segments also bedGraph, Bismark, bedMethyl or bigWig" if takes_tracks else ""
    parser.add_argument(
        "inputs",
        nargs="+",
        type=Path,
        metavar="FASTA",
        help="FASTA, GenBank, EMBL or 2bit, compressed or not; - for standard input" + tracks,
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar=output, help=meaning)
    parser.add_argument(
        "-t", "--threads", metavar="N", help="default: every CPU that this process may use"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="show only warnings and errors")


def add_option(parser: Any, kind: Any, field: "dataclasses.Field[Any]") -> None:
    """The value stays text, and None if the flag is absent, for `parse_options` to check."""
    flag, text = "--" + field.name.replace("_", "-"), field.metadata["help"].replace("%", "%%")
    if field.default not in (None, False, ()):
        text += f" (default: {'yes' if field.default is True else field.default})"
    uses = field.metadata["uses"]
    if "prokaryote" in uses and "eukaryote" not in uses:
        text += " (not for eukaryotes)"
    elif "eukaryote" in uses and "prokaryote" not in uses:
        text += " (eukaryotes only)"
    value_type = option_types(kind)[field.name]
    if value_type is bool:
        action: Any = argparse.BooleanOptionalAction if field.default else "store_true"
        parser.add_argument(flag, action=action, default=None, help=text)
    elif typing.get_origin(value_type) is typing.Literal:
        choices = "|".join(typing.get_args(value_type))
        parser.add_argument(flag, action=Once, metavar=choices, help=text)
    elif value_type == tuple[Path, ...]:
        parser.add_argument(flag, action="append", metavar="FILE", help=text)
    else:
        metavar = _METAVARS.get(field.name) or _METAVARS.get(value_type, "LIST")
        parser.add_argument(flag, action=Once, metavar=metavar, help=text)
