import gzip
import json
import subprocess
import sys
from urllib.parse import unquote

import pybigtools
import pytest

from hmmgene.io.sequences import samples as sequences
from hmmgene.options import CpgOptions, GeneOptions, SegmentOptions
from hmmgene.running import results, run, scatter

GENE_FILES = (
    "coding.forward.bw coding.reverse.bw contigs.tsv genes.bed genes.fna genes.gff3 genes.json"
)
TASKS = {
    "prokaryote": (["genes"], GeneOptions()),
    "metagenome": (["genes", "--mode", "metagenome"], GeneOptions(mode="metagenome")),
    "eukaryote": (
        ["genes", "--mode", "eukaryote", "--model", "pombe"],
        GeneOptions(mode="eukaryote", model="pombe"),
    ),
    "cpg": (["cpg"], CpgOptions()),
    "segment": (["segment", "--model", "coding"], SegmentOptions(model="coding")),
}


@pytest.fixture
def genome(write_fasta, bacterial_dna):
    return write_fasta("my génome.fa", {"a": bacterial_dna[:60_000], "b": bacterial_dna[-9000:]})


@pytest.fixture(params=TASKS)
def task(request, write_fasta, bacterial_dna, human_dna, monkeypatch):
    """A command, its options, and a sample that is read in several batches."""
    monkeypatch.setattr(sequences, "BATCH_BASES", 50_000)
    monkeypatch.setattr(results, "_REGIONS_AT_ONCE", 7)
    dna = human_dna[100_000:] if request.param == "cpg" else bacterial_dna
    cuts = [0, 70_000, 70_002, 80_000, 110_000, 150_000, 150_500]
    records = {f"c{i};'<": dna[cuts[i] : cuts[i + 1]] for i in range(len(cuts) - 1)}
    return *TASKS[request.param], write_fasta("s.fa", records)


