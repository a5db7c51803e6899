"""Sample sheets, folders and configurations, as users write them."""

import csv
import random
from pathlib import Path

import pytest
import yaml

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
        ({"mode": "prokaryote", "hints": "x.bam"}, "hints does not apply in prokaryote mode"),
        (
            {"samples": {"a": "a.fa", "b": "b.fa"}, "locus_tag": "AB"},
            "2 samples have the locus_tag",
        ),
        ({"samples": {"a": {"fastq": "a.fa"}}}, "unknown key 'fastq'; did you mean 'fasta'"),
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


def test_an_option_of_the_configuration_passes_over_samples_of_another_mode(request_for):
    sheet = "sample,fasta,mode,hints\np,p.fa,prokaryote\ne,e.fa,eukaryote\nf,f.fa,eukaryote,x; y\n"
    given = {"hints": ["a,1.bam", "b;2.bed"], "circular": True, "features": ["cds", "trna"]}
    found = [[work.options[name] for name in given] for work in request_for(sheet, **given)]
    assert found == [
        [None, True, ["cds", "trna"]],
        [["a,1.bam", "b;2.bed"], False, ["cds"]],
        [["x", "y"], False, ["cds"]],
    ]
    with pytest.raises(HmmgeneError, match=r":2: .* circular does not apply in eukaryote mode"):
        request_for("sample,fasta,mode,circular\ne,e.fa,eukaryote,true\n")


def test_a_switch_may_be_spelt_as_its_flag(request_for):
    works = request_for("sample,fasta,stop_symbol\na,a.fa\nb,b.fa,true\n", no_stop_symbol=True)
    assert [work.options["stop_symbol"] for work in works] == [False, True]


def test_a_folders_name_may_look_like_a_number_or_a_date():
    config = read_config(yaml.safe_load("{samples: 2024-05-01, results: 2024}"))
    assert (config.samples, config.results) == ("2024-05-01", "2024")


def test_samples_may_be_listed_in_the_configuration(request_for):
    samples = {"001": {"fasta": "./a b.fa", "tasks": ["genes", "cpg"], "code": 4}, "NA": "b.fa"}
    assert request_for("", samples=samples) == request_for(CLEAN)


def test_a_track_may_stand_for_the_sequence(request_for):
    [work] = request_for("sample,track\na,a.cov.gz\n", tasks="segment", model="two.model")
    assert (work.task, work.sources) == ("segment", ["a.cov.gz"])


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


def test_subfolders_give_one_sample_for_each_download_and_assembly(tmp_path):
    ncbi = "ncbi_dataset/data"
    wanted = {
        "top": "top.fa",
        "2023_x": "2023/x.fa",
        "y": "2023/y.fa",
        "2024_x": "2024/x.fa",
        "iso1": "iso1/contigs.fasta",
        "GCA_1.1": f"{ncbi}/GCA_1.1/genomic.gbff",
        "GCF_5845.2_ASM584v2_genomic": f"{ncbi}/GCF_5845.2/GCF_5845.2_ASM584v2_genomic.fna",
    }
    others = ["iso1/scaffolds.fasta", "iso1/K21/final_contigs.fasta", ".git/z.fa", "out/z.fa"]
    others += ["old/top.genes.fna", "old/top.genes.json", "sheet.tsv", "mask.bed", "top.cpg.bw"]
    extras = ("cds_from_genomic.fna", "rna.fna", "genomic.gbff", "genomic.gff", "protein.faa")
    for name in (*wanted.values(), *others, *(f"{ncbi}/GCF_5845.2/{name}" for name in extras)):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "2023/loop").symlink_to(tmp_path)
    works = requested_work(read_config({"samples": str(tmp_path)}), tmp_path / "out")
    assert {w.name: str(Path(w.sources[0]).relative_to(tmp_path)) for w in works} == wanted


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
