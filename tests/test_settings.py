from pathlib import Path

import pytest

from hmmgene.errors import UsageError
from hmmgene.options import CpgOptions, GeneOptions
from hmmgene.running.outputs import choose_outputs, file_stem
from hmmgene.running.settings import parse_options
from hmmgene.running.tasks import sample_name, training_options


def test_text_as_people_and_spreadsheets_write_it():
    typed = {"Mode": " Metagenome ", "code": "4.0", "circular": "YES", "closed-ends": "0"}
    typed |= {"start codons": "aug; gtg", "threshold": "0,25", "mask": "a b.bed", "model": ""}
    assert parse_options(GeneOptions, typed) == GeneOptions(
        mode="metagenome",
        code=4,
        circular=True,
        start_codons=("ATG", "GTG"),
        threshold=0.25,
        mask=Path("a b.bed"),
    )
    assert parse_options(GeneOptions, {"code": "Auto", "mask": None}) == GeneOptions()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"treshold": 1}, "did you mean 'threshold'"),
        ({"mode": "eukariote"}, "did you mean 'eukaryote'"),
        ({"threshold": "50"}, "from 0 to 1"),
        ({"threshold": "nan"}, "from 0 to 1"),
        ({"min_length": -1}, "whole number"),
        ({"min_length": 1.5}, "whole number"),
        ({"code": 7}, "not an NCBI genetic code"),
        ({"circular": "maybe"}, "true or false"),
        ({"start_codons": "AT"}, "codons"),
        ({"mask": 3}, "a path"),
        ({"mode": "eukaryote", "circular": True}, "does not apply"),
        ({"hints": "x.bed", "mode": "prokaryote"}, "hints does not apply in prokaryote mode"),
    ],
)
def test_bad_values_are_named(values, message):
    with pytest.raises(UsageError, match=message):
        parse_options(GeneOptions, values)


def test_training_refuses_another_modes_option():
    assert training_options("eukaryote", {"code": 6}) == GeneOptions(mode="eukaryote", code=6)
    with pytest.raises(UsageError, match="code does not apply to training in cpg mode"):
        training_options("cpg", {"code": 4})


def test_outputs():
    assert "gtf" not in choose_outputs(GeneOptions())
    assert "gtf" in choose_outputs(GeneOptions(mode="eukaryote"))
    assert choose_outputs(CpgOptions(), "proteins, BED") == ("bed",)
    with pytest.raises(UsageError, match="none of these outputs"):
        choose_outputs(CpgOptions(), "proteins")
    with pytest.raises(UsageError, match="did you mean 'gff3'"):
        choose_outputs(CpgOptions(), "gff")


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("d/GCF_1.2_genomic.fna.gz", "GCF_1.2_genomic"),
        ("a b.FASTA.zst", "a b"),
        ("strain.1", "strain.1"),
        ("rna.seq.fa", "rna.seq"),
        ("saved.fasta.txt", "saved"),
        ("hg38.2bit", "hg38"),
        (".fa", ".fa"),
        ("-", "stdin"),
    ],
)
def test_sample_names(path, name):
    assert sample_name(path) == name


def test_a_sample_name_cannot_leave_the_folder():
    assert file_stem("../a\n'é") == "..%2Fa%0A'é"
