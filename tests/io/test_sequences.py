import bz2
import gzip
import io
import lzma
import os
import random
import struct
import threading

import numpy as np
import pytest
from Bio import SeqIO, bgzf
from Bio.Seq import Seq
from Bio.SeqFeature import SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord
from xopen import zstd

from hmmgene.errors import InputError
from hmmgene.io.sequences import fasta
from hmmgene.io.sequences import samples as sequences
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.sequence.dna import Contigs, decode

_random = random.Random(0)
RECORDS = {name: "".join(_random.choices("ACGT", k=k)) for name, k in [("a", 700), ("b|é", 131)]}


def as_fasta(records=RECORDS, width=60, change=str):
    lines = []
    for name, bases in records.items():
        lines.append(f">{name} some > words")
        lines += [change(bases[i : i + width]) for i in range(0, len(bases), width)]
    return ("\n".join(lines) + "\n").encode()


def bgzip(data):
    file = io.BytesIO()
    file.close = lambda: None
    with bgzf.BgzfWriter(fileobj=file) as writer:
        writer.write(data)
    return file.getvalue()


def read(source):
    contigs = Contigs.join(open_sequences(source).batches())
    return dict(zip(contigs.names, map(decode, contigs), strict=True))


@pytest.fixture
def saved(tmp_path):
    def save(data, name="my génome.fa"):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


CLEAN = as_fasta()
COMPRESSORS = [gzip.compress, bgzip, bz2.compress, lzma.compress, zstd.compress]
VARIANTS = {
    "crlf": CLEAN.replace(b"\n", b"\r\n"),
    "cr": CLEAN.replace(b"\n", b"\r"),
    "byte-order mark": b"\xef\xbb\xbf" + CLEAN,
    "utf-16": CLEAN.decode().encode("utf-16"),
    "blank lines": b"\n \n" + CLEAN.replace(b"\n", b"\n\n"),
    "spaces": CLEAN.replace(b"\n", b" \t\n  "),
    "space before name": CLEAN.replace(b">a", b"> a"),
    "no final newline": CLEAN[:-1],
    "one base a line": as_fasta(width=1),
    "one line": as_fasta(width=10**6),
    "lower case": as_fasta(change=str.lower),
    "rna": as_fasta(change=lambda bases: bases.replace("T", "U")),
    "multi-member gzip": gzip.compress(CLEAN[:99]) + gzip.compress(CLEAN[99:]),
    "multi-frame zstd": zstd.compress(CLEAN[:99]) + zstd.compress(CLEAN[99:]),
} | {f"compressed {index}": compress(CLEAN) for index, compress in enumerate(COMPRESSORS)}


@pytest.mark.parametrize("block_size", [1, 7, 1 << 17])
@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_read_as_the_clean_file(variant, block_size, saved, monkeypatch):
    monkeypatch.setattr(fasta, "BLOCK_SIZE", block_size)
    assert read(saved(VARIANTS[variant])) == RECORDS


def test_content_outranks_the_suffix(saved):
    assert read(saved(CLEAN, "unpacked_by_a_browser.fa.gz")) == RECORDS


def test_standard_input_can_be_read_twice(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN))))
    monkeypatch.setattr(sequences, "KEPT_BYTES", 0)
    stream = open_sequences("-")
    assert read(stream) == read(stream) == RECORDS


def test_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN], daemon=True).start()
    assert read(pipe) == RECORDS


def test_iupac_codes_case_and_topology(saved):
    path = saved(b">a [topology=circular]\nACryKN\n>b circular=true\nA\n>c not circular\ngT\n")
    (batch,) = open_sequences(path).batches(lower_case=True)
    assert decode(batch.bases) == "ACNNNNAGT"
    assert np.flatnonzero(batch.lower_case).tolist() == [2, 3, 7]
    assert batch.circular.tolist() == [True, True, False]
    assert batch.descriptions[2] == "not circular"


