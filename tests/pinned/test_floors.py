"""Floors for accuracy and calibration, on real DNA that the stored models never saw.

Each lies a few genes below what was measured, since the pieces are small.
"""

from pathlib import Path

import pytest

from hmmgene.evaluate.compare import evaluate

DATA = Path(__file__).with_name("data")


@pytest.mark.parametrize(
    ("name", "flags", "least_f1", "level", "most_calibration_error"),
    [
        ("hepatoplasma", [], {"gene": 97.5, "exact": 92}, "gene", 3),
        ("hepatoplasma", ["--mode", "metagenome"], {"gene": 97.5, "exact": 92}, "gene", 3),
        ("streptomyces", [], {"gene": 94, "exact": 80}, "gene", 5),
        ("arabidopsis", ["--model", "arabidopsis"], {"exon": 85, "gene": 80}, "exon", 6.5),
        # Self-training on 90 genes is surer of them than it should be.
        ("arabidopsis", [], {"exon": 84, "gene": 77}, "exon", 11),
    ],
)
def test_floors(name, flags, least_f1, level, most_calibration_error, hmmgene, tmp_path):
    done = hmmgene("genes", DATA / f"{name}.fna.gz", "-o", tmp_path, "--outputs", "gff3", *flags)
    assert done.status == 0
    result = evaluate(tmp_path / f"{name}.genes.gff3", DATA / f"{name}.gff3.gz")
    measured = {name: result["accuracy"][name]["f1"] for name in least_f1}
    assert all(measured[name] >= least for name, least in least_f1.items()), measured
    assert result["calibration"][level]["error"] <= most_calibration_error
