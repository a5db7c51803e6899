"""Model files from commit 200623c open and call as accurately as they did there, for ever.

Every figure here was measured with that commit.
"""

from pathlib import Path

import numpy as np
import pytest

import hmmgene
from hmmgene import hmm
from hmmgene.evaluate.compare import evaluate

HERE = Path(__file__).parent
EXAMPLE, PINNED = HERE.parents[1] / "example", HERE.parent / "pinned" / "data"


@pytest.mark.parametrize(
    ("mode", "genome", "released_f1", "slack"),
    [
        # The slack is four of 892 genes; the reference dates from 1998, and lacks small genes.
        ("prokaryote", EXAMPLE / "chlamydia", {"gene": 98.65, "exact": 86.87}, 0.5),
        ("metagenome", EXAMPLE / "chlamydia", {"gene": 98.71, "exact": 87.59}, 0.5),
        # One of 87 genes.
        ("eukaryote", PINNED / "arabidopsis", {"exon": 82.43, "gene": 66.67}, 1.2),
    ],
)
def test_gene_models(mode, genome, released_f1, slack, tmp_path):
    genes = hmmgene.find_genes(f"{genome}.fna.gz", mode=mode, model=HERE / f"{mode}.npz")
    genes.write(tmp_path, "calls", ["gff3"])
    accuracy = evaluate(tmp_path / "calls.genes.gff3", f"{genome}.gff3.gz")["accuracy"]
    for level, f1 in released_f1.items():
        assert accuracy[level]["f1"] >= f1 - slack, level


def test_cpg_model(tmp_path):
    islands = hmmgene.find_cpg_islands(EXAMPLE / "human.fna.gz", model=HERE / "cpg.npz")
    islands.write(tmp_path, "calls", ["bed"])
    accuracy = evaluate(tmp_path / "calls.cpg.bed", HERE / "cpg.bed")["accuracy"]
    assert accuracy["base"]["f1"] >= 99


def test_segment_model():
    segments = hmmgene.find_segments(EXAMPLE / "human.fna.gz", HERE / "segment.toml")
    assert len(segments) == 11_422
    assert segments.summary["tallies"]["state_bases"] == {"state_1": 355_324, "state_2": 644_676}


@pytest.mark.parametrize(
    ("name", "observations", "log_likelihood"),
    [
        ("categorical", "HTHHHHTTHH", -6.618916648536815),
        ("gaussian", np.array([[0, 1], [3, 2], [2.5, 1], [0.5, 0]]), -13.827097775941372),
        ("gaussian_mixture", np.array([0.5, 4, 5, 1]), -9.24779384541216),
        ("poisson", np.array([0, 2, 7, 5, 1]), -11.884527722700323),
        ("semi_markov", np.array([0, 2, 7, 5, 1]), -9.38379987498429),
    ],
)
def test_library_models(name, observations, log_likelihood):
    model = hmm.load(HERE / f"{name}.toml")
    assert model.log_likelihood(observations) == pytest.approx(log_likelihood, rel=1e-9)
