"""Nothing that the user gave is dropped, and no result mixes two versions of an input."""

import os

import pytest

from hmmgene.errors import InputError
from hmmgene.io.annotations.masks import read_mask
from hmmgene.io.sequences import samples
from hmmgene.io.text import read_lines


@pytest.fixture
def mask_of(tmp_path, write_fasta):
    genome = write_fasta("genome.fa", {"chr1": "ACGT" * 25, "NC_000913.3": "ACGT" * 25, "c": "AC"})

    def read(text):
        (tmp_path / "mask.bed").write_text(text)
        mask = read_mask(tmp_path / "mask.bed", [samples.open_sequences(genome)])
        return {contig: intervals.tolist() for contig, intervals in mask.items()}

    return read


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("chr1\t100\t120", "mask.bed:2: the row lies past the end of chr1, which has 100 bases"),
        ("Chr1\t0\t10", "mask.bed:2: .* no contig 'Chr1'; did you mean 'chr1'"),
        ("1\t0\t10", "did you mean 'chr1'"),
        ("NC_000913\t0\t10", "did you mean 'NC_000913.3'"),
    ],
)
def test_a_row_that_would_mask_nothing_is_refused(mask_of, row, cause):
    with pytest.raises(InputError, match=cause):
        mask_of(f"c\t0\t1\n{row}\n")


def test_rows_of_another_sample_are_reported(mask_of, caplog):
    assert mask_of("chr1\t5\t20\nchr1\t0\t9\nchr2\t0\t10\n")["chr1"] == [[0, 20]]
    assert "mask.bed:3: 'chr2' is not a contig" in caplog.text


def test_a_mask_from_a_pipe_serves_every_sample(hmmgene, write_fasta, bacterial_dna, tmp_path):
    inputs = [write_fasta(f"{name}.fa", {"contig": bacterial_dna[:20_000]}) for name in "ab"]
    reader, writer = os.pipe()
    os.write(writer, b"contig\t0\t10000\n")
    os.close(writer)
    done = hmmgene("genes", *inputs, "-o", tmp_path, "--mask", f"/dev/fd/{reader}")
    os.close(reader)
    assert done.status == 0
    for name in "ab":
        rows = (tmp_path / f"{name}.genes.bed").read_text().splitlines()
        assert min(int(row.split("\t")[1]) for row in rows) >= 10_000


def test_an_input_that_changes_between_passes_is_refused(write_fasta, monkeypatch):
    monkeypatch.setattr(samples, "KEPT_BYTES", 0)
    sample = samples.open_sequences(write_fasta("genome.fa", {"a": "ACGT"}))
    assert len(list(sample.batches())) == 1
    write_fasta("genome.fa", {"a": "TTTTT"})
    with pytest.raises(InputError, match="changed while it was being read"):
        list(sample.batches())


def test_a_text_file_that_changes_during_one_pass_is_refused(tmp_path):
    path = tmp_path / "rows.bed"
    path.write_text("a\t0\t1\n")
    lines = read_lines(path)
    next(lines)
    path.write_text("b\t0\t1\nb\t2\t3\n")
    with pytest.raises(InputError, match="changed while it was being read"):
        list(lines)
