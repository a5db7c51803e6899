"""Files as JGI, FlyBase and Prokka write them, and as Prodigal reads them."""

import pytest

from hmmgene.errors import InputError
from hmmgene.io.annotations.feature_file import FeatureFile
from hmmgene.io.annotations.genes import read_annotation
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.sequence.dna import decode

JGI = """\
chr_1	JGI	exon	91	200	.	+	.	name "gw1.1.1"; transcriptId 7
chr_1	JGI	CDS	101	200	.	+	0	name "gw1.1.1"; proteinId 7; exonNumber 1
chr_1	JGI	start_codon	101	103	.	+	0	name "gw1.1.1"
chr_1	JGI	CDS	301	350	.	+	1	name "gw1.1.1"; proteinId 7; exonNumber 2
chr_1	JGI	stop_codon	348	350	.	+	0	name "gw1.1.1"
chr_1	JGI	CDS	501	550	.	-	0	name "PG.2"; proteinId 8; exonNumber 2
chr_1	JGI	CDS	601	700	.	-	0	name "PG.2"; proteinId 8; exonNumber 1
chr_1	JGI	start_codon	698	700	.	-	0	name "PG.2"
"""


def written(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    return tmp_path / name


def test_jgi_rows_are_joined_by_name(tmp_path):
    first, second = read_annotation(written(tmp_path, "jgi.gff", JGI)).transcripts
    assert [exon[:3] for exon in first.exons] == [(100, 200, 0), (300, 350, 2)]
    assert [exon[:3] for exon in second.exons] == [(500, 550, 2), (600, 700, 0)]
    assert (first.id, first.partial_left, first.partial_right) == ("gw1.1.1", False, False)
    assert (second.partial_left, second.partial_right) == (True, False)


def test_exons_that_nothing_joins_are_refused(tmp_path):
    rows = [
        f"c\tx\tCDS\t{1000 * n + 1}\t{1000 * n + 100}\t.\t+\t{n % 3}\tNote=exon\n"
        for n in range(30)
    ]
    with pytest.raises(InputError, match=r"loose\.gff:2: 28 of 28 CDS rows.*same Parent"):
        read_annotation(written(tmp_path, "loose.gff", "".join(rows)))


def test_fragments_at_contig_ends_are_not_loose_exons(tmp_path):
    rows = [f"c{n}\tx\tCDS\t1\t100\t.\t+\t{n % 3}\tID=g{n}\n" for n in range(30)]
    assert len(read_annotation(written(tmp_path, "reads.gff", "".join(rows))).transcripts) == 30


def test_flybase_bands_may_begin_before_the_contig(tmp_path):
    path = written(
        tmp_path,
        "fly.gff",
        "##gff-version 3\n"
        "2L\tFlyBase\tchromosome_band\t-204333\t1326937\t.\t+\t.\tID=band-21\n"
        "2L\tFlyBase\tchromosome_band\t-204333\t-153714\t.\t+\t.\tID=band-21A1\n"
        "2L\tFlyBase\tCDS\t7680\t7769\t.\t+\t0\tParent=FBtr1,FBtr2\n",
    )
    assert [gene.id for gene in read_annotation(path).transcripts] == ["FBtr1", "FBtr2"]
    assert [row[1:3] for row in FeatureFile(path).rows()] == [(0, 1326937), (7679, 7769)]


@pytest.mark.parametrize(
    "name", ["NODE_1_length_120_cov_27.6228", "a_long_name_that_ends_in_a_letter"]
)
def test_prokka_fuses_a_long_name_with_the_length(name, tmp_path):
    row = " ".join(["acgtacgtac"] * 6)
    text = (
        f"LOCUS       {name:<25}120 bp   DNA linear\n"
        "DEFINITION  Genus species strain strain.\nACCESSION   \nVERSION\n"
        f"FEATURES             Location/Qualifiers\nORIGIN\n        1 {row}\n       61 {row}\n//\n"
    )
    (batch,) = open_sequences(written(tmp_path, "prokka.gbk", text)).batches()
    assert (batch.names, batch.lengths.tolist()) == ([name], [120])


def test_lenient_reading_follows_prodigal(tmp_path):
    text = "##gff-version 3\nnote a>b\n>c\nACGTACGT-AC*1GTE\n>c\nAC\n>\nGG\n"
    (batch,) = open_sequences(written(tmp_path, "x.gff", text), lenient=True).batches()
    assert batch.names == ["c", "c", ""]
    assert [decode(bases) for bases in batch] == ["ACGTACGTACGTN", "AC", "GG"]
    protein = written(tmp_path, "p.faa", ">p\nMKLEEFIPQLLE*\n")
    with pytest.raises(InputError, match="not DNA"):
        list(open_sequences(protein, lenient=True).batches())


def test_our_own_bed_is_read_as_genes_in_spite_of_its_other_rows(tmp_path):
    text = "c\t0\t90\tc_1\t990\t+\nc\t100\t175\tc_trna1\t999\t-\nc\t200\t400\tc_crispr1\t900\t.\n"
    file = FeatureFile(written(tmp_path, "x.genes.bed", text))
    assert file.has_genes()
    assert [gene.id for gene in file.genes({}).transcripts] == ["c_1"]