def test_empty_records_are_skipped_with_one_warning(saved, caplog, monkeypatch):
    monkeypatch.setattr(sequences, "KEPT_BYTES", 0)
    source = open_sequences(saved(b">x\n" + CLEAN + b">y"))
    assert read(source) == read(source) == RECORDS
    (message,) = caplog.messages
    assert "empty record 'x' and 1 more" in message


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", ": is empty"),
        (b" \n\n", ": is empty"),
        (gzip.compress(b""), ": is empty"),
        (b">a\n>b\n", ": has headers but no bases"),
        (b">a\nACGT\n>p\nMKV\nMLF\n", ":5: 'p' is not DNA: it has 'L', as a protein"),
        (b">a\nAC--GT\n", ":2: 'a' has the alignment gap"),
        (b">a\n\nAC\x00\x00", r":3: 'a' has '\x00'"),
        (b"@read\nACGT\n+\nIIII\n", ":1: these are reads in FASTQ"),
        (b"\n<!DOCTYPE html>\n<html>", ":2: this is a web page"),
        (b"\n\nACGT\n", ":3: not FASTA"),
        (b">a\nAC\n>\nAC\n", ":3: the header has no name"),
        (b">a\nACGT>b\nAC\n", ":2: '>' inside a line"),
        (b">a x\nAC\n>b\nAC\n>a y\nGT\n", ":5: duplicate contig name 'a' (first on line 1)"),
        (b">" + b"x" * 2_000_000, ":1: the header is longer than"),
    ],
    ids=lambda value: repr(value[:20]),
)
@pytest.mark.parametrize("block_size", [3, 1 << 17])
def test_refusals_name_file_line_and_cause(data, message, block_size, saved, monkeypatch):
    monkeypatch.setattr(fasta, "BLOCK_SIZE", block_size)
    path = saved(data)
    with pytest.raises(InputError) as caught:
        read(path)
    assert str(caught.value).startswith(f"{path}{message}")


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(InputError, match="data: no such file"):
        read("data")
    with pytest.raises(InputError, match="is a directory"):
        read(tmp_path)


@pytest.mark.parametrize("compress", COMPRESSORS)
def test_every_truncation_of_an_archive_is_refused(compress, saved):
    data = compress(CLEAN)
    for size in range(6, len(data)):
        with pytest.raises(InputError, match=r"truncated|damaged"):
            read(saved(data[:size]))


def test_batches_depend_on_the_sequences_alone(saved, monkeypatch):
    monkeypatch.setattr(sequences, "BATCH_BASES", 100)
    monkeypatch.setattr(sequences, "BATCH_CONTIGS", 3)
    monkeypatch.setattr(sequences, "KEPT_BYTES", 900)
    records = {f"c{i}": "A" * n for i, n in enumerate([40, 50, 20, 300, 1, 1, 1, 1])}
    for width in (7, 1000):
        source = open_sequences(saved(as_fasta(records, width)))
        for _ in range(2):
            lengths = [batch.lengths.tolist() for batch in source.batches()]
            assert lengths == [[40, 50], [20], [300], [1, 1, 1], [1]]


def test_a_repeat_is_found_far_into_a_streamed_file(saved, monkeypatch):
    monkeypatch.setattr(sequences, "KEPT_BYTES", 0)
    data = b"".join(b">c%d\nA\n" % (number % 2999) for number in range(3000))
    with pytest.raises(InputError, match=":5999: duplicate contig name 'c0'"):
        read(saved(data))


def flat_file(format):
    text = io.StringIO()
    for number, (bases, topology) in enumerate(
        zip(RECORDS.values(), ["circular", "linear"], strict=True)
    ):
        notes = {"molecule_type": "DNA", "topology": topology}
        record = SeqRecord(Seq(bases), f"X{number}.1", f"X{number}", "words", annotations=notes)
        record.features = [SeqFeature(SimpleLocation(0, 9), "CDS", qualifiers={"note": ["n"]})]
        SeqIO.write(record, text, format)
    return text.getvalue().encode()


@pytest.mark.parametrize("format", ["genbank", "embl"])
def test_flat_files(format, saved):
    data = flat_file(format)
    (batch,) = open_sequences(saved(gzip.compress(data.replace(b"\n", b"\r\n")))).batches()
    assert batch.names == ["X0.1", "X1.1"]
    assert list(map(decode, batch)) == list(RECORDS.values())
    assert batch.circular.tolist() == [True, False]
    with pytest.raises(InputError, match=r":\d\d: truncated"):
        read(saved(data[:-40]))


