import logging

import numpy as np
import pytest

import hmmgene
from hmmgene.annotators.eukaryote.model import load_model
from hmmgene.errors import InputError


def test_the_report_has_the_genes_kept_and_the_accuracy(trained, training_genome):
    report = trained[1]
    assert report["genes_kept"] == len(training_genome.genes)
    assert report["transcripts_dropped"] == {}
    assert report["accuracy_on_genes_set_aside"]["gene_f1"] > 75  # of about 25 genes


def test_any_thread_count_gives_the_same_model(train, trained, training_genome):
    again, _ = train(training_genome.bases, training_genome.gff3(), threads=3)
    assert again.read_bytes() == trained[0].read_bytes()


def test_faulty_transcripts_are_dropped_with_their_cause(train, genome):
    forward = [exons for strand, exons in genome.genes if strand == 1 and len(exons) == 1]
    ((a, b),), ((c, d),), ((e, f),), ((g, h),) = forward[:4]
    changed = {forward[0]: (a, b - 4), forward[1]: (c, d - 30), forward[2]: (e, f - 3)}
    genes = [(s, (changed[exons],) if exons in changed else exons) for s, exons in genome.genes]
    extra = "chr\tx\ttRNA\t5\t80\t.\t+\t.\tID=r\n"
    extra += f"chr\tx\tCDS\t{g + 1}\t{h}\t.\t-\t0\tID=p;pseudo=true\n"
    _, report = train(genome.bases, genome.gff3(genes) + extra)
    causes = ["length not a multiple of 3", "no stop codon at the end", "pseudogene"]
    assert report["transcripts_dropped"] == dict.fromkeys(causes, 1)
    assert report["genes_kept"] == len(genes) - 2  # a stop codon that was left out is added
    assert report["non_coding_genes"] == {"tRNA": 1}


def test_a_partial_annotation_trains_well(train, find, training_genome, genome):
    model, report = train(training_genome.bases, training_genome.gff3(training_genome.genes[::5]))
    assert report["share_of_genes_annotated"] < 0.5
    assert genome.f1(find(genome.bases, model=model)) > 0.85


def test_an_annotation_of_something_else_is_refused(train, genome, training_genome):
    with pytest.raises(InputError, match=r"contig names \(1\) match none"):
        train(genome.bases, genome.gff3(contig="1"))
    with pytest.raises(InputError, match="assembly"):
        train(training_genome.bases, genome.gff3())


@pytest.mark.parametrize("code", [1, 6])
def test_self_training_finds_the_code_and_the_genes(find, simulate, code):
    genome = simulate(70, seed=5, code=code, longest=1200)
    genes = find(genome.bases, model=None)
    assert (genes.summary["model"], genes.summary["genetic_code"]) == ("self-trained", code)
    assert genome.f1(genes) > 0.8


def test_self_training_learns_from_the_partial_genes_of_a_draft(
    genome, training_genome, write_fasta, find, tmp_path
):
    bases = training_genome.bases[:200_000]
    draft = write_fasta(
        "draft.fa", {f"c{at}": bases[at : at + 1000] for at in range(0, len(bases), 1000)}
    )
    report = hmmgene.train(draft, tmp_path / "model.npz", mode="eukaryote")
    assert report["model"] == "self-trained"
    assert genome.f1(find(genome.bases, model=tmp_path / "model.npz")) > 0.75


def test_unknown_bases_alone_have_no_genes_and_teach_nothing(find, train):
    assert not find("N" * 1000, model=None)
    with pytest.raises(InputError, match="nothing to train on"):
        train("N" * 1000)


def test_training_leaves_out_what_is_masked(train, genome, tmp_path):
    (tmp_path / "mask.bed").write_text(f"chr\t0\t{genome.genes[20][1][0][0] - 50}\n")
    _, report = train(genome.bases, genome.gff3(), mask=tmp_path / "mask.bed")
    assert report["transcripts_dropped"] == {"in a gap or a masked region": 20}


def test_training_starts_from_the_given_model(train, trained, genome):
    few = genome.bases[: genome.genes[30][1][0][0] - 50], genome.gff3(genome.genes[:30])
    model, report = train(*few, model=trained[0])
    assert report["started_from"] == str(trained[0])
    new, start, general = (load_model(m).network.exon_layer for m in (model, trained[0], "general"))
    assert 0 < np.abs(new - start).sum() < np.abs(new - general).sum()


def test_an_annotation_reveals_the_code(train, simulate):
    genome = simulate(40, seed=6, code=6)
    assert train(genome.bases, genome.gff3())[1]["genetic_code"] == 6


@pytest.mark.parametrize("length", [60_000, 600_000])
def test_human_dna_gets_the_stored_model(find, human_dna, length):
    assert find(human_dna[:length], model=None).summary["model"] == "human"


def test_short_input_gets_genes_from_the_general_model(find, arabidopsis_dna, caplog):
    with caplog.at_level(logging.WARNING, "hmmgene"):
        genes = find(arabidopsis_dna[:19_000], model=None)
    assert genes.summary["model"] == "general" and "too few" in caplog.text
    assert len(genes) >= 2


@pytest.mark.parametrize("letters", ["ACCCGGGT"])
def test_random_sequence_gives_no_junk(find, caplog, letters):
    bases = "".join(np.random.default_rng(0).choice(list(letters), 100_000))
    try:
        with caplog.at_level(logging.WARNING, "hmmgene"):
            genes = find(bases, model=None)
    except InputError as error:
        assert "self-training failed" in str(error)
    else:
        assert "self-training failed" in caplog.text and len(genes) < 20


def test_a_heavily_masked_genome_keeps_its_genes(train, find, training_genome, genome):
    def masked(of):
        letters = list(of.bases.lower())
        for start, end in (exon for _, exons in of.genes for exon in exons):
            letters[start:end] = of.bases[start:end]
        return "".join(letters)

    model, _ = train(masked(training_genome)[:150_000])
    assert genome.f1(find(masked(genome), model=model)) > 0.8
