import numpy as np
import pytest

from hmmgene.report import tracks
from hmmgene.report.region import plot_region


def test_a_plots_features_and_tracks_agree(results):
    features, forward, _ = plot_region(results / "microbe", None).axes
    means, edges, _ = forward.patches[0].get_data()
    boxes = [path.get_extents() for path in features.collections[-1].get_paths()]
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


def test_zoomed_out_a_sure_feature_keeps_its_height(results):
    path = results / "human.cpg.bw"
    [runs] = tracks.read_runs(path, {"chr": (0, 300_000)}).values()
    bases = np.repeat(runs.values, runs.ends - runs.starts)
    peaks = tracks.read_peaks(path, "chr", 1000, 251_000, 500)
    np.testing.assert_array_equal(peaks, bases[1000:251_000].reshape(500, -1).max(axis=1))
    assert tracks.read_peaks(path, "chr", 0, 300_000, 10).max() > 0.9
    assert tracks.read_means(path, "chr", 0, 300_000, 10).max() < 0.5


def test_isoforms_get_lanes_and_other_kinds_a_key(every_kind):
    [axes] = plot_region(every_kind / "kinds", "c").axes
    assert [label.get_text() for label in axes.get_yticklabels()] == ["+", "+ t2", "\N{MINUS SIGN}"]
    key = [text.get_text() for text in axes.get_legend().get_texts()]
    assert key == ["RNA gene", "broken gene", "CRISPR array"]
    assert "tRNA-Ala 0.99" in [text.get_text() for text in axes.texts]
    boxes = [path.get_extents() for path in axes.collections[-1].get_paths()]
    heights = {box.x0: box.height for box in boxes}
    assert heights[2500] == pytest.approx(heights[2600] / 2)  # a UTR, and the CDS after it


def test_a_region_may_be_a_genes_name(every_kind):
    assert plot_region(every_kind / "kinds", "c_4").axes[0].get_xlim() == (2000, 4000)
    assert plot_region(every_kind / "kinds", "TAG_1").axes[0].get_xlim() == (0, 900)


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
