import gzip
import random

import pytest

from hmmgene.errors import InputError
from hmmgene.features import Annotation, Exon, SplicedGene, Transcript
from hmmgene.io.annotations.annotated_bases import (
    coding_bases,
    transcripts_by_contig,
    with_stop_codon,
)
from hmmgene.io.annotations.genes import read_annotation
from hmmgene.io.annotations.transcripts import Cds, CodingTranscript
from hmmgene.io.writers.gff3 import format_gff3
from hmmgene.io.writers.gtf import format_gtf
from hmmgene.sequence.dna import Contigs, decode, encode, reverse_complement
from hmmgene.sequence.genetic_codes import genetic_code


def tabbed(text):
    """Rows are typed here without their source, and with spaces between the columns."""
    rows = []
    for line in text.strip().splitlines():
        contig, *rest = line.split(None, 7)
        rows.append(line.strip() if contig[0] in "#>" else "\t".join([contig, "tool", *rest]))
    return "\n".join(rows) + "\n"


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "genes.gff"
        path.write_bytes(content if isinstance(content, bytes) else tabbed(content).encode())
        return read_annotation(path)

    return read


def spans(annotation):
    return {t.id: [exon[:2] for exon in t.exons] for t in annotation.transcripts}


def partial_ends(annotation):
    return [(t.partial_left, t.partial_right) for t in annotation.transcripts]


REFSEQ = """
##gff-version 3
##sequence-region c1 1 9000
c1 region 1 9000 . + . ID=c1:1..9000;Is_circular=true
c1 gene 10 99 . + . ID=gene-a;gene_biotype=protein_coding
c1 CDS 10 99 . + 0 ID=cds-same;Parent=gene-a;product=a pseudo knot%2C ID%3D3 (pseudo)
c1 gene 110 199 . - . ID=gene-b;gene_biotype=protein_coding
c1 CDS 110 199 . - 0 ID=cds-same;Parent=gene-b;partial=true;end_range=199,.
c1 pseudogene 300 400 . + . ID=gene-c;pseudo=true
c1 CDS 300 400 . + 0 ID=cds-c;Parent=gene-c;pseudo=true
c1 pseudogene 500 600 . + . ID=gene-d;pseudo=true
c1 gene 700 775 . + . ID=gene-e;gene_biotype=tRNA
c1 tRNA 700 775 . + . ID=rna-e;Parent=gene-e
c1 exon 700 775 . + . ID=exon-e;Parent=rna-e
c1 gene 1000 1300 . + . ID=gene-f
c1 CDS 1000 1074 . + 0 ID=cds-f;Parent=gene-f;exception=ribosomal slippage
c1 CDS 1076 1300 . + 0 ID=cds-f;Parent=gene-f;exception=ribosomal slippage
c1 CDS 1000 1077 . + 0 ID=cds-f2;Parent=gene-f
c1 CDS 8971 9030 . + 0 ID=cds-g
"""


def test_refseq_prokaryote(read):
    annotation = read(REFSEQ)
    assert [(t.id, t.gene_id, t.start, t.end, t.pseudo) for t in annotation.transcripts] == [
        ("cds-same", "gene-a", 9, 99, False),
        ("cds-same", "gene-b", 109, 199, False),
        ("cds-c", "gene-c", 299, 400, True),
        ("cds-f", "gene-f", 999, 1300, False),
        ("cds-f2", "gene-f", 999, 1077, False),
        ("cds-g", "cds-g", 8970, 9030, False),
    ]
    assert partial_ends(annotation)[:2] == [(False, False), (False, True)]
    assert annotation.non_coding_counts() == {"pseudogene": 1, "tRNA": 1}
    assert (annotation.lengths, annotation.circular) == ({"c1": 9000}, {"c1"})


def test_ensembl_isoforms_in_any_order(read):
    rows = """1 gene 1 900 . - . ID=gene:G;biotype=protein_coding
        1 mRNA 1 900 . - . ID=transcript:A;Parent=gene:G;biotype=protein_coding;transcript_id=A
        1 CDS 101 120 . - 2 ID=CDS:P;Parent=transcript:A
        1 CDS 201 210 . - 0 ID=CDS:P;Parent=transcript:A
        1 mRNA 1 900 . - . ID=transcript:B;Parent=gene:G;biotype=nonsense_mediated_decay
        1 CDS 181 210 . - 0 ID=CDS:Q;Parent=transcript:B
        1 lnc_RNA 1 900 . - . ID=transcript:C;Parent=gene:G;biotype=retained_intron
        1 ncRNA_gene 950 990 . + . ID=gene:H;biotype=snRNA
        1 snRNA 950 990 . + . ID=transcript:D;Parent=gene:H;biotype=snRNA""".splitlines()
    for seed in range(10):
        random.Random(seed).shuffle(rows)
        annotation = read("\n".join(rows))
        assert spans(annotation) == {
            "transcript:A": [(100, 120), (200, 210)],
            "transcript:B": [(180, 210)],
        }
        assert {(t.gene_id, t.biotype) for t in annotation.transcripts} == {
            ("gene:G", "protein_coding"),
            ("gene:G", "nonsense_mediated_decay"),
        }
        assert annotation.non_coding_counts() == {"snRNA": 1}