def test_help_imports_no_heavy_library():
    script = (
        "import sys; from hmmgene.cli.main import COMMANDS, main\n"
        "assert not any(main([*command, '-h']) for command in [[], *zip(COMMANDS)])\n"
        "sys.exit(' '.join({'numpy', 'numba', 'snakemake'} & sys.modules.keys()) or 0)"
    )
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (finished.returncode, finished.stderr) == (0, "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("gens", "did you mean 'genes'"),
        ("genes a.fa", "required: -o"),
        ("genes a.fa -o out --cirular", "did you mean '--circular'"),
        ("genes a.fa -o out --threads 0", "at least 1"),
        ("genes a.fa -o out --code 99", "not an NCBI genetic code"),
        ("cpg a.fa -o out --outputs proteins", "none of these outputs"),
        ("segment a.fa -o out", "--model is required"),
        ("train a.fa -o out --mode cpg --circular", "does not apply"),
    ],
)
def test_wrong_usage(arguments, message, hmmgene, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, err = hmmgene(*arguments.split())
    assert status == 2 and message in err and err.count("\n") == 1
    assert not list(tmp_path.iterdir())


def test_the_outputs_agree_with_each_other(hmmgene, genome, tmp_path, contents):
    assert hmmgene("genes", genome, "-o", tmp_path / "out").status == 0
    files = {n.removeprefix("my génome."): data for n, data in contents(tmp_path / "out").items()}
    assert list(files) == [*GENE_FILES.split(), "proteins.faa"]
    rows = [r.split("\t") for r in files["genes.gff3"].decode().splitlines() if "\tCDS\t" in r]
    names = [unquote(row[8].split(";")[0].removeprefix("ID=")) for row in rows]
    for fasta in ("proteins.faa", "genes.fna"):
        assert [line.split()[0][1:] for line in files[fasta].decode().splitlines()[::2]] == names
    bed_names = [line.split("\t")[3] for line in files["genes.bed"].decode().splitlines()]
    assert [name for name in bed_names if "rna" not in name] == names
    summary = json.loads(files["genes.json"])
    assert summary["counts"]["genes"] == sum(summary["histograms"]["length"]["counts"]) == len(rows)
    assert len(rows) > 40
    assert (summary["counts"]["bases"], summary["statistics"]["n50"]) == (69_000, 60_000)
    assert summary["genetic_code"] == 11
    for row in rows:
        strand = {"+": "forward", "-": "reverse"}[row[6]]
        track = pybigtools.open(str(tmp_path / "out" / f"my génome.coding.{strand}.bw"))
        assert (
            max(v for *_, v in track.records(row[0], int(row[3]), int(row[4])))
            > float(row[5]) - 0.02
        )


def test_threads_and_scattering_change_no_byte(task, hmmgene, tmp_path, contents):
    command, options, sample = task
    for threads in (1, 3):
        assert hmmgene(*command, sample, "-o", tmp_path / str(threads), "-t", threads).status == 0
    job = run.Job("s", sample, options, tmp_path / "gathered")
    model, description = tmp_path / "model", tmp_path / "description"
    scatter.prepare_model(job, model, description, 1)
    parts = [tmp_path / f"part{number}" for number in range(5)]
    for number, part in enumerate(parts):
        scatter.annotate_part(job, model, number, len(parts), part, 2)
    assert scatter.gather(job, description, parts)["counts"]["feature_bases"] > 0
    assert contents(tmp_path / "1") == contents(tmp_path / "3") == contents(tmp_path / "gathered")


@pytest.mark.parametrize("at_once", [1, 5])
def test_slices_of_regions_change_no_row(at_once, hmmgene, genome, tmp_path, contents, monkeypatch):
    genome.write_text(f">first\nNNN\n{genome.read_text()}>gap\nNN\n>c\nACGTAC\n>last\nN\n")
    hmmgene("segment", "--model", "coding", genome, "-o", tmp_path / "whole")
    monkeypatch.setattr(results, "_REGIONS_AT_ONCE", at_once)
    summary = run.run_job(
        run.Job("my génome", genome, SegmentOptions(model="coding"), tmp_path / "sliced")
    )
    assert summary["counts"]["segments"] > 20
    assert contents(tmp_path / "whole") == contents(tmp_path / "sliced")


def test_a_refused_sample_does_not_stop_the_others(hmmgene, genome, tmp_path, contents):
    (cut := tmp_path / "cut.fa.gz").write_bytes(gzip.compress(genome.read_bytes())[:-500])
    absent, out = tmp_path / "absent.fa", tmp_path / "out"
    status, _, err = hmmgene("genes", cut, genome, "-o", out, absent, "--outputs", "bed", "-qt2")
    assert status == 1
    assert err.splitlines() == [
        f"hmmgene: error: {cut}: the compressed file is truncated",
        f"hmmgene: error: {absent}: no such file or directory",
    ]
    assert list(contents(out)) == ["my génome.genes.bed", "my génome.genes.json"]


def test_a_late_fault_keeps_the_earlier_results(hmmgene, genome, tmp_path, contents, monkeypatch):
    monkeypatch.setattr(sequences, "BATCH_BASES", 1000)
    monkeypatch.setattr(sequences, "KEPT_BYTES", 0)
    command = ["segment", "--model", "coding", genome, "-o", tmp_path / "out"]
    assert hmmgene(*command).status == 0
    earlier = contents(tmp_path / "out")
    genome.write_text(genome.read_text() + ">a\nACGT\n")
    status, _, err = hmmgene(*command)
    assert status == 1 and ":5: duplicate contig name" in err
    assert contents(tmp_path / "out") == earlier


def test_two_inputs_with_one_sample_name(hmmgene, write_fasta, tmp_path):
    paths = [write_fasta(name, {"a": "ACGT"}) for name in ("s.fa", "s.fna")]
    status, _, err = hmmgene("cpg", *paths, "-o", tmp_path / "out")
    assert status == 1 and all(str(path) in err for path in paths)


def test_no_output_replaces_an_input(hmmgene, genome, tmp_path):
    before = genome.read_bytes()
    assert "is an input" in hmmgene("train", genome, "-o", genome).err
    (other := tmp_path / "my génome.genes.fna").write_bytes(before)
    (mask := tmp_path / "my génome.genes.bed").write_text("a\t0\t5\n")
    for extra in ([other], ["--mask", mask]):
        status, _, err = hmmgene("genes", genome, *extra, "-o", tmp_path)
        assert status == 1 and "is an input" in err
    assert genome.read_bytes() == other.read_bytes() == before
    assert mask.read_text() == "a\t0\t5\n"


def test_bad_model_files(hmmgene, bacterial_dna, write_fasta, tmp_path):
    genome = write_fasta("genome.fa", {"a": bacterial_dna[:120_000]})
    status, out, _ = hmmgene("train", genome, "-o", model := tmp_path / "m.npz")
    assert status == 0 and json.loads(out)
    assert hmmgene("genes", genome, "-o", tmp_path / "out", "--model", model).status == 0
    (cut := tmp_path / "cut.npz").write_bytes(model.read_bytes()[:-99])
    faults = [("cpg", model, "a prokaryote model"), ("genes", cut, "damaged")]
    for command, path, cause in [*faults, ("genes", tmp_path, "is a directory")]:
        status, _, err = hmmgene(command, genome, "-o", tmp_path / "out", "--model", path)
        assert status == 1 and err.startswith(f"hmmgene: error: {path}: {cause}")


def test_a_message_keeps_to_one_line(hmmgene, tmp_path):
    err = hmmgene("cpg", tmp_path / "a\n\x1b[2J.fa", "-o", tmp_path).err
    assert err.count("\n") == 1 and "\x1b" not in err


def test_a_warm_run_loads_no_slow_module(genome, tmp_path):
    """A cached kernel that calls one of these NumPy functions makes every run import SciPy."""
    code = (
        "import sys; from hmmgene.cli.main import main; main(sys.argv[1:]);"
        "print(*{'numba.np.arraymath', 'Bio', 'pysam', 'matplotlib'} & sys.modules.keys())"
    )
    command = [sys.executable, "-c", code, "genes", genome, "-o", tmp_path, "-q"]
    subprocess.run(command, check=True, capture_output=True)
    assert subprocess.check_output(command, text=True).split() == []