def two_bit(bases, unknown, masked):
    packed = np.array(["TCAG".index(base) for base in bases]).reshape(-1, 4) @ [64, 16, 4, 1]
    index = struct.pack("<4IB3sI", 0x1A412743, 0, 1, 0, 3, b"chr", 24)
    blocks = struct.pack("<8I", len(bases), 1, *unknown, 1, *masked, 0)
    return index + blocks + packed.astype(np.uint8).tobytes()


def test_two_bit(saved):
    data = two_bit("ACGTTTGCAAGC", unknown=(4, 2), masked=(9, 3))
    (batch,) = open_sequences(saved(data)).batches(lower_case=True)
    assert (batch.names, decode(batch.bases)) == (["chr"], "ACGTNNGCAAGC")
    assert np.flatnonzero(batch.lower_case).tolist() == [9, 10, 11]
    with pytest.raises(InputError, match="decompressed first"):
        read(saved(gzip.compress(data)))
    for size in range(12, len(data)):
        with pytest.raises(InputError, match="truncated or damaged 2bit"):
            read(saved(data[:size]))


def test_objects_in_memory():
    assert read("acgu\nNN") == read(Seq("ACGTNN")) == {"sequence": "ACGTNN"}
    records = (SeqRecord(Seq(bases), id=name) for name, bases in RECORDS.items())
    assert read(records) == read(CLEAN.decode()) == RECORDS
    assert read(SeqIO.to_dict(SeqIO.parse(io.StringIO(CLEAN.decode()), "fasta"))) == RECORDS
    assert read(SeqRecord(Seq("AC"))) == {"sequence1": "AC"}
    with pytest.raises(InputError, match="duplicate contig name 'x'"):
        read([SeqRecord(Seq("AC"), id="x")] * 2)
    with pytest.raises(InputError, match="position 301"):
        read("A" * 300 + "E")
    with pytest.raises(InputError, match="has no sequence"):
        read(SeqRecord(Seq(None, 10), id="x"))


def mutated(data, rng):
    edited = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        place = rng.randrange(len(edited))
        insert = rng.choice([b"", b">", b"\n", b"\r", b" ", b"\n>", b"N", rng.randbytes(1)])
        edited[place : place + rng.choice([0, 1, 1, 30])] = insert
    return bytes(edited)


def plain_parse(data):
    records = {}
    for line in io.TextIOWrapper(io.BytesIO(data), "utf-8", "replace"):
        if line.lstrip().startswith(">"):
            name = line.lstrip()[1:].split()[0]
            records[name] = records.get(name, "")
        elif line.strip():
            letters = "".join(line.split()).upper().replace("U", "T")
            records[name] += "".join(base if base in "ACGT" else "N" for base in letters)
    return {name: bases for name, bases in records.items() if bases}


def test_fuzzed_fasta_is_read_rightly_or_refused_alike_for_any_block_size(saved, monkeypatch):
    rng = random.Random(1)
    accepted = 0
    for _ in range(400):
        path = saved(data := mutated(CLEAN, rng))
        outcomes = []
        for block_size in (1 << 17, rng.randint(1, 90)):
            monkeypatch.setattr(fasta, "BLOCK_SIZE", block_size)
            try:
                outcomes.append(read(path))
            except InputError as error:
                outcomes.append(error.line)
        assert outcomes[0] == outcomes[1]
        if isinstance(outcomes[0], dict):
            assert outcomes[0] == plain_parse(data)
            accepted += 1
    assert 100 < accepted < 390


@pytest.mark.filterwarnings("ignore")
def test_other_fuzzed_files_are_read_or_refused_in_one_line(saved):
    rng = random.Random(2)
    files = [flat_file("genbank"), flat_file("embl"), two_bit("ACGT" * 9, (4, 2), (9, 3))]
    for data in files + [compress(CLEAN) for compress in COMPRESSORS]:
        for _ in range(60):
            try:
                assert read(saved(mutated(data, rng)))
            except InputError as error:
                assert "\n" not in str(error)
