"""Sample sheets, folders and configurations, as users write them."""

import csv
import random
from pathlib import Path

import pytest

from hmmgene.errors import HmmgeneError
from hmmgene.workflow.config import read_config
from hmmgene.workflow.samples import requested_work

CLEAN = "sample\tfasta\ttasks\tcode\n001\ta b.fa\tgenes,cpg\t4\nNA\tb.fa\t\t\n"


@pytest.fixture
def request_for(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(sheet, **config):
        Path("sheet.tsv").write_bytes(sheet.encode() if isinstance(sheet, str) else sheet)
        return requested_work(read_config({"samples": "sheet.tsv"} | config), Path("results"))

    return read


def test_names_stay_as_typed(request_for):
    found = [(work.name, work.task, work.options.get("code")) for work in request_for(CLEAN)]
    assert found == [("001", "genes", 4), ("001", "cpg", None), ("NA", "genes", None)]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r").encode("utf-16"),
        'sample,fasta,tasks,code\n001,a b.fa,"genes,cpg",4.0\nNA,b.fa,NA,NA',
        "sep=;\nSample;FASTA;Tasks;Code;;\n001;a b.fa;genes, cpg;4;;\n;;;;;\nNA;b.fa;;;;\n",
        "Run 7\n# Columns: sample, fasta, tasks\n\n" + CLEAN + "# old\told.fa\n\n",
        '"sample" , "fasta" , "tasks" , "code"\n"001", "a b.fa", both, 4\nNA , b.fa\n',
        'sample  fasta     tasks     code\n001     "a b.fa"  cpg,genes 4\nNA      b.fa  \n',
        "#" + CLEAN,
        'sample,"notes, if any",fasta,tasks,code\n001,,a b.fa,both,4\nNA,new,b.fa\n',
        CLEAN + CLEAN.splitlines()[0],
        CLEAN.replace("code\n", "code\tnotes\n").replace("4\n", '4\t"two\nlines"\n'),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(request_for, saved):
    assert request_for(saved) == request_for(CLEAN)


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("", "sheet.tsv: the file is empty"),
        ("sample\tfasta\n", "sheet.tsv: has no samples"),
        ("sample\tfasat\na\ta.fa\n", ":1: .* needs the columns sample and fasta, .* sample, fasat"),
        ("sample\tfasta\ttask\na\ta.fa\tcpg\n", ":1: unknown column 'task'; did you mean 'tasks'"),
        ("sample\tfasta\tGenetic code\na\ta.fa\t4\n", "did you mean 'code'"),
        ("sample\tfasta\tcode\tCode\na\ta.fa\t4\t11\n", ":1: the column code appears twice"),
        ("sample\tfasta\na\ta.fa\n\na\tb.fa\n", ":4: the name 'a' is taken by line 2"),
        ("sample\tfasta\na/b\ta.fa\na%2Fb\tb.fa\n", ":3: the name .* is taken"),
        ("sample,fasta,reference\na,a.fa,results/a.genes.gff3\n", ":2: .* would be replaced"),
        ("sample\tfasta\na\t\n", ":2: no value for fasta"),
        (f"sample\tfasta\n{'é' * 101}\ta.fa\n", ":2: .* longer than 200 bytes"),
        ("sample,fasta,tasks\na,a.fa,genes,cpg\n", ":2: more cells than the header"),
        ('sample\tfasta\n"a\ta.fa\nb\tb.fa\n', ":2: cannot split this row"),
        ("sample\tfasta\ttasks\na\ta.fa\tgene\n", ":2: unknown task 'gene'; did you mean 'genes'"),
        ("sample\tfasta\tmode\na\ta.fa\teukariote\n", ":2: .* did you mean 'eukaryote'"),
        ("sample\tfasta\ttasks\na\ta.fa\tsegment\n", ":2: the task segment needs a model"),
        ("sample\tfasta\ttasks\tthreshold\na\ta.fa\tboth\t.9\n", "genes_threshold or cpg_thresh"),
        ("sample\tfasta\nJosé\ta.fa\n".encode("cp1252"), ":2: sample must be a name in UTF-8"),
    ],
)
def test_a_bad_sheet_is_refused_with_the_line_and_the_cause(request_for, sheet, message):
    with pytest.raises(HmmgeneError, match=message):
        request_for(sheet)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"sampels": "x"}, "unknown key 'sampels'; did you mean 'samples'"),
        ({"samples": None}, "no value for samples"),
        ({"batch_minutes": 0}, "batch_minutes must be a number of minutes above 0, not 0"),
        ({"mode": {"genes": "x"}}, "mode must be a value or a list"),
        ({"mode": "metagenom"}, "^unknown mode 'metagenom'; did you mean 'metagenome'"),
        ({"models": {"../m": {"fasta": "a.fa"}}}, "models must be a mapping whose names"),
        ({"models": {"m": {"fast": "a.fa"}}}, "models.m must be a mapping with the key fasta"),
        ({"models": {"m": {"fasta": "a", "anotation": "b"}}}, "models.m: .* mean 'annotation'"),
    ],
)
def test_a_bad_configuration_is_refused(request_for, config, message):
    with pytest.raises(HmmgeneError, match=message):
        request_for(CLEAN, **config)


