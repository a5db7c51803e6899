"""Fixtures for any test that runs a command or needs real DNA."""

import gzip
from pathlib import Path
from typing import NamedTuple

import pytest

from hmmgene.cli.main import main

EXAMPLE = Path(__file__).parent.parent / "example"


class Finished(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def hmmgene(capsys):
    """Run the command in this process."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return Finished(status, *capsys.readouterr())

    return run


def _example_bases(name):
    return "".join(gzip.decompress((EXAMPLE / name).read_bytes()).decode().splitlines()[1:])


@pytest.fixture(scope="session")
def bacterial_dna():
    return _example_bases("chlamydia.fna.gz")


@pytest.fixture(scope="session")
def human_dna():
    return _example_bases("human.fna.gz")


@pytest.fixture
def write_fasta(tmp_path):
    """Write {header: bases} under a name in the test's folder."""

    def write(name, records):
        path = tmp_path / name
        path.write_text("".join(f">{header}\n{bases}\n" for header, bases in records.items()))
        return path

    return write


@pytest.fixture
def contents():
    """Everything in a folder, hidden files included, as {name: bytes}."""
    return lambda folder: {path.name: path.read_bytes() for path in sorted(folder.iterdir())}
