"""Each kind of evidence file, against hand-made cases and against pysam."""

import gzip
import os
import random
import threading
from collections import Counter

import numpy as np
import pysam
import pytest

from hmmgene.errors import InputError
from hmmgene.io.evidence import bam
from hmmgene.io.evidence.hints import DEPTH_STEP, Kind
from hmmgene.io.evidence.sample import read_evidence
from hmmgene.io.sequences.samples import open_sequences

SIZE = 3000
FORWARD_INTRONS, REVERSE_INTRONS = (
    [(200, 300), (450, 600), (700, 790)],
    [(1200, 1300), (1400, 1500)],
)


@pytest.fixture
def genome(tmp_path):
    letters = ["C"] * SIZE
    for introns, motif in ((FORWARD_INTRONS, "GTAG"), (REVERSE_INTRONS, "CTAC")):
        for start, end in introns:
            letters[start : start + 2], letters[end - 2 : end] = motif[:2], motif[2:]
    (tmp_path / "g.fa").write_text(f">short\nACGT\n>c\n{''.join(letters)}\n")
    return open_sequences(tmp_path / "g.fa")


@pytest.fixture
def read(tmp_path, genome):
    def read(content):
        path = tmp_path / "evidence"  # no suffix to go by
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_evidence([path], [genome])

    return read


def rows(evidence, kind, columns=("start", "end", "strand", "count")):
    hints = evidence.hints["c"]
    return sorted(hints[hints["kind"] == kind][list(columns)].tolist())


def gff(*lines):
    return "".join("\t".join(["c", *line.split(" ", 7)]) + "\n" for line in lines)


STAR = "c\t201\t300\t1\t1\t0\t7\t0\t30\nc\t1201\t1300\t0\t2\t1\t2\t2\t30\n"
JUNCTIONS = {
    "star": STAR + "c\t451\t600\t1\t1\t1\t0\t0\t0\n",
    "star from windows": STAR.replace("\n", "\r\n"),
    "bed6": "c\t200\t300\tj\t7\t+\nc\t1200\t1300\tj\t3\t?\n",
    "regtools": "track name=junctions\n"
    "c\t180\t330\tj\t7\t+\t180\t330\t255,0,0\t2\t20,30\t0,120\n"
    "c\t1190\t1310\tj\t3\t+\t1190\t1310\t255,0,0\t2\t10,10\t0,110\n",
    "augustus": gff("b2h intron 201 300 0 . . mult=7;src=E", "b2h intron 1201 1300 3 . . src=E"),
}


@pytest.mark.parametrize("text", JUNCTIONS.values(), ids=JUNCTIONS)
def test_junctions_are_the_same_in_every_format_and_take_their_splice_sites_strand(read, text):
    for content in (text, gzip.compress(text.encode())):
        evidence = read(content)
        assert rows(evidence, Kind.JUNCTION) == [(200, 300, 1, 7), (1200, 1300, -1, 3)]
        assert not evidence.coverage


STRINGTIE = gff(
    'StringTie transcript 101 500 1000 + . gene_id "S.1"; transcript_id "S.1.1"; cov "12.2";',
    'StringTie exon 101 200 1000 + . gene_id "S.1"; transcript_id "S.1.1"; cov "14.0";',
    'StringTie exon 301 500 1000 + . gene_id "S.1"; transcript_id "S.1.1"; cov "11.0";',
)


