"""GFF3, BED, FASTA, Prokka's layout and the table of contigs, for every kind of feature."""

import csv

import pytest
from Bio import SeqIO
from Bio.Seq import Seq

from hmmgene.features import Annotation, ContigKind, Region, coding_genes
from hmmgene.io.writers.bed import format_bed
from hmmgene.io.writers.gff3 import format_gff3
from hmmgene.sequence.dna import Contigs, decode, encode

ODD_PREFIX = "a;b=c,d%e&'\"<é>"


def by_id(rows):
    return {row.attributes["ID"]: row for row in rows if "ID" in row.attributes}


def table(path):
    return [line.split("\t") for line in path.read_text().splitlines()]


def fasta(path):
    return {record.id: str(record.seq) for record in SeqIO.parse(path, "fasta")}


@pytest.mark.parametrize("locus_tag", [None, "ABC"])
@pytest.mark.parametrize("prefix", ["", ODD_PREFIX])
def test_gff3_is_valid(prefix, locus_tag, made_up, write, tool):
    folder = write(made_up(prefix=prefix), locus_tag=locus_tag)
    for name in ("s.genes.gff3", "s.gff"):
        assert (
            tool("gt", "gff3validator", "-typecheck", "so", folder / name)
            == "input is valid GFF3\n"
        )


def test_every_transcript_has_a_gene_row_with_its_tag(made_up, write, gff_rows):
    rows = gff_rows(write(made_up(prefix=ODD_PREFIX)) / "s.genes.gff3")
    cds = by_id(rows)[f"{ODD_PREFIX}draft_2"]
    gene = by_id(rows)[cds.attributes["Parent"]]
    assert (cds.contig, cds.type, cds.score, cds.phase) == (
        f"{ODD_PREFIX}draft",
        "CDS",
        "0.9000",
        "0",
    )
    assert (gene.type, gene.start, gene.end) == ("gene", cds.start, cds.end)
    assert gene.attributes["locus_tag"] == cds.attributes["locus_tag"]
    assert cds.attributes["alternative_starts"] == f"{cds.start + 3}:GTG:0.1000"
    assert {row.type for row in rows if "Parent" not in row.attributes} == {
        *["gene", "ORF", "repeat_region", "region"]
    }


def test_broken_and_recoded_genes(made_up, write, gff_rows):
    annotation = made_up("draft")
    folder = write(annotation)
    rows = by_id(gff_rows(folder / "s.genes.gff3"))
    first, second, parent = (rows[f"draft_{name}"] for name in (4, 5, "broken1"))
    above = [rows[piece.attributes["Parent"]] for piece in (first, second)]
    assert [row.attributes["Parent"] for row in above] == ["draft_broken1"] * 2
    assert rows["draft_6"].attributes["Parent"] == "draft_broken2"
    assert [row.attributes["interrupted"] for row in (first, second)] == ["stop", "frameshift"]
    breaks = f"{first.end - 2}:stop:0.7000,{first.end + 1}:frameshift:0.8000"
    assert (parent.attributes["breaks"], parent.attributes["pseudo"]) == (breaks, "true")
    assert "pseudo" not in rows["draft_broken2"].attributes
    assert ":programmed:" in rows["draft_broken2"].attributes["breaks"]
    stop = rows["draft_3"].start + 63
    assert rows["draft_3"].attributes["transl_except"] == f"(pos:{stop}..{stop + 2},aa:Sec)"
    joined = {each.id: each.protein for each in annotation.features if "broken" in each.id}
    assert fasta(folder / "s.joined.faa") == joined and len(joined) == 4


def test_rna_genes_and_arrays(made_up, write, gff_rows):
    rows = gff_rows(write(made_up("draft")) / "s.genes.gff3")
    named = by_id(rows)
    trna = named["draft_trna1"]
    assert trna.attributes.items() >= {"product": "tRNA-Ala", "anticodon": "TGC"}.items()
    exons = [row for row in rows if row.attributes.get("Parent") == "draft_trna1"]
    assert [row.end - row.start + 1 for row in exons] == [37, 36]
    assert named["draft_rrna1"].attributes["product"] == "16S ribosomal RNA"
    assert (named["draft_crispr1"].type, named["draft_crispr1"].strand) == ("repeat_region", ".")


@pytest.mark.parametrize(("contig", "order"), [("spliced", 1), ("spliced-", -1)])
def test_isoforms_and_utrs(contig, order, made_up, write, gff_rows):
    rows = gff_rows(write(made_up("spliced"), mode="eukaryote") / "s.genes.gff3")
    gene, first, second = (by_id(rows)[f"{contig}_1{end}"] for end in ("", ".t1", ".t2"))
    assert first.attributes["Parent"] == second.attributes["Parent"] == f"{contig}_1"
    assert gene.start == first.start < second.start < second.end < first.end == gene.end
    assert first.attributes.items() >= {"supported_introns": "2", "coverage": "12.5"}.items()
    lengths = {kind: [] for kind in ("exon", "CDS", "five_prime_UTR", "three_prime_UTR")}
    for row in rows[::order]:
        if row.attributes.get("Parent") == f"{contig}_1.t1":
            lengths[row.type].append(row.end - row.start + 1)
    assert list(lengths.values()) == [[30, 114, 63, 135], [94, 63, 95], [30, 20], [40]]


