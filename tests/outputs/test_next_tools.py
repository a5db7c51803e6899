"""Our files in the programs that come next: gffread, featureCounts, tbl2asn and Roary."""

import csv
import itertools

import pytest
from Bio import SeqIO

from hmmgene.cli.main import main

EVERY_TEXT = "gff3,gtf,bed,proteins,prokka,tbl,genbank"
SUBMITTER = """Submit-block ::= {
  contact { contact { name name { last "Submitter", first "Test" } } },
  cit { authors {
    names std { { name name { last "Submitter", first "Test", initials "T." } } },
    affil std { affil "Test", city "Test", country "Germany" } } }
}
"""


@pytest.fixture(scope="module")
def called(tmp_path_factory, bacterial_dna, human_dna):
    """A folder with real genes of a draft bacterium, a circular one and a eukaryote."""
    folder = tmp_path_factory.mktemp("called")
    part = bacterial_dna[840_000:880_000]  # with two operons of rRNAs
    gapped = part[:31_000] + "N" * 100 + part[31_100:]
    cuts = itertools.pairwise([0, 4_000, 9_001, 15_002, 26_000, len(part)])
    samples = {
        "draft": {str(number): gapped[slice(*cut)] for number, cut in enumerate(cuts, 1)},
        "circle": {"1 [topology=circular]": part[5_000:] + part[:5_000]},
        "eukaryote": {"1": human_dna[66_000:250_000]},
    }
    for name, contigs in samples.items():
        path = folder / f"{name}.fa"
        path.write_text("".join(f">{header}\n{bases}\n" for header, bases in contigs.items()))
        mode = ["eukaryote", "--model", "human"] if name == "eukaryote" else ["prokaryote"]
        command = ["genes", str(path), "-o", str(folder), "--outputs", EVERY_TEXT, "--mode", *mode]
        assert main(command) == 0
    return folder


@pytest.fixture(params=["draft", "circle", "eukaryote", "made up"])
def stem(request, made_up, write):
    """The path of a sample's files, less their endings."""
    if request.param == "made up":
        return write(made_up("draft", "circle"), made_up("spliced"), organism="unidentified") / "s"
    return request.getfixturevalue("called") / request.param


def proteins_of(path):
    return {record.id: str(record.seq).rstrip("*") for record in SeqIO.parse(path, "fasta")}


@pytest.mark.parametrize("flags", [["-a", "s"], ["-a", "r10k", "-l", "paired-ends", "-M", "n"]])
def test_tbl2asn_finds_no_errors_and_the_same_proteins(stem, flags, tool, tmp_path):
    (tmp_path / "submitter.sbt").write_text(SUBMITTER)
    tool("tbl2asn", "-i", f"{stem}.genes.fsa", "-t", "submitter.sbt", "-V", "vb", *flags)
    findings = stem.with_suffix(".genes.val")
    assert [line for line in findings.read_text().splitlines() if "WARNING" not in line] == []

    def translations(path):
        features = (each for record in SeqIO.parse(path, "genbank") for each in record.features)
        coding = (each.qualifiers for each in features if "translation" in each.qualifiers)
        return sorted((each["locus_tag"], each["translation"][0]) for each in coding)

    theirs, ours = translations(findings.with_suffix(".gbf")), translations(f"{stem}.genes.gbk")
    assert len(ours) > 2
    for (their_tag, their_protein), (tag, protein) in zip(theirs, ours, strict=True):
        # The first two bases of an open end's last codon may already settle its amino acid.
        assert their_tag == tag and protein in (their_protein, their_protein[:-1])


def test_gffread_extracts_our_proteins_from_the_gtf(stem, tool, tmp_path):
    tool("gffread", "-g", f"{stem}.genes.fsa", "-y", "out.faa", f"{stem}.genes.gtf")
    theirs, ours = proteins_of(tmp_path / "out.faa"), proteins_of(f"{stem}.proteins.faa")
    assert ours.keys() == {name.removesuffix(".wrapped") for name in theirs}
    for name, protein in theirs.items():
        whole = ours[name.removesuffix(".wrapped")].replace("U", ".")
        if name in ours and f"{name}.wrapped" not in theirs:
            assert protein[1:] == whole[1:]  # gffread takes a GTG for valine
        else:
            assert protein[1:-1] in whole


def test_gffread_reads_the_gff3_without_a_word(stem, gff_rows, tool, tmp_path):
    printed = tool("gffread", "-g", f"{stem}.genes.fsa", "-y", "out.faa", f"{stem}.genes.gff3")
    assert [line for line in printed.splitlines() if "FASTA index" not in line] == []
    rows = gff_rows(stem.with_suffix(".genes.gff3"))
    parents = {row.attributes["Parent"] for row in rows if row.type == "CDS"}
    assert proteins_of(tmp_path / "out.faa").keys() == parents


def test_gffread_extracts_pieces_that_overlap(hmmgene, bacterial_dna, write_fasta, gff_rows, tool):
    damaged = "".join(bacterial_dna[start : start + 1_999] for start in range(0, 30_000, 2_000))
    path = write_fasta("s.fa", {"c": damaged})
    hmmgene("genes", path, "-o", path.parent, "--mode", "prokaryote", "--outputs", "gff3,proteins")
    rows = gff_rows(path.with_suffix(".genes.gff3"))
    pieces = [row for row in rows if "interrupted" in row.attributes]
    assert any(left.end > right.start for left, right in itertools.pairwise(pieces))
    tool("gffread", "-g", path, "-y", "out.faa", "s.genes.gff3")
    theirs, ours = (proteins_of(path.with_name(name)) for name in ("out.faa", "s.proteins.faa"))
    assert sorted(each[1:] for each in theirs.values()) == sorted(
        each[1:] for each in ours.values()
    )


def test_featurecounts_gives_each_gene_its_reads(stem, tool, tmp_path):
    lengths = {record.id: len(record) for record in SeqIO.parse(f"{stem}.genes.fsa", "fasta")}
    lines, genes = [f"@SQ\tSN:{name}\tLN:{length}" for name, length in lengths.items()], set()
    with open(f"{stem}.genes.gtf") as file:
        for contig, _, kind, start, *_, names in csv.reader(
            file, "excel-tab", quoting=csv.QUOTE_NONE
        ):
            if kind == "exon":
                lines.append(f"r{len(lines)}\t0\t{contig}\t{start}\t60\t1M\t*\t0\t0\tA\t*")
                genes.add(names.split('"')[1])
    (tmp_path / "reads.sam").write_text("\n".join(lines) + "\n")
    tool("featureCounts", "-O", "-a", f"{stem}.genes.gtf", "-o", "counts", "reads.sam")
    rows = [line.split("\t") for line in (tmp_path / "counts").read_text().splitlines()[2:]]
    assert {row[0] for row in rows if int(row[-1]) > 0} == genes and len(genes) > 2


def test_roary_clusters_two_isolates_and_the_gene_across_the_origin(
    called, gff_rows, tool, tmp_path
):
    tool("roary", "-f", "pangenome", called / "draft.gff", called / "circle.gff")
    with open(tmp_path / "pangenome" / "gene_presence_absence.csv") as file:
        clusters = list(csv.DictReader(file))
    genes = [row for row in gff_rows(called / "circle.gff") if row.type == "CDS"]
    shared = {cluster["circle"] for cluster in clusters if cluster["draft"]}
    assert genes[-1].end > 40_000 and genes[-1].attributes["ID"] in shared
    assert len(shared) > 0.7 * len(genes)