GTF = """
1 gene 1 900 . + . gene_id "G"; gene_type "protein_coding";
1 transcript 1 900 . + . gene_id "G"; transcript_id "A"; transcript_type "protein_coding";
1 start_codon 11 13 . + 0 gene_id "G"; transcript_id "A";
1 CDS 11 40 . + 0 gene_id "G"; transcript_id "A"; note "odd; pseudo knot";
1 stop_codon 41 42 . + 0 gene_id "G"; transcript_id "A";
1 stop_codon 101 101 . + 1 gene_id "G"; transcript_id "A";
1 CDS 21 40 . + 2 gene_id "G"; transcript_id "B"; tag "cds_start_NF"; tag "cds_end_NF";
1 CDS 504 530 . - 0 gene_id "H"; transcript_id "C";
1 stop_codon 501 503 . - 0 gene_id "H"; transcript_id "C";
1 gene 600 700 . + . gene_id "I"; gene_type "lncRNA";
1 transcript 600 700 . + . gene_id "I"; transcript_id "D"; gene_type "lncRNA";
1 gene 800 900 . + . gene_id "J"; gene_type "processed_pseudogene";
"""


def test_gtf_stop_codons_join_the_cds_even_across_an_intron(read):
    annotation = read(GTF)
    assert spans(annotation) == {"A": [(10, 42), (100, 101)], "B": [(20, 40)], "C": [(500, 530)]}
    assert [exon.phase for exon in annotation.transcripts[0].exons] == [0, 1]
    assert partial_ends(annotation) == [(False, False), (True, True), (False, True)]
    assert not any(t.pseudo for t in annotation.transcripts)
    assert annotation.non_coding_counts() == {"lncRNA": 1, "pseudogene": 1}


@pytest.mark.parametrize("last", [57, 60])
def test_augustus_with_the_stop_in_or_out(read, last):
    annotation = read(f"""
        # start gene g1
        c gene 1 60 0.7 + . g1
        c transcript 1 60 0.6 + . g1.t1
        c start_codon 1 3 . + 0 transcript_id "g1.t1"; gene_id "g1";
        c initial 1 10 0.9 + 0 transcript_id "g1.t1"; gene_id "g1";
        c CDS 1 10 0.9 + 0 transcript_id "g1.t1"; gene_id "g1";
        c CDS 41 {last} 0.8 + 2 transcript_id "g1.t1"; gene_id "g1";
        c stop_codon 58 60 . + 0 transcript_id "g1.t1"; gene_id "g1";
    """)
    (transcript,) = annotation.transcripts
    assert transcript.exons == (Cds(0, 10, 0, 0.9), Cds(40, 60, 2, 0.8))
    assert (transcript.score, annotation.non_coding) == (0.6, [])


def test_repeated_ids_on_other_contigs_or_genes_stay_apart(read):
    annotation = read("""
        a CDS 1 30 . + 0 Parent=g1.t1
        b CDS 1 30 . + 0 Parent=g1.t1
        c CDS 1 30 . + 0 gene_id "x"; transcript_id "unknown_transcript_1";
        c CDS 61 90 . + 0 gene_id "y"; transcript_id "unknown_transcript_1";
        d CDS 1 30 . + 0 .
        d CDS 61 90 . + 0 .
    """)
    assert [len(t.exons) for t in annotation.transcripts] == [1] * 6


@pytest.mark.parametrize(
    "names",
    [("ID=g1", "ID=t1;Parent=g1", "Parent=t1"), ("g1", "t1", 'transcript_id "t1"; gene_id "g1";')],
)
def test_joined_runs_on_one_contig_keep_their_genes_apart(read, names):
    rows = list(zip(["gene", "transcript", "CDS"], names, strict=True))
    places = ["1 30", "101 130", "201 230"]
    annotation = read("\n".join(f"c {k} {at} . + 0 {text}" for at in places for k, text in rows))
    assert list(spans(annotation).values()) == [[(0, 30)], [(100, 130)], [(200, 230)]]
    assert len({t.gene_id for t in annotation.transcripts}) == 3
    assert annotation.non_coding == []


