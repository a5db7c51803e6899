"""The real commands write the files in `golden/`.

CPUs round sums differently, so a probability or a score may differ in its last digits.
"""

import gzip
import os
import re
import shutil
from pathlib import Path

import pytest

from hmmgene.cli.prodigal.cli import main as prodigal

HERE = Path(__file__).parent
DECIMAL = re.compile(r"(-?\d+\.\d+)")
BED_SCORE = re.compile(r"^((?:\S+\t){4})(\d+)", re.MULTILINE)

# For each case: the source of its DNA, the bases taken, and the command.
CASES = {
    "bacterium": (
        "hepatoplasma",
        slice(0, 25_000),
        "genes --code 4 --outputs gff3,bed,gtf,proteins,contigs,tbl --locus-tag HEP",
    ),
    "gc_rich": ("streptomyces", slice(0, 15_000), "genes --alternatives --outputs gff3,genbank"),
    "mitochondrion": (
        "human_mitochondrion",
        slice(None),
        "genes --circular --outputs gff3,contigs",
    ),
    "plant": (
        "arabidopsis",
        slice(0, 40_000),
        "genes --model arabidopsis --outputs gff3,bed,gtf,proteins",
    ),
    "islands": ("human", slice(0, 200_000), "cpg --model human --outputs gff3,bed"),
    "ucsc_islands": ("human", slice(0, 200_000), "cpg --definition ucsc --outputs gff3"),
    "segments": ("human", slice(50_000, 80_000), "segment --model cpg8 --outputs gff3"),
}


@pytest.fixture
def piece(write_fasta, human_dna):
    def write(source, span):
        if source == "human":
            return write_fasta("sample.fa", {source: human_dna[span]})
        lines = gzip.decompress((HERE / "data" / f"{source}.fna.gz").read_bytes()).decode().split()
        return write_fasta("sample.fa", {source: "".join(lines[1:])[span]})

    return write


def words_and_numbers(path):
    text = path.read_text()
    if path.suffix == ".bed":
        text = BED_SCORE.sub(lambda match: f"{match[1]}{int(match[2]) / 1000}", text)
    parts = DECIMAL.split(text)
    return parts[::2], [float(number) for number in parts[1::2]]


def assert_golden(case, folder):
    golden = HERE / "golden" / case
    for path in [
        *folder.glob("*.json"),
        *folder.glob("*.fsa"),
    ]:  # the version, and the input
        path.unlink()
    if os.environ.get("HMMGENE_UPDATE_GOLDEN"):
        shutil.rmtree(golden, ignore_errors=True)
        shutil.copytree(folder, golden)
    names = sorted(path.name for path in folder.iterdir())
    assert names == sorted(path.name for path in golden.iterdir()) != []
    for name in names:
        words, numbers = words_and_numbers(folder / name)
        expected_words, expected_numbers = words_and_numbers(golden / name)
        assert words == expected_words, name
        assert numbers == pytest.approx(expected_numbers, abs=0.011), name


@pytest.mark.parametrize("case", CASES)
def test_command(case, hmmgene, piece, tmp_path):
    source, span, command = CASES[case]
    assert hmmgene(*command.split(), piece(source, span), "-o", tmp_path / "out").status == 0
    assert_golden(case, tmp_path / "out")


def test_prodigal(piece, tmp_path):
    (out := tmp_path / "out").mkdir()
    fasta = piece("streptomyces", slice(0, 15_000))
    flags = [
        "-i",
        fasta,
        "-p",
        "meta",
        "-f",
        "gff",
        "-o",
        out / "genes.gff",
        "-a",
        out / "genes.faa",
    ]
    assert prodigal([*map(str, flags)]) == 0
    assert_golden("prodigal", out)
