from functools import partial
from pathlib import Path

import numpy as np
import pytest

from hmmgene import find_genes, train
from hmmgene.annotators.prokaryote.model_file import load_model
from hmmgene.errors import InputError
from hmmgene.io.model_file import open_model

EXAMPLE = Path(__file__).parents[2] / "example"
GENOME, ANNOTATION = EXAMPLE / "chlamydia.fna.gz", EXAMPLE / "chlamydia.gff3.gz"

proteins_of = partial(find_genes, mode="prokaryote", features="cds")


@pytest.mark.parametrize(
    ("length", "options"),
    [(200_000, {}), (200_000, {"mode": "metagenome"}), (20_000, {}), (20_000, {"code": 4})],
)
def test_a_saved_model_repeats_its_calls(bacterial_dna, tmp_path, length, options):
    first = proteins_of(bacterial_dna[:length], **options)
    first.save_model(tmp_path / "model")
    assert list(proteins_of(bacterial_dna[:length], model=tmp_path / "model")) == list(first)


@pytest.mark.parametrize("mode", ["prokaryote", "metagenome"])
def test_threads_change_nothing(bacterial_dna, records, mode):
    contigs = records(a=bacterial_dna, b=bacterial_dna[::-1], c=bacterial_dna[5000:300_000])
    one, many = (list(proteins_of(contigs, mode=mode, threads=n)) for n in (1, 3))
    assert one == many


def test_an_annotation_pulls_the_starts_its_way(tmp_path, reference):
    report = train(GENOME, tmp_path / "model", annotation=ANNOTATION)
    assert report["genes_used"] > 0.97 * len(reference)
    spans = {(gene.start, gene.end) for gene in reference}

    def exact(**options):
        return sum((gene.start, gene.end) in spans for gene in proteins_of(GENOME, **options))

    assert exact(model=tmp_path / "model") > exact()


def test_an_annotation_of_another_assembly_is_refused(bacterial_dna, write_fasta, tmp_path):
    shifted = write_fasta("shifted.fa", {"AE001273.1": "A" + bacterial_dna})
    with pytest.raises(InputError, match="is it for this assembly"):
        train(shifted, tmp_path / "model", annotation=ANNOTATION)
    assert not (tmp_path / "model").exists()


def rewritten(path, change):
    """Write the stored model to `path`, with its header and arrays changed in place."""
    with open_model("general", "prokaryote") as stored:
        header, arrays = dict(stored.header), dict(stored.arrays)
    change(header, arrays)
    path.write_bytes(stored._replace(header=header, arrays=arrays).to_bytes())
    return path


DAMAGE = {
    "counts": lambda _, arrays: arrays.update(motifs=arrays["motifs"][..., :-1]),
    "negative": lambda _, arrays: arrays.update(lengths=-arrays["lengths"]),
    "network": lambda _, arrays: arrays.update({"genes.hidden": arrays["genes.hidden"][1:]}),
    "library": lambda _, arrays: arrays.update({"library.residues": np.zeros(9, np.uint8)}),
    "input": lambda header, _: header["inputs"]["genes"].append("tomorrow"),
    "code": lambda header, _: header.update(code=99),
    "scope": lambda header, _: header.update(scope="planet"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_model_is_refused(tmp_path, damage):
    with pytest.raises(InputError, match="damaged"):
        proteins_of("ACGT" * 100, model=rewritten(tmp_path / "model", DAMAGE[damage]))


def test_a_network_with_other_inputs_and_another_width_works(bacterial_dna, tmp_path):
    def pass_the_lattice_on(header, arrays):
        header["inputs"]["genes"] = ["gc", "log_odds"]
        arrays["genes.hidden"] = np.zeros((3, 16), np.float32)
        arrays["genes.output"] = np.zeros(16, np.float32)
        arrays["genes.linear"] = np.float32([0, 1, 0])

    dna = bacterial_dna[:50_000]
    plain, usual = (
        proteins_of(dna, model=rewritten(tmp_path / "model", pass_the_lattice_on)),
        proteins_of(dna),
    )
    assert len({g.protein for g in plain} & {g.protein for g in usual}) > 0.9 * len(usual)
    assert [g.probability for g in plain] != [g.probability for g in usual]


@pytest.mark.parametrize("name", ["prokaryote", "metagenome"])
def test_a_released_model_keeps_all_its_counts(name):
    path = Path(__file__).parents[1] / "released" / f"{name}.npz"
    with open_model(path, "prokaryote") as old:
        for part, counts in load_model(str(path)).statistics._asdict().items():
            assert sorted(map(bytes, counts.astype(np.float32))) == sorted(
                map(bytes, old.arrays[part])
            )


@pytest.mark.parametrize("bases", ["ACGT" * 1000, "ACGT" + "N" * 200_000], ids=["short", "gaps"])
def test_training_on_too_little_is_refused(tmp_path, bases):
    with pytest.raises(InputError, match="at least 100,000 bases"):
        train(bases, tmp_path / "model")