def test_a_transcript_gives_junctions_depth_and_ends(read):
    evidence = read(STRINGTIE)
    assert rows(evidence, Kind.JUNCTION) == [(200, 300, 1, pytest.approx(12.2))]
    assert rows(evidence, Kind.TRANSCRIPT, ["start", "end"]) == [(100, 500)]
    expected = np.zeros((2, SIZE // DEPTH_STEP))
    expected[0, 10:20] = expected[0, 30:50] = 12
    assert (evidence.coverage["c"] == expected).all()


MINIPROT = "##gff-version 3\n##PAF\tp\t90\t0\t90\t-\tc\n" + gff(
    "miniprot mRNA 1101 1600 400 - . ID=MP1;Rank=1;Identity=0.8000;Target=p 1 99",
    "miniprot CDS 1501 1600 90 - 0 Parent=MP1;Rank=1;Identity=0.6000;Target=p 1 33",
    "miniprot CDS 1301 1400 90 - 2 Parent=MP1;Rank=1;Identity=0.8000;Frameshift=1;Target=p 34 66",
    "miniprot CDS 1101 1200 90 - 1 Parent=MP1;Rank=1;Identity=1.0000;Target=p 67 99",
    "miniprot stop_codon 1101 1103 0 - 0 Parent=MP1;Rank=1",
)


def test_a_protein_gives_exons_introns_and_its_ends(read):
    evidence = read(MINIPROT)
    assert rows(evidence, Kind.PROTEIN_EXON, ["start", "end", "identity", "phase"]) == [
        (1100, 1200, pytest.approx(0.9), 1),
        (1500, 1600, pytest.approx(0.7), 0),
    ]
    assert rows(evidence, Kind.PROTEIN_INTRON) == [(1200, 1300, -1, 1), (1400, 1500, -1, 1)]
    assert rows(evidence, Kind.START) + rows(evidence, Kind.STOP) == [
        (1597, 1600, -1, 1),
        (1100, 1103, -1, 1),
    ]
    assert evidence.files[0]["left_out"] == {"protein exons with a frameshift or a stop codon": 1}


def test_a_protein_that_aligns_from_its_middle_shows_no_start(read):
    assert rows(read(MINIPROT.replace("p 1 33", "p 5 33")), Kind.START) == []


def test_files_joined_end_to_end_may_repeat_their_ids(read):
    evidence = read(MINIPROT + STRINGTIE + MINIPROT)
    assert Counter(evidence.hints["c"]["kind"].tolist())[Kind.PROTEIN_INTRON] == 4
    assert set(evidence.files[0]["format"].split(" and ")) == {"transcripts", "protein alignments"}


def test_augustus_and_prothint_rows(read):
    evidence = read(
        gff(
            "ProtHint Intron 201 300 4 + . al_score=0.5;splice_sites=GT_AG;",
            "ProtHint start_codon 101 103 2 + 0 al_score=0.4;",
            "ProtHint stop 898 900 1 + 0 src=P;mult=6;pri=4;",
            "ProtHint CDSpart 116 185 0 + 0 src=P;grp=g1;pri=4;",
            "w2h ep 1 40 0 . . src=W;mult=9",
            "rm nonexonpart 2001 2100 0 . . src=RM",
        )
    )
    kinds = Kind.PROTEIN_INTRON, Kind.START, Kind.STOP, Kind.PROTEIN_EXON
    assert [rows(evidence, kind)[0] for kind in kinds] == [
        (200, 300, 1, 4),
        (100, 103, 1, 2),
        (897, 900, 1, 6),
        (115, 185, 1, 1),
    ]
    assert evidence.coverage["c"][:, :5].tolist() == [[9, 9, 9, 9, 0]] * 2
    assert evidence.files[0]["left_out"] == {"nonexonpart rows": 1}


def test_what_is_left_out_is_counted_and_logged(read, caplog):
    caplog.set_level("INFO", "hmmgene")
    evidence = read("c 200 300\nc 10 90\nc 2990 3100\nc 200 205\nother 1 90\n")
    assert evidence.files[0]["read"] == {"junctions": 1}
    assert sorted(evidence.files[0]["left_out"].values()) == [1, 1, 1, 1]
    assert "1 introns without splice sites" in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (">p\nMKLVEEQ\n", "miniprot -I --gff .*g.fa .*evidence > proteins.gff"),
        (">t\nACGTNACGT\n", "minimap2"),
        ("@r\nACGT\n+\nIIII\n", "STAR or HISAT2"),
        ("@HD\tVN:1.6\n", "samtools view -b"),
        ("r\t0\tc\t1\t60\t4M\t*\t0\t0\tACGT\t*\n", "convert SAM"),
        ("p\t90\t0\t90\t+\tc\t3000\t1\t271\t200\t270\t0\n", "with --gff"),
        (b"CRAM\3\0", "convert CRAM"),
        (b"BAI\1", "an index"),
        ("", "is empty"),
        ("c\t201\t300\n", "only 0 of 1 introns have splice sites"),
        ("chr_c\t200\t300\n", "match none in"),
        (gff("rm nonexonpart 1 90 0 . . src=RM"), "only 1 nonexonpart rows"),
        (STAR + "c\t451\t600\t1\n", "evidence:3: a row of STAR"),
    ],
)
def test_a_wrong_file_is_refused_with_what_to_do(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def write_bam(path, alignments):
    """Each alignment is a contig's number, a start, a CIGAR and a flag."""
    header = {"SQ": [{"SN": "unknown", "LN": SIZE}, {"SN": "c", "LN": SIZE}]}
    with pysam.AlignmentFile(path, "wb", header=header) as file:
        for number, (contig, start, cigar, flag) in enumerate(alignments):
            read = pysam.AlignedSegment()
            read.query_name, read.reference_id, read.reference_start = f"r{number}", contig, start
            read.cigarstring, read.flag = cigar, flag
            read.query_sequence = "A" * read.infer_query_length()
            file.write(read)
    return path


def random_alignments(count, library, seed=0):
    """Unsorted pairs. `library` is 1 if first reads lie as their RNA does, -1 if not, or else 0."""
    rng = random.Random(seed)
    for _ in range(count):
        strand = rng.choice([1, -1])
        start, end = rng.choice(FORWARD_INTRONS if strand == 1 else REVERSE_INTRONS)
        before, after = rng.randrange(1, 60), rng.randrange(1, 40)
        cigar = f"3S{before}M{end - start}N{after}=" + rng.choice(["", "2I9X", "4D9M"])
        is_second, first_strand = rng.random() < 0.5, strand * (library or rng.choice([1, -1]))
        flag = (0x81 if is_second else 0x41) | 0x10 * ((first_strand < 0) != is_second)
        flag |= rng.choice([0] * 8 + [0x4, 0x100, 0x200, 0x400, 0x800])
        yield int(rng.random() < 0.9), start - before, cigar, flag


@pytest.mark.parametrize(
    ("library", "name"), [(1, "stranded"), (-1, "reverse-stranded"), (0, "unstranded")]
)
def test_a_bam_agrees_with_pysam(tmp_path, genome, monkeypatch, library, name):
    monkeypatch.setattr(bam, "_BYTES_AT_ONCE", 100)  # so that records straddle blocks
    monkeypatch.setattr(bam, "_JUNCTIONS_AT_ONCE", 10)
    path = write_bam(tmp_path / "reads", random_alignments(600, library))
    depth, junctions = np.zeros((2, SIZE), np.int64), Counter()
    for read in pysam.AlignmentFile(path):
        if read.flag & 0xB04 or read.reference_name != "c":
            continue
        blocks = read.get_blocks()
        is_reverse = blocks[0][0] > 1000
        sides = slice(None) if library == 0 else int(is_reverse)
        depth[sides, slice(*blocks[0])] += 1
        depth[sides, blocks[1][0] : read.reference_end] += 1
        sizes = [end - start for start, end in blocks]
        if min(sizes[0], sum(sizes[1:])) >= 8:
            junctions[blocks[0][1], blocks[1][0]] += 1

    evidence = read_evidence([path], [genome])
    found = Counter()
    for start, end, _, count in rows(evidence, Kind.JUNCTION):
        found[start, end] += count
    assert evidence.files[0]["format"] == f"BAM, {name}"
    assert found == junctions
    assert (evidence.coverage["c"] == depth[:, ::DEPTH_STEP]).all()


def test_a_long_read_shows_each_of_its_introns_and_libraries_add_up(tmp_path, genome):
    reads = [(1, 100, "100M100N150M150N100M90N3000M", 0)]
    paths = [write_bam(tmp_path / name, reads) for name in "ab"]
    evidence = read_evidence(paths, [genome])
    assert {row[:2] for row in rows(evidence, Kind.JUNCTION)} == set(FORWARD_INTRONS)
    assert evidence.coverage["c"][0, [15, 25, -1]].tolist() == [2, 0, 2]


def test_a_bam_may_be_a_pipe(tmp_path, genome):
    path = write_bam(tmp_path / "reads", random_alignments(50, 0))
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[path.read_bytes()], daemon=True).start()
    piped, plain = (read_evidence([each], [genome]) for each in (pipe, path))
    assert rows(piped, Kind.JUNCTION) == rows(plain, Kind.JUNCTION)


