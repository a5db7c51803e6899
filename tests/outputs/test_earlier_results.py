"""A second run into a folder that holds the files of a first."""

import json
import os

import pytest


@pytest.fixture
def annotate(hmmgene, bacterial_dna, write_fasta, tmp_path):
    path = write_fasta("s.fa", {"c": bacterial_dna[:9000]})
    return lambda *flags: hmmgene("genes", path, "-o", tmp_path / "out", *flags)


@pytest.fixture
def files(tmp_path):
    return lambda: {path.name for path in (tmp_path / "out").iterdir()}


def test_files_of_other_results_are_removed(annotate, files, tmp_path):
    annotate()
    (tmp_path / "out" / "s.genes.gbk").write_text("the user's own")
    done = annotate("--outputs", "gff3", "--min-length", 600)
    assert files() == {"s.genes.gff3", "s.genes.json", "s.genes.gbk"}
    assert "s.coding.forward.bw" in done.err


def test_files_of_the_same_results_stay_until_those_change(annotate, files, tmp_path):
    annotate()
    first = files()
    annotate("--outputs", "genbank")
    listed = json.loads((tmp_path / "out" / "s.genes.json").read_text())["files"]
    assert files() == first | {"s.genes.gbk"} == {*listed, "s.genes.json"}
    annotate("--outputs", "json", "--min-length", 600)
    assert files() == {"s.genes.json"}


def test_an_input_or_an_edited_file_stays_with_a_warning(annotate, files, tmp_path):
    annotate()
    mask, edited = tmp_path / "out" / "s.genes.bed", tmp_path / "out" / "s.proteins.faa"
    os.utime(edited, (0, edited.stat().st_mtime + 60))
    done = annotate("--outputs", "json", "--mask", mask)
    assert files() == {"s.genes.json", mask.name, edited.name}
    assert done.err.count("is from an earlier run") == 2


def test_a_summary_cannot_name_other_files_for_removal(annotate, files, tmp_path):
    annotate("--outputs", "json")
    (tmp_path / "out" / "notes.txt").write_text("")
    (tmp_path / "out" / "s.genes.json").write_text('{"files": ["notes.txt", "../s.fa"]}')
    annotate("--outputs", "json")
    assert "notes.txt" in files() and (tmp_path / "s.fa").exists()


def test_a_reference_annotation_is_not_replaced(annotate, tmp_path):
    assert annotate("--outputs", "prokka").status == annotate("--outputs", "prokka").status == 0
    reference = "##gff-version 3\nc\tRefSeq\tgene\t1\t9\t.\t+\t.\tID=a\n"
    (tmp_path / "out" / "s.gff").write_text(reference)
    assert "another program's annotation" in annotate("--outputs", "prokka").err
    assert (tmp_path / "out" / "s.gff").read_text() == reference