def test_cds_rows_cut_out_of_a_file_read_as_in_the_whole(read):
    whole = (
        "c gene 1 90 . + . ID=g\nc CDS 1 90 . + 0 ID=a;Parent=g\nc CDS 31 90 . + 0 ID=b;Parent=g,"
    )
    cut = whole.split("\n", 1)[1]
    assert spans(read(cut)) == spans(read(whole)) == {"a": [(0, 90)], "b": [(30, 90)]}


def test_prodigal_and_prokka(read):
    annotation = read("""
        # Sequence Data: seqnum=1;seqlen=500;seqhdr="c one"
        c CDS 2 91 31.5 - 0 ID=1_1;partial=10;conf=99.1;
        c gene 101 190 . + . ID=P_1_gene
        c mRNA 101 190 . + . ID=P_1_mRNA
        c CDS 101 190 . + 0 ID=P_1;Parent=P_1_gene,P_1_mRNA
        c tRNA 301 375 . + . ID=P_2
        ##FASTA
        >c
        ACGT
    """)
    assert list(spans(annotation).values()) == [[(1, 91)], [(100, 190)]]
    assert partial_ends(annotation) == [(True, False), (False, False)]
    assert (annotation.lengths, annotation.non_coding_counts()) == ({"c": 500}, {"tRNA": 1})


def test_shared_exons_and_several_proteins_from_one_mrna(read):
    annotation = read("""
        c%3B1 CDS 1 10 . + 0 ID=e1;Parent=a%2C1,b
        c%3B1 CDS 21 40 . + . ID=e2;Parent=a%2C1
        c%3B1 CDS 31 50 . + 2 ID=e3;Parent=b
        d CDS 1 30 . + 0 ID=p;Parent=m
        d CDS 61 90 . + 0 ID=p;Parent=m
        d CDS 10 30 . + 0 ID=q;Parent=m
        d CDS 61 90 . + 0 ID=q;Parent=m
    """)
    assert spans(annotation) == {
        "a,1": [(0, 10), (20, 40)],
        "b": [(0, 10), (30, 50)],
        "p": [(0, 30), (60, 90)],
        "q": [(9, 30), (60, 90)],
    }
    first = annotation.transcripts[0]
    assert (first.contig, first.exons[1].phase) == ("c;1", 2)


@pytest.mark.parametrize(("strand", "phases"), [("+", "02"), ("-", "10")])
def test_two_rows_across_the_origin_become_one(read, strand, phases):
    (transcript,) = read(f"""
        ##sequence-region c 1 100
        c CDS 91 100 . {strand} {phases[0]} ID=a
        c CDS 1 20 . {strand} {phases[1]} ID=a
    """).transcripts
    assert transcript.exons == (Cds(90, 120, 0, None),)


def test_a_spliced_gene_that_fills_a_linear_contig_is_left_alone(read):
    text = "##sequence-region c 1 100\nc CDS 1 20 . + 0 Parent=a\nc CDS 91 100 . + 1 Parent=a"
    assert spans(read(text)) == {"a": [(0, 20), (90, 100)]}


@pytest.mark.parametrize("write", [format_gff3, format_gtf])
def test_our_own_files_are_read_back(read, write):
    generator, genes = random.Random(0), []
    for number in range(100):
        strand, at, exons = generator.choice([1, -1]), 1000 * number + 500, []
        sizes = [generator.choice([1, 2, 7, 30]) for _ in range(generator.randrange(4))]
        sizes.insert(0, 9 - sum(sizes) % 3)
        for index, size in enumerate(sizes):
            span = sorted([at, at + strand * size])
            exons.append(Exon(*span, -sum(sizes[:index]) % 3, 0.5))
            at += strand * (size + 40)
        ends = generator.random() < 0.2, generator.random() < 0.2
        name = f"c;1_{number}"
        genes.append(Transcript(name, "c;1", strand, exons[::strand], 0.25, *ends, 1, "", ""))
    contigs = Contigs.from_arrays(["c;1"], [encode("A" * 100_000)])
    annotation = Annotation(contigs, [SplicedGene((gene,)) for gene in genes], {})
    found = read(write(annotation).encode()).transcripts
    assert [(t.gene_id, t.contig, t.strand, t.score) for t in found] == [
        (gene.id, gene.contig, gene.strand, 0.25) for gene in genes
    ]
    assert [t.exons for t in found] == [tuple(gene.exons) for gene in genes]
    assert [(t.partial_left, t.partial_right) for t in found] == [
        (gene.partial_left, gene.partial_right) for gene in genes
    ]


