import random

import numpy as np
import pytest

from hmmgene.errors import InputError
from hmmgene.io.annotations.bed_rows import read_bed, read_bed_rows
from hmmgene.sequence.intervals import merge_intervals


@pytest.fixture
def bed(tmp_path):
    def write(text):
        path = tmp_path / "regions.bed"
        path.write_bytes(text.encode())
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        "001\t5\t100000\ntrack1\t0\t7\n",
        "\ufeff001\t5\t100000\r\n\r\ntrack1\t0\t7",
        'browser hide all\ntrack name="a b"\n# note\n001\t5\t100000\tx\ntrack1\t0\t7\ty\n',
        "chrom\tchromStart\tchromEnd\n001\t5\t100000\t\t\n\t\t\ntrack1\t0\t7\n",
        "  001   5  100000 a,b,c\ntrack1 \t0 7 a;b;c;d\n",
        "contig,start,end\n001,5,100000\n,,\ntrack1, 0, 7\n",
        '"001";"5";"100,000"\n"track1";"0";"7"\n',
        '"001"\t5\t1e+05\ntrack1\t0.0\t7.0\n',
        "001 5 100,000\ntrack1\t0\t7\n",
    ],
)
def test_files_as_people_save_them(bed, text):
    intervals = {name: pairs.tolist() for name, pairs in read_bed(bed(text)).items()}
    assert intervals == {"001": [[5, 100000]], "track1": [[0, 7]]}


def test_rows_keep_their_columns_and_lines(bed):
    (row,) = read_bed_rows(bed("# note\nc\t1\t9\ta name\t\t+\t1,2,\n"))
    assert row == ("c", 1, 9, ["a name", "", "+", "1,2,"], 2)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("c\t5", "needs a contig, a start and an end"),
        ("c:5-9", "needs a contig, a start and an end"),
        ("\t5\t9\t12", "needs a contig, a start and an end"),
        ("c\t\t9\t12", "'' is not a position"),
        ("c\t9\t5", "after end"),
        ("c\t-1\t5", "not a position"),
        ("c\t1.000\t2.000", "not a position"),
        ("c\t1.5\t9", "not a position"),
        ("c\t1\t" + "9" * 15, "limit"),
        ("c\t1\t" + "9" * 5000, "not a position"),
        ("c\ttool\tCDS\t1\t9\t.\t+\t0\tID=a", "not a position"),
    ],
)
def test_a_bad_row_is_named_by_its_line(bed, row, cause):
    with pytest.raises(InputError, match=f"regions.bed:2: .*{cause}"):
        read_bed(bed(f"c\t1\t2\n{row}\n"))


def test_random_text_gives_sound_rows_or_one_line(bed):
    generator = random.Random(0)
    pieces = ["c", "1", "20", "000", "\t", "\t", " ", ",", ";", '"', ".", "e", "-", "²", "٣", "\0"]
    for _ in range(2000):
        try:
            rows = list(read_bed_rows(bed("".join(generator.choices(pieces, k=7)))))
        except InputError as error:
            assert "\n" not in str(error)
            continue
        assert all(row.contig and 0 <= row.start <= row.end for row in rows)


def test_merging_keeps_the_same_bases():
    generator = np.random.default_rng(0)
    for count in range(40):
        starts = np.sort(generator.integers(0, 100, count))
        intervals = np.column_stack([starts, starts + generator.integers(1, 12, count)])
        merged = merge_intervals(intervals)
        bases = {base for start, end in intervals for base in range(start, end)}
        assert [base for start, end in merged for base in range(start, end)] == sorted(bases)
        assert (merged[1:, 0] > merged[:-1, 1]).all()
