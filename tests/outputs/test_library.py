import gzip
import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pybigtools
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

import hmmgene as library
from hmmgene.features import Region
from hmmgene.sequence.dna import decode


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


def test_dictionaries_pairs_and_open_files(dna, write_fasta):
    contigs = {"a": dna[:6_000], "b [topology=circular]": dna[6_000:12_000]}
    path = write_fasta("s.fa", contigs)
    expected = library.find_genes(path)
    with open(path) as text, open(path, "rb") as binary:
        sources = [text, binary, io.BytesIO(gzip.compress(path.read_bytes())), contigs]
        sources += [contigs.items(), ((name, Seq(bases)) for name, bases in contigs.items())]
        found = [library.find_genes(source, sample="s") for source in sources]
    assert len(expected) > 5 and all(each.format() == expected.format() for each in found)
    assert library.find_genes(("a", contigs["a"]))[0].id == "a_1"
    with pytest.raises(library.InputError, match="open file:2: 'a' has '!'"):
        library.find_genes(io.StringIO(">a\nACGTACGTACGTACGT!\n"))
    with pytest.raises(library.InputError, match="duplicate contig name"):
        library.find_genes([("a", "ACGT"), ("a", "ACGT")])


def test_masks_in_memory_act_as_files(dna, tmp_path):
    dna = dna[:9_000]
    (tmp_path / "mask.bed").write_text("sequence\t2200\t2300\n")
    expected = list(library.find_genes(dna, mask=tmp_path / "mask.bed"))
    assert expected != list(library.find_genes(dna))
    spans = np.array([[2200, 2300]])
    region = Region("id", "sequence", 2200, 2300, "region", 1)
    for mask in ({"sequence": spans}, [("sequence", 2200, 2300)], spans, [region]):
        assert list(library.find_genes(dna, mask=mask)) == expected
    with pytest.raises(library.InputError, match=r"^mask.*other"):
        library.find_genes(dna, mask={"other": spans})
    with pytest.raises(library.UsageError, match="mask must be"):
        library.find_genes(dna, mask=[2200, 2300])


def test_a_finder_gives_each_contig_the_genes_of_the_whole(bacterial_dna, tmp_path):
    contigs = {f"c{n}": bacterial_dna[40_000 * n :][:40_000] for n in range(3)}
    whole, finder = library.find_genes(contigs), library.GeneFinder.train(contigs)
    finder.save(tmp_path / "model.npz")
    loaded = library.GeneFinder(tmp_path / "model.npz")
    (tmp_path / "model.npz").unlink()
    for each in (finder, loaded, pickle.loads(pickle.dumps(loaded))):
        assert {pair[0]: list(each.find_genes(pair)) for pair in contigs.items()} == whole.by_contig
    long_genes = library.find_genes(("c1", contigs["c1"]), model=loaded, min_length=900)
    assert 5 < len(long_genes) < len(whole["c1"])
    with pytest.raises(library.UsageError, match="its own prefix"):
        library.GeneFinder("general", locus_tag="ABC")


def test_writing_to_handles_gives_the_files_bytes(dna, tmp_path):
    genes = library.find_genes({"a": dna[:9_000], "empty": "ACGT"}, locus_tag="ABC")
    genes.write(tmp_path, "s", ["gff3", "prokka"])
    assert genes[0].id == genes[0].locus_tag == "ABC_00001" and genes["empty"] == []
    text, binary = io.StringIO(), io.BytesIO()
    genes.write_to(text)
    genes.write_to(binary, "prokka")
    assert text.getvalue() == (tmp_path / "s.genes.gff3").read_text()
    assert binary.getvalue() == (tmp_path / "s.gff").read_bytes()
    assert f"##gff-version 3\n{genes.format(header=False)}" == text.getvalue()


def test_a_new_sample_name_gives_the_tags_of_that_name(dna, tmp_path):
    library.find_genes(dna[:5_000]).write(tmp_path, "renamed")
    named = library.find_genes(dna[:5_000], sample="renamed")
    assert (tmp_path / "renamed.genes.gff3").read_text() == named.format()


def test_every_kind_of_feature_has_its_member(made_up, monkeypatch):
    annotation = made_up()
    annotator = SimpleNamespace(
        annotate=lambda *_, **__: annotation, summary=lambda: {"model": "", "genetic_code": 11}
    )
    monkeypatch.setattr("hmmgene.running.run.prepare", lambda *_: annotator)
    contigs = annotation.contigs
    genes = library.find_genes(zip(contigs.names, map(decode, contigs), strict=True))
    labels = [gene.id.removeprefix("draft_") for gene in genes["draft"]]
    assert labels == ["1", "2", "candidate1", "3", "4", "5", "6", "7"]
    assert [gene.name for gene in genes["spliced"]] == ["spliced_1.t1"]
    members = genes.rna_genes, genes.crispr_arrays, genes.broken_genes, genes.spliced_genes
    assert [len(each) for each in (*members, genes.isoforms)] == [8, 2, 4, 2, 4]
    assert len(genes.features_by_contig["draft"]) == 12
    assert genes.contig_kinds["spliced"].genetic_code == 1
    assert {each.type for each in genes.to_seqrecords()[0].features} == {"CDS"}
    everything = genes.to_seqrecords(genes.features)[0].features
    assert {"tRNA", "repeat_region", "gene"} < {each.type for each in everything}


def test_a_mask_in_memory_reaches_a_contig_of_another_kind(bacterial_dna, human_dna):
    contigs = {"bacterium": bacterial_dna[:60_000], "human": human_dna[420_000:445_000]}
    assert library.find_genes(contigs)["human"]
    masked = library.find_genes(contigs, mask={"human": [(0, 25_000)]})
    assert masked.contig_kinds["human"].kind == "eukaryote" and masked["human"] == []