def as_spreadsheet(text):
    rows = [line.split("\t") for line in text.splitlines()]
    quoted = [['"' + c.replace('"', '""') + '"' if '"' in c else c for c in row] for row in rows]
    return "\r\n".join("\t".join(row + [""] * (10 - len(row))) for row in quoted).encode()


@pytest.mark.parametrize("sample", [REFSEQ, GTF])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "  \n").rstrip().encode(),
        lambda text: text.replace("\t", "    ").encode(),
        lambda text: text.replace("\t", " \t ").encode(),
        lambda text: text.replace(' "', '\u00a0"').encode(),
        as_spreadsheet,
    ],
)
def test_untidy_files_read_as_clean_ones(read, sample, save):
    assert read(save(tabbed(sample))) == read(sample)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c\tx\tCDS\t1\t3", "9 tab-separated columns"),
        ("c\tx\texon\t1", "9 tab-separated columns"),
        ("c\tx\tCDS\t0\t3\t.\t+\t0\tID=a", "count from 1"),
        ("c\tx\tCDS\t9\t3\t.\t+\t0\tID=a", "smaller first"),
        ("c\tx\tCDS\tone\t3\t.\t+\t0\tID=a", "not a position"),
        ("c\tx\tCDS\t1\t3\thigh\t+\t0\tID=a", "not a number"),
        ("c\tx\tCDS\t1\t3\t.\t.\t0\tID=a", "needs a strand"),
        ("c\tx\tCDS\t1\t3\t.\t+\t3\tID=a", "phase"),
    ],
)
def test_a_bad_row_is_named_by_its_line(read, row, cause):
    with pytest.raises(InputError, match=f"genes.gff:2: .*{cause}"):
        read(f"##gff-version 3\n{row}\n".encode())


@pytest.mark.parametrize("content", [b"", b"\n\n", b">c\nACGT\n", b"<html>\n", b"c\t1\t20\n"])
def test_other_files_are_refused(read, content):
    with pytest.raises(InputError):
        read(content)


def damaged(text, generator):
    characters = list(text)
    for _ in range(generator.randint(1, 4)):
        at = generator.randrange(len(characters))
        characters[at : at + generator.choice([0, 1, 9])] = generator.choice('\t\n;=",%-.0 9²\0#')
    return "".join(characters).encode()


def test_damaged_files_give_sound_genes_or_one_line(read):
    generator = random.Random(0)
    for _ in range(1000):
        try:
            annotation = read(damaged(tabbed(generator.choice([REFSEQ, GTF])), generator))
        except InputError as error:
            assert "\n" not in str(error)
            continue
        for transcript in annotation.transcripts:
            starts = [exon.start for exon in transcript.exons]
            assert starts == sorted(starts)
            assert all(0 <= exon.start < exon.end for exon in transcript.exons)


def test_contig_names_and_bounds_are_checked(read, caplog):
    annotation = read("a CDS 1 30 . + 0 ID=x\nb CDS 91 120 . + 0 ID=y")
    with pytest.raises(InputError, match=r"\(a, b\) match none in g.fa \(chra\)"):
        transcripts_by_contig(annotation, {"chra": 100}, "g.fa")
    with pytest.raises(InputError, match=r":2: y ends at 120, but b has 100 bases"):
        transcripts_by_contig(annotation, {"a": 100, "b": 100}, "g.fa")
    assert list(transcripts_by_contig(annotation, {"b": 100}, "g.fa", wrap=True)) == ["b"]
    assert "such as a" in caplog.text


@pytest.mark.parametrize("strand", [1, -1])
def test_a_stop_codon_is_added_once_under_any_rotation(strand):
    gene, code = "ATGAAACCCTAA", genetic_code(11)
    forward = gene + "TAGCCCCC"
    letters = forward if strand == 1 else decode(reverse_complement(encode(forward)))
    for turn in range(len(letters)):
        contig = encode(letters[turn:] + letters[:turn])
        start = ((0 if strand == 1 else 11) - turn) % len(letters)
        transcript = CodingTranscript("t", "g", "c", strand, (Cds(start, start + 9, 0, None),))
        whole = with_stop_codon(transcript, contig, code, wrap=True)
        assert decode(coding_bases(whole, contig)) == gene
        assert with_stop_codon(whole, contig, code, wrap=True) == whole


def test_no_stop_codon_is_taken_from_beyond_a_linear_contig():
    transcript = CodingTranscript("t", "g", "c", 1, (Cds(3, 9, 0, None),))
    assert with_stop_codon(transcript, encode("TAAATGAAA"), genetic_code(1)) == transcript
