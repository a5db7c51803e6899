import numpy as np
import pytest

from hmmgene.report import tracks
from hmmgene.report.region import plot_region


def test_a_plots_features_and_tracks_agree(results):
    features, forward, _ = plot_region(results / "microbe", None).axes
    means, edges, _ = forward.patches[0].get_data()
    boxes = [path.get_extents() for bars in features.collections for path in bars.get_paths()]
    middles = [(box.x0 + box.x1) / 2 for box in boxes]
    coding = means[np.searchsorted(edges, middles) - 1] > 0.5
    assert coding.tolist() == [box.y0 < 0 for box in boxes]  # the forward strand is lane 0
    assert 0 < coding.sum() < len(boxes)


def test_bedgraph_tracks_plot_as_bigwig_does(
    tmp_path, monkeypatch, hmmgene, write_fasta, human_dna
):
    fasta = write_fasta("s.fa", {"a": human_dna[:9000], "b:1-2": human_dna[:300_000], "c": "ACGT"})
    hmmgene("cpg", fasta, "-o", tmp_path / "bigwig")
    monkeypatch.setattr("hmmgene.io.writers.bigwig.MAX_CONTIGS", 1)
    hmmgene("cpg", fasta, "-o", tmp_path / "bedgraph")
    assert (tmp_path / "bedgraph/s.cpg.bedGraph.gz").exists()
    bigwig, bedgraph = (
        plot_region(tmp_path / folder / "s", "b:1-2:50,001-250,000").axes[1].patches[0].get_data()
        for folder in ("bigwig", "bedgraph")
    )
    assert (bigwig.edges[0], bigwig.edges[-1]) == (50_000, 250_000)
    assert bigwig.values.max() > 0.5
    np.testing.assert_allclose(bedgraph.values, bigwig.values, atol=1e-4)


def test_a_long_region_comes_from_the_summaries_of_the_bigwig(results, monkeypatch):
    exact = tracks.read_means(results / "human.cpg.bw", "chr", 0, 300_000, 10)
    monkeypatch.setattr(tracks, "_LONGEST_EXACT", 0)
    quick = tracks.read_means(results / "human.cpg.bw", "chr", 0, 300_000, 10)
    assert exact.max() > 0.03
    np.testing.assert_allclose(quick, exact, atol=0.01)


def test_the_command_writes_a_figure(hmmgene, results, tmp_path):
    done = hmmgene("plot", results / "human.cpg.gff3", "chr", "-o", tmp_path / "x.png")
    assert done.status == 0
    assert (tmp_path / "x.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("name", "region", "output", "status", "message"),
    [
        ("nobody", "chr", "x.png", 1, "no GFF3 results"),
        ("human", "chr1:1-9", "x.png", 1, "unknown contig 'chr1'; did you mean 'chr'?"),
        ("human", "chr:9-1", "x.png", 2, "between 1 and 300,000"),
        ("human", "chr", "x.doc", 2, "must end in one of .png"),
    ],
)
def test_bad_requests(hmmgene, results, tmp_path, name, region, output, status, message):
    done = hmmgene("plot", results / name, region, "-o", tmp_path / output)
    assert (done.status, list(tmp_path.iterdir())) == (status, [])
    assert message in done.err
