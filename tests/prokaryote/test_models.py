from pathlib import Path

import pytest

from hmmgene import find_genes, train
from hmmgene.errors import InputError
from hmmgene.io.model_file import read_model

EXAMPLE = Path(__file__).parents[2] / "example"
GENOME, ANNOTATION = EXAMPLE / "chlamydia.fna.gz", EXAMPLE / "chlamydia.gff3.gz"


@pytest.mark.parametrize(
    ("length", "options"),
    [(200_000, {}), (200_000, {"mode": "metagenome"}), (20_000, {}), (20_000, {"code": 4})],
)
def test_a_saved_model_repeats_its_calls(bacterial_dna, tmp_path, length, options):
    first = find_genes(bacterial_dna[:length], **options)
    first.save_model(tmp_path / "model")
    assert list(find_genes(bacterial_dna[:length], model=tmp_path / "model")) == list(first)


@pytest.mark.parametrize("mode", ["prokaryote", "metagenome"])
def test_threads_change_nothing(bacterial_dna, records, mode):
    contigs = records(a=bacterial_dna, b=bacterial_dna[::-1], c=bacterial_dna[5000:300_000])
    one, many = (list(find_genes(contigs, mode=mode, threads=n)) for n in (1, 3))
    assert one == many


def test_an_annotation_pulls_the_starts_its_way(tmp_path, reference):
    report = train(GENOME, tmp_path / "model", annotation=ANNOTATION)
    assert report["genes_used"] > 0.97 * len(reference)
    spans = {(gene.start, gene.end) for gene in reference}

    def exact(**options):
        return sum((gene.start, gene.end) in spans for gene in find_genes(GENOME, **options))

    assert exact(model=tmp_path / "model") > exact()


def test_an_annotation_of_another_assembly_is_refused(bacterial_dna, write_fasta, tmp_path):
    shifted = write_fasta("shifted.fa", {"AE001273.1": "A" + bacterial_dna})
    with pytest.raises(InputError, match="is it for this assembly"):
        train(shifted, tmp_path / "model", annotation=ANNOTATION)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("part", ["coding", "motifs", "genes.hidden", "proteins.filters"])
def test_a_model_with_a_wrong_shape_is_refused(tmp_path, part):
    stored = read_model("general", "prokaryote", 1)
    arrays = {**stored.arrays, part: stored.arrays[part][..., :-1]}
    (tmp_path / "model").write_bytes(stored._replace(arrays=arrays).to_bytes())
    with pytest.raises(InputError, match="damaged"):
        find_genes("ACGT" * 100, model=tmp_path / "model")


@pytest.mark.parametrize("bases", ["ACGT" * 1000, "ACGT" + "N" * 200_000], ids=["short", "gaps"])
def test_training_on_too_little_is_refused(tmp_path, bases):
    with pytest.raises(InputError, match="at least 100,000 bases"):
        train(bases, tmp_path / "model")
