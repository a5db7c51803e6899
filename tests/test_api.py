import json
from concurrent.futures import ThreadPoolExecutor

import pybigtools
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

import hmmgene as library


@pytest.fixture
def dna(bacterial_dna):
    return bacterial_dna[:50_000]


def test_every_kind_of_source_gives_the_same_genes(dna, write_fasta):
    path, record = write_fasta("s.fa", {"sequence": dna}), SeqRecord(Seq(dna), id="sequence")
    sources = [dna.lower(), Seq(dna), record, iter([record]), path, str(path)]
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda source: list(library.find_genes(source)), sources)
    assert len(first) > 30 and all(genes == first for genes in others)


def test_seqfeatures_extract_the_genes_of_a_circle(dna):
    gene = max(library.find_genes(dna), key=lambda gene: gene.end - gene.start)
    rotated = dna[gene.start + 99 :] + dna[: gene.start + 99]
    genes = library.find_genes(rotated, circular=True)
    assert genes[-1].end > len(dna)
    extracted = [feature.extract(rotated) for feature in genes.to_seqfeatures()]
    assert extracted == [gene.nucleotides for gene in genes]
    assert genes.to_seqrecords()[0].annotations["topology"] == "circular"


def test_the_library_writes_the_commands_files(dna, write_fasta, hmmgene, tmp_path, contents):
    path = write_fasta("s.fa", {"a": dna[:40_000], "b": dna[40_000:]})
    genes = library.find_genes(path, tracks=True, min_length=150)
    genes.write(tmp_path / "library")
    hmmgene("genes", path, "-o", tmp_path / "command", "--min-length", 150)
    assert contents(tmp_path / "library") == contents(tmp_path / "command")
    summary = json.loads((tmp_path / "command" / "s.genes.json").read_text())
    assert genes.summary.items() <= summary.items()
    track = pybigtools.open(str(tmp_path / "command" / "s.coding.reverse.bw"))
    assert (genes.posterior("b", "coding.reverse") == track.values("b", fillna=None)).all()


def test_islands_lie_where_the_posterior_is_high(human_dna):
    islands = library.find_cpg_islands(human_dna, tracks=True)
    posterior = islands.posterior()
    assert len(posterior) == len(human_dna) and len(islands) > 15
    assert sum(posterior[i.start : i.end].sum() for i in islands) > 0.5 * posterior.sum()
    assert {feature.type for feature in islands.to_seqfeatures()} == {"CpG_island"}


def test_the_posteriors_of_a_segmentation_sum_to_one(dna):
    segments = library.find_segments(dna, "coding", tracks=True)
    total = sum(segments.posterior(track=state) for state in {s.name for s in segments})
    assert total == pytest.approx(1, abs=0.011)


def test_stored_models_make_the_same_calls(bacterial_dna, tmp_path):
    dna = bacterial_dna[:120_000]
    genes = library.find_genes(dna)
    genes.save_model(tmp_path / "saved.npz")
    assert library.train(dna, tmp_path / "trained.npz")
    for name in ("saved.npz", "trained.npz"):
        assert list(library.find_genes(dna, model=tmp_path / name)) == list(genes)


def test_errors(dna):
    with pytest.raises(library.UsageError, match="did you mean 'circular'"):
        library.find_genes(dna, circlar=True)
    with pytest.raises(library.InputError, match="no such file"):
        library.find_genes("absent.fa")
    with pytest.raises(library.InputError, match="is not DNA"):
        library.find_genes("MKVLAAGIVGLLLAQPAMAQEEKKEEAAPAPAETPAAEEPKEEAKEE")
    with pytest.raises(library.UsageError, match="tracks=True"):
        library.find_genes(dna).posterior()
