"""`hmmgene init`: a Snakemake project that uses the installed package."""

import argparse
import logging
from pathlib import Path

from hmmgene.errors import InputError
from hmmgene.io.atomic import atomic_open

_PATTERNS = ("Snakefile", "config/*", "example/*", "profiles/slurm/*")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="made if need be")


def run(arguments: argparse.Namespace) -> None:
    package = Path(__file__).parents[2]
    packaged = package / "workflow" / "project"  # in a wheel; a checkout is itself the project
    template = packaged if packaged.is_dir() else package.parent
    copies = {
        arguments.folder / source.relative_to(template): source.read_bytes()
        for pattern in _PATTERNS
        for source in filter(Path.is_file, template.glob(pattern))
    }
    for target, content in copies.items():
        if target.exists() and target.read_bytes() != content:
            raise InputError(target, "exists already, and init replaces nothing")
    for target, content in copies.items():
        with atomic_open(target, "wb") as file:
            file.write(content)
    logging.getLogger("hmmgene").info(
        "in %s, `snakemake --cores 8` runs the example; list your samples in config/samples.tsv",
        arguments.folder,
    )