def test_numbers_may_be_quoted():
    quoted = read_config({"samples": "x", "batch_minutes": "2.5", "cluster_threads": "8"})
    assert (quoted.batch_minutes, repr(quoted.cluster_threads)) == (2.5, "8")


def test_cells_override_the_configuration_and_go_to_the_right_task(request_for):
    sheet = "sample,fasta,model,cpg_threshold,code\na,a.fa,mine,0.9,4\nb,b.fa,,,\n"
    works = request_for(sheet, tasks=["genes", "cpg"], genes_code=25, outputs=["gff3", "proteins"])
    a_genes, a_cpg, b_genes, b_cpg = works
    assert (a_genes.options["model"], a_cpg.options["model"]) == ("mine", None)
    assert (a_genes.options["threshold"], a_cpg.options["threshold"]) == (None, 0.9)
    assert (a_genes.options["code"], b_genes.options["code"]) == (4, 25)
    assert (b_genes.outputs, b_cpg.outputs) == (("gff3", "proteins"), ("gff3",))


def test_paths_may_start_from_the_sheet(tmp_path):
    (tmp_path / "a.fa").touch()
    (sheet := tmp_path / "sheet.csv").write_text("sample,fasta\na,a.fa\n")
    [work] = requested_work(read_config({"samples": str(sheet)}), Path("results"))
    assert work.sources == [str(tmp_path / "a.fa")]


def test_a_folder_gives_its_sequence_files(tmp_path):
    for name in ("b.fna.gz", "a 1.FASTA", "c.gbk", "c.gff3.gz", "a.fa.fai", "._b.fa", "notes.txt"):
        (tmp_path / name).touch()
    config = read_config({"samples": str(tmp_path)})
    assert [work.name for work in requested_work(config, Path("results"))] == ["a 1", "b", "c"]
    (tmp_path / "b.fa").touch()
    with pytest.raises(HmmgeneError, match=r"b\.fna\.gz: the name 'b' is taken by .*b\.fa$"):
        requested_work(config, Path("results"))


def test_any_name_survives_a_spreadsheet(request_for):
    rng = random.Random(0)
    for delimiter in "\t,;" * 10:
        names = sorted({"x" + "".join(rng.choices("\"',;<$/.{ é=#", k=6)) + "y" for _ in range(9)})
        with open("saved", "w", encoding="utf-8", newline="") as file:
            rows = [("sample", "fasta"), *((name, "a.fa") for name in names)]
            csv.writer(file, delimiter=delimiter).writerows(rows)
        assert [work.name for work in request_for(Path("saved").read_bytes())] == names


def test_a_mangled_sheet_is_read_or_refused_but_never_crashes(request_for):
    rng, refused = random.Random(1), 0
    for _ in range(300):
        text = bytearray(CLEAN.encode())
        for _ in range(rng.randint(1, 4)):
            text[rng.randrange(len(text))] = rng.choice(b'\t\n",;# \0\xff-')
        try:
            assert all(work.name and work.sources for work in request_for(bytes(text)))
        except HmmgeneError:
            refused += 1
    assert 0 < refused < 300
