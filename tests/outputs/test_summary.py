import json
import re

import pytest

from hmmgene.features import ContigKind, RnaGene
from hmmgene.running.verdicts import assembly_warnings, mimag_rnas, mimag_verdict, needs_polishing

AMINO_ACIDS = "Ala Arg Asn Asp Cys Gln Glu Gly His Ile2 Leu Lys fMet Phe Pro Ser Thr Trp".split()  # noqa: SIM905


@pytest.fixture
def summarise(write):
    return lambda *batches, **options: json.loads(
        (write(*batches, **options) / "s.genes.json").read_text()
    )


def test_every_kind_is_counted(made_up, summarise):
    spliced = made_up("spliced")
    spliced.contig_kinds = [ContigKind("eukaryote", 0.9, 1)] * 2
    spliced.counts = {"intron_hints": 8, "used_intron_hints": 4}
    summary = summarise(made_up("draft"), made_up("circle"), spliced, mode="metagenome")
    on_each_strand = {"genes": 9, "partial_genes": 2, "candidates": 1, "recoded_genes": 1}
    on_each_strand |= {"trna": 2, "rrna": 1, "tmrna": 1, "crispr_arrays": 1}
    on_each_strand |= {"broken_genes": 1, "frameshifts": 1, "internal_stops": 1}
    on_each_strand |= {"programmed_frameshifts": 1, "transcripts": 2, "genes_with_isoforms": 1}
    on_each_strand |= {"genes_with_utrs": 1, "exons": 3, "supported_introns": 2}
    on_each_strand |= {"supported_genes": 1}
    assert summary["counts"].items() >= {(name, 2 * n) for name, n in on_each_strand.items()}
    assert summary["statistics"]["used_hints_share"] == 0.5
    assert summary["mimag"] == {"has_rnas": False, "rrnas": ["16S"], "trna_amino_acids": 2}
    assert summary["contig_kinds"]["eukaryote"] == {
        "contigs": 2,
        "bases": len(spliced.contigs.bases),
    }
    assert summary["contig_kinds"]["prokaryote"]["contigs"] == 4


def test_only_what_was_looked_for_is_reported_missing(made_up, summarise):
    assert summarise(made_up("circle"))["counts"]["trna"] == 0
    proteins_only = summarise(made_up("circle"), features=("cds",))
    assert "mimag" not in proteins_only and "trna" not in proteins_only["counts"]
    assert not {"mimag", "needs_polishing"} & summarise(made_up("spliced"), mode="eukaryote").keys()


def test_mimag_needs_three_rrnas_and_eighteen_amino_acids():
    def rna(product, length=70, partial=False):
        type = "tRNA" if product.startswith("tRNA") else "rRNA"
        return RnaGene("id", "c", 0, length, 1, type, product, 1, partial)

    def has_rnas(*genes):
        return mimag_verdict(mimag_rnas(genes))["has_rnas"]

    trnas = [rna(f"tRNA-{name}") for name in AMINO_ACIDS]
    rrnas = [rna("5S ribosomal RNA", 115), rna("23S ribosomal RNA", 2900)]
    assert has_rnas(*trnas, *rrnas, rna("16S ribosomal RNA", 800, partial=True))
    assert not has_rnas(*trnas, *rrnas, rna("16S ribosomal RNA", 700, partial=True))
    repeats = [rna(f"tRNA-{name}") for name in ("Met", "Ile", "Sec", "Xxx")]
    assert not has_rnas(*trnas[1:], *repeats, *rrnas, rna("16S ribosomal RNA", 1500))


def test_frameshifts_without_stops_ask_for_polishing():
    assert needs_polishing({"genes": 4000, "frameshifts": 400, "internal_stops": 10})
    assert not needs_polishing({"genes": 4000, "frameshifts": 400, "internal_stops": 200})
    assert not needs_polishing({"genes": 50, "frameshifts": 4, "internal_stops": 0})


def test_an_organelles_rnas_do_not_count_for_mimag(made_up, summarise):
    organelle = made_up("draft")
    organelle.contig_kinds = [ContigKind("organelle", 0.9, 11)] * 2
    summary = summarise(made_up("circle"), organelle)
    assert summary["counts"]["rrna"] == 2
    assert summary["mimag"] == {"has_rnas": False, "rrnas": [], "trna_amino_acids": 0}


@pytest.mark.parametrize(
    ("mode", "eukaryotic", "expected"),
    [
        ("prokaryote", 4, ""),
        ("prokaryote", 6, "6%"),
        ("eukaryote", 70, "30%"),
        ("metagenome", 50, ""),
    ],
)
def test_much_contamination_gets_a_warning(mode, eukaryotic, expected):
    kinds = {"eukaryote": {"bases": eukaryotic}, "prokaryote": {"bases": 100 - eukaryotic}}
    summary = {"mode": mode, "contig_kinds": kinds, "counts": {"bases": 100}}
    assert "".join(re.findall(r"\d+%", "".join(assembly_warnings(summary)))) == expected
