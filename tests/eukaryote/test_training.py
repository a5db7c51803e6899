import logging

import numpy as np
import pytest

from hmmgene.annotators.eukaryote import self_training
from hmmgene.errors import InputError


def test_the_report_has_the_genes_kept_and_the_accuracy(trained, training_genome):
    report = trained[1]
    assert report["genes_kept"] == len(training_genome.genes)
    assert report["transcripts_dropped"] == {}
    assert report["accuracy_on_genes_set_aside"]["gene_f1"] > 85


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
    genome = simulate(140, seed=5, code=code, longest=1200)
    genes = find(genome.bases, model=None)
    assert (genes.summary["model"], genes.summary["genetic_code"]) == ("self-trained", code)
    assert genome.f1(genes) > 0.8


def test_unknown_bases_alone_are_refused(find):
    with pytest.raises(InputError, match="nothing to train on"):
        find("N" * 1000, model=None)


def test_an_annotation_reveals_the_code(train, simulate):
    genome = simulate(40, seed=6, code=6)
    assert train(genome.bases, genome.gff3())[1]["genetic_code"] == 6


@pytest.mark.parametrize(("length", "cause"), [(60_000, "too few"), (600_000, "mammal")])
def test_human_dna_falls_back_to_the_stored_model(find, human_dna, caplog, length, cause):
    with caplog.at_level(logging.WARNING, "hmmgene"):
        assert find(human_dna[:length], model=None).summary["model"] == "human"
    assert cause in caplog.text and "stored model, human" in caplog.text


@pytest.mark.parametrize("length", [20_000, self_training.FEWEST_BASES + 1])
def test_sequence_that_nothing_fits_is_refused_with_advice(find, length):
    bases = "".join(np.random.default_rng(0).choice(list("ACCCGGGT"), length))
    with pytest.raises(InputError, match=r"no stored model fits.*--model"):
        find(bases, model=None)