def test_a_truncated_bam_is_refused(tmp_path, read):
    whole = write_bam(tmp_path / "reads", random_alignments(50, 0)).read_bytes()
    for size in (len(whole) - 28, len(whole) // 2):  # the first lacks only the end marker
        with pytest.raises(InputError, match="truncated"):
            read(whole[:size])


def damaged(content, rng):
    content = bytearray(content)
    for _ in range(rng.randrange(1, 4)):
        at = rng.randrange(len(content))
        junk = rng.choice(
            [b"", b"\t", b"\n", b"-", b"0", b"99999999999", b"nan", b"\xff\xff\xff\x7f"]
        )
        content[at : at + rng.choice([len(junk), rng.randrange(6)])] = junk
    return bytes(content)


def test_damaged_files_are_read_or_refused_but_never_crash(tmp_path, genome, read):
    rng, outcomes = random.Random(0), Counter()
    records = gzip.decompress(write_bam(tmp_path / "r", random_alignments(8, 0)).read_bytes())
    texts = [text.encode() for text in (*JUNCTIONS.values(), STRINGTIE, MINIPROT)]
    for _ in range(int(os.environ.get("HMMGENE_FUZZ_ROUNDS", 30))):
        with pysam.BGZFile(str(tmp_path / "r"), "wb") as file:
            file.write(damaged(records, rng))
        for content in [(tmp_path / "r").read_bytes(), *(damaged(text, rng) for text in texts)]:
            try:
                hints = read(content).hints.get("c", np.zeros(0))
                assert all(0 <= h["start"] < h["end"] <= SIZE and h["count"] >= 1 for h in hints)
                outcomes["read"] += 1
            except InputError:
                outcomes["refused"] += 1
    assert min(outcomes["read"], outcomes["refused"]) > 10