def test_candidates_appear_only_in_the_gff3(made_up, write, contents):
    files = contents(write(made_up("draft")))
    assert {name for name in files if b"_candidate" in files[name]} == {"s.genes.gff3"}


def test_fasta_files_hold_every_piece_and_isoform(made_up, write):
    annotation = made_up()
    folder = write(annotation)
    coding = [each for feature in annotation.features for each in feature.coding_transcripts]
    assert {"draft_4", "draft_5", "spliced_1.t2"} < {each.name for each in coding}
    assert fasta(folder / "s.proteins.faa") == {each.name: each.protein for each in coding}
    assert fasta(folder / "s.genes.fna") == {each.name: each.nucleotides for each in coding}


def test_bed_splits_a_gene_at_the_origin(made_up, write):
    rows = table(write(made_up("circle")) / "s.genes.bed")
    assert rows[:2] == [
        ["circle", "0", "125", "circle_1", "900", "+"],
        ["circle", "325", "479", "circle_1", "900", "+"],
    ]


@pytest.mark.parametrize("mode", ["metagenome", "eukaryote"])
def test_one_spliced_gene_gives_every_bed_row_twelve_columns(mode, made_up, write):
    folder = write(made_up("draft", "circle"), made_up("spliced"), mode=mode)
    rows = table(folder / "s.genes.bed")
    for _, start, end, *_, thick_start, thick_end, _, count, sizes, offsets in rows:
        sizes, offsets = (list(map(int, text.split(","))) for text in (sizes, offsets))
        assert int(count) == len(sizes) == len(offsets) and offsets[0] == 0
        assert offsets[-1] + sizes[-1] == int(end) - int(start)
        assert int(start) <= int(thick_start) <= int(thick_end) <= int(end)
    assert set(map(len, rows)) == {12}
    (first,) = [row for row in rows if row[3] == "spliced_1.t1"]
    assert (first[1], first[6], first[10]) == ("60", "182", "30,114,63,135")


def test_every_cds_of_prokkas_layout_is_whole_and_open(made_up, write, gff_rows, tmp_path):
    annotation = made_up("draft", "circle", prefix=ODD_PREFIX)
    path = write(annotation) / "s.gff"
    head, _, sequences = path.read_text().partition("##FASTA\n")
    (tmp_path / "embedded.fa").write_text(sequences)
    bases = dict(
        zip(annotation.contigs.names, fasta(tmp_path / "embedded.fa").values(), strict=True)
    )
    assert "##" not in head[head.index("\t") :]
    proteins = {gene.locus_tag: gene.protein for gene in coding_genes(annotation.features)}
    rows = [row for row in gff_rows(path) if row.type == "CDS"]
    assert len({row.attributes["ID"] for row in rows}) == len(proteins) == len(rows) == 16
    for row, protein in zip(rows, proteins.values(), strict=True):
        assert row.attributes["ID"] == row.attributes["locus_tag"]
        letters = Seq(bases[row.contig][row.start - 1 : row.end])
        letters = letters if row.strand == "+" else letters.reverse_complement()
        assert letters.translate() == protein.split("U")[-1]
    for name, given in zip(annotation.contigs.names, annotation.contigs, strict=True):
        assert bases[name].startswith(decode(given))


def test_table_of_contigs(made_up, write):
    annotation = made_up("circle", "spliced", prefix='="')
    unsure = ContigKind("organelle", 0.75, 4, "mitochondrion")
    annotation.contig_kinds = [unsure, *[ContigKind("eukaryote", 1, None)] * 3]
    with open(write(annotation, made_up("draft")) / "s.contigs.tsv") as file:
        circle, _, spliced, _, draft, _ = csv.DictReader(file, delimiter="\t")
    letters = decode(annotation.contigs[0])
    assert circle == {
        "contig": "'=\"circle",
        "length": "479",
        "gc_percent": f"{100 * (letters.count('G') + letters.count('C')) / 479:.2f}",
        "kind": "organelle",
        "probability": "0.7500",
        "genetic_code": "4",
        "genes": "1",
        "coding_share": f"{279 / 479:.4f}",
    }
    assert float(spliced["coding_share"]) == round(252 / int(spliced["length"]), 4)
    assert (spliced["genetic_code"], spliced["genes"]) == ("1", "1")
    assert (draft["kind"], draft["probability"], draft["genes"]) == ("prokaryote", "", "7")


def test_region_rows():
    values = {"cpg_count": 3, "gc_percent": 55.123456, "note": "a;b", "empty": ""}
    features = [Region("c_1", "c", 0, 4, "CpG_island", 0.75, "x=y", values)]
    regions = Annotation(Contigs.from_arrays(["c"], [encode("CGCGCG")]), features, {})
    attributes = "ID=c_1;Name=x%3Dy;cpg_count=3;gc_percent=55.1235;note=a%3Bb"
    row = f"c\thmmgene\tCpG_island\t1\t4\t0.7500\t.\t.\t{attributes}\n"
    assert format_gff3(regions) == f"##sequence-region c 1 6\n{row}"
    assert format_bed(regions) == "c\t0\t4\tx=y\t750\t.\n"
