import numpy as np
import pytest

from hmmgene import find_cpg_islands, train
from hmmgene.annotators.cpg.model import load_model
from hmmgene.errors import InputError
from hmmgene.io.model_file import open_model

BACKGROUND, ISLAND = (0.4, 0.4), (0.45, 1.0)


def bed(folder, spans, name="sequence"):
    path = folder / "regions.bed"
    path.write_text("".join(f"{name}\t{start}\t{end}\n" for start, end in spans))
    return path


@pytest.mark.parametrize("labelled", [True, False])
def test_a_trained_model_finds_islands_in_new_sequence(planted, base_f1, tmp_path, labelled):
    text, spans = planted(1_000_000, BACKGROUND, ISLAND)
    paths = tmp_path / "one.npz", tmp_path / "two.npz"
    for threads, path in enumerate(paths, 1):
        annotation = bed(tmp_path, spans) if labelled else None
        report = train(text, path, mode="cpg", annotation=annotation, threads=threads)
    assert report["labels"] == ("known regions" if labelled else "model-labelled")
    assert paths[0].read_bytes() == paths[1].read_bytes()
    unseen, spans = planted(600_000, BACKGROUND, ISLAND, seed=1)
    assert base_f1(find_cpg_islands(unseen, model=paths[0]), spans) > 0.7


def test_a_long_contig_without_regions_is_left_out(planted, write_fasta, tmp_path):
    text, spans = planted(200_000, BACKGROUND)
    fasta = write_fasta("g.fa", {"other": text * 6, "sequence": text, "short": text[:5000]})
    report = train(fasta, tmp_path / "m.npz", mode="cpg", annotation=bed(tmp_path, spans))
    assert (report["bases"], report["regions"]) == (205_000, len(spans))


@pytest.mark.parametrize(
    ("name", "spans", "cause"),
    [
        ("sequence", [], "has no regions"),
        ("chr1", [(0, 1000)], "match none"),
        ("sequence", [(0, 200_001)], "has 200,000 bases"),
        ("sequence", [(10_000, 11_000)], "training needs 5"),
        ("sequence", [(i, i + 9990) for i in range(0, 200_000, 10_000)], "too little other"),
    ],
)
def test_unusable_regions_are_refused(planted, tmp_path, name, spans, cause):
    text, _ = planted(200_000, BACKGROUND)
    with pytest.raises(InputError, match=cause):
        train(text, tmp_path / "m.npz", mode="cpg", annotation=bed(tmp_path, spans, name))
    assert not (tmp_path / "m.npz").exists()


@pytest.mark.parametrize(
    ("text", "cause"), [("ACGT" * 500, "too few"), ("AT" * 100_000, "no CpG-rich")], ids=len
)
def test_unusable_sequence_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        train(text, tmp_path / "m.npz", mode="cpg")


@pytest.mark.parametrize(
    ("part", "changes"),
    [
        ("arrays", {"bias": np.zeros(3, np.float32)}),
        ("arrays", {"filler": np.full(8, np.nan, np.float32)}),
        ("arrays", {"filler": np.full(8, -9, np.float32)}),
        ("arrays", {"word_scores": np.zeros(4**7)}),
        ("header", {"threshold": None}),
        ("header", {"threshold": 7}),
        ("header", {"inputs": {"sums": ["colour 0"], "differences": []}}),
    ],
)
def test_a_damaged_model_is_refused(tmp_path, part, changes):
    with open_model("human", "cpg") as stored:
        damaged = stored._replace(**{part: {**getattr(stored, part), **changes}})
        (tmp_path / "m.npz").write_bytes(damaged.to_bytes())
    with pytest.raises(InputError, match="damaged"):
        load_model(str(tmp_path / "m.npz"))


def test_inputs_are_found_by_name(tmp_path):
    with open_model("human", "cpg") as stored:
        inputs = {name: names[::-1] for name, names in stored.header["inputs"].items()}
        arrays = {**stored.arrays, **{name: stored.arrays[name][::-1] for name in inputs}}
        turned = stored._replace(header={**stored.header, "inputs": inputs}, arrays=arrays)
    (tmp_path / "m.npz").write_bytes(turned.to_bytes())
    assert load_model(str(tmp_path / "m.npz")).to_bytes() == load_model("human").to_bytes()
