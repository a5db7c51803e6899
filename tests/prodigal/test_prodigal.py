import gzip
import os
import re
import resource
import shutil
import struct
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from Bio import SeqIO
from Bio.Seq import Seq

from hmmgene.cli import main as cli
from hmmgene.cli.prodigal.binding_sites import binding_sites
from hmmgene.cli.prodigal.cli import main
from hmmgene.evaluate.compare import evaluate
from hmmgene.sequence.dna import encode, reverse_complement

EXAMPLE = Path(__file__).parents[2] / "example" / "chlamydia.fna.gz"
COMMAND = [sys.executable, "-c", "from hmmgene.cli.prodigal.cli import main; exit(main())"]


@pytest.fixture(scope="module")
def contigs():
    """The cuts fall inside genes, and one contig is too short for any."""
    with gzip.open(EXAMPLE, "rt") as handle:
        bases = str(SeqIO.read(handle, "fasta").seq)
    return {"first_1": bases[:90_000], "tiny": "ACGTACGT", "a|b,c=1": bases[200_000:240_000]}


@pytest.fixture(autouse=True)
def genome(contigs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_fasta("in.fa", contigs)


def write_fasta(name, contigs, words="some words"):
    Path(name).write_text("".join(f">{key} {words}\n{bases}\n" for key, bases in contigs.items()))


@pytest.fixture
def run(capfd):
    def run(flags):
        assert main(["-q", "-i", "in.fa", *flags.split()]) == 0
        return capfd.readouterr().out

    return run


def gff_rows(text):
    return [line.split("\t") for line in text.splitlines() if not line.startswith("#")]


def places(text):
    return [(row[0], int(row[3]), int(row[4]), row[6]) for row in gff_rows(text)]


def test_the_version_is_where_callers_look_and_names_hmmgene(capfd):
    assert main(["-v"]) == 0
    output = capfd.readouterr()
    blank, line, *_ = output.err.split("\n")
    assert (output.out, blank, line.split()[:2]) == ("", "", ["Prodigal", "V2.6.3:"])
    assert "hmmgene" in line


@pytest.mark.parametrize("procedure", ["single", "meta"])
def test_all_outputs_describe_the_same_genes(run, contigs, procedure):
    text = run(f"-p {procedure} -m -f gff -g 11 -a p.faa -d g.fna -s s.txt")
    rows = gff_rows(text)
    assert len(rows) > 80
    assert {(len(row), row[2], row[7]) for row in rows} == {(9, "CDS", "0")}
    assert re.findall(r'seqnum=(\d);seqlen=(\d+);seqhdr="(.*)"', text) == [
        (str(number), str(len(bases)), f"{name} some words")
        for number, (name, bases) in enumerate(contigs.items(), 1)
    ]
    counts = dict.fromkeys(contigs, 0)
    starts = Path("s.txt").read_text()
    records = SeqIO.parse("p.faa", "fasta"), SeqIO.parse("g.fna", "fasta")
    for (name, left, right, strand), row, protein, gene in zip(
        places(text), rows, *records, strict=True
    ):
        counts[name] += 1
        *words, facts = protein.description.split(" # ")
        assert words == [f"{name}_{counts[name]}", str(left), str(right), f"{int(strand + '1')}"]
        assert row[8].startswith(facts + ";conf=") and gene.description == protein.description
        bases = Seq(contigs[name][left - 1 : right])
        assert gene.seq == (bases if strand == "+" else bases.reverse_complement())
        assert protein.seq[1:] == gene.seq.translate(11)[1:]
        partial = facts.split(";")[1].removeprefix("partial=")
        no_start, no_stop = partial if strand == "+" else partial[::-1]
        assert ("start_type=Edge" in facts) == (no_start == "1")
        assert protein.seq.endswith("*") == (no_stop == "0")
        assert f"\n{left}\t{right}\t{strand}\t" in starts
    assert len(re.findall(r"^\d", starts, re.MULTILINE)) > len(rows)

    sco = re.findall(
        r"^>\d+_(\d+)_(\d+)_([+-])$", run(f"-p {procedure} -g 11 -f sco"), re.MULTILINE
    )
    assert sco == [(row[3], row[4], row[6]) for row in rows]
    assert re.findall(r'/note="(.*)"', run(f"-p {procedure} -g 11")) == [row[8] for row in rows]


def test_the_calls_are_those_of_hmmgene_genes(run):
    run("-f gff -o ours.gff")
    flags = "--mode prokaryote --code 11 --features cds --outputs gff3"
    assert cli.main(["genes", "in.fa", "-o", "out", *flags.split()]) == 0
    assert evaluate("ours.gff", "out/in.genes.gff3")["accuracy"]["exact"]["f1"] == 100


def test_closed_ends_leave_only_whole_genes(run, contigs):
    bases = contigs["first_1"]
    write_fasta("in.fa", {"gapped": ("N" * 60).join(re.findall(".{5000}", bases))})
    assert "partial=00" in (text := run("-f gff")) and "Edge" in text
    assert set(re.findall(r"partial=(\d\d)", run("-c -m -f gff -d g.fna"))) == {"00"}
    assert not any("NN" in gene.seq for gene in SeqIO.parse("g.fna", "fasta"))


@pytest.mark.parametrize("procedure", ["single", "meta"])
def test_no_gene_crosses_the_origin_of_a_circular_contig(run, contigs, procedure):
    write_fasta("in.fa", contigs, "[topology=circular]")
    calls = places(run(f"-p {procedure} -f gff"))
    assert all(right <= len(contigs[name]) for name, _, right, _ in calls)


@pytest.fixture
def recoded(run):
    """The input's genes with TGA for tryptophan, as in Mycoplasma."""
    run("-o /dev/null -d g.fna")
    genes = (str(gene.seq).removesuffix("TGA") + "TAA" for gene in SeqIO.parse("g.fna", "fasta"))
    codons = (["TGA" if c == "TGG" else c for c in re.findall("...", gene)] for gene in genes)
    write_fasta("in.fa", {"recoded": "AAGGAGGTAAAAT".join(map("".join, codons))[:60_000]})


@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("", 11),
        ("-g auto", 4),
        ("-g 4", 4),
        ("-g 11 -a p.faa", 11),
        ("-p meta", 4),
        ("-p meta -g 11 -f gff -a p.faa", 4),  # DRAM
        ("-p meta -g 11 -c -m -f sco", 11),  # Prokka, which translates the coordinates itself
        ("-p meta -g 25 -a p.faa", 25),
    ],
)
def test_the_genetic_code_is_the_one_that_the_caller_can_use(run, recoded, flags, code):
    assert f"transl_table={code};" in run(f"{flags} -d g.fna")
    genes = list(SeqIO.parse("g.fna", "fasta"))
    assert len(genes) > 20
    assert not any("*" in gene.seq.translate(code)[:-1] for gene in genes)


def test_checkm_cannot_pick_code_4_for_an_ordinary_bin(run):
    assert run("-p meta -m -f gff -g 4 -a p.faa") == run("-p meta -m -f gff -g 11 -a p.faa")
    assert "transl_table=11;" not in run("-p meta -f gff -g 4 -a p.faa")


@pytest.mark.parametrize(
    ("flags", "run_length", "crosses"),
    [("", 12, True), ("", 120, True), ("-c -m", 49, True), ("-m", 50, False), ("-c -m", 50, False)],
)
def test_a_run_of_n_ends_a_gene_only_as_in_prodigal(run, contigs, flags, run_length, crosses):
    bases = contigs["first_1"]
    write_fasta("in.fa", {"one": bases})
    gene = max(places(run(f"{flags} -f gff")), key=lambda place: place[2] - place[1])
    middle = (gene[1] + gene[2]) // 2
    write_fasta("in.fa", {"one": bases[:middle] + "N" * run_length + bases[middle + run_length :]})
    calls = places(run(f"{flags} -f gff"))
    across = [call for call in calls if call[1] <= middle + run_length and call[2] > middle]
    assert across == [gene] * crosses


def test_long_runs_of_n_are_no_genes(run, contigs):
    gapped = contigs["first_1"][:20_000] + "N" * 5000 + contigs["first_1"][20_000:40_000]
    write_fasta("in.fa", {"gapped": gapped, "unknown": "N" * 3000})
    run("-o /dev/null -d g.fna")
    genes = list(SeqIO.parse("g.fna", "fasta"))
    assert len(genes) > 20
    assert all(len(gene) - gene.seq.count("N") >= 60 for gene in genes)


def test_contigs_with_one_name_or_none_are_kept_apart(run, contigs):
    first, second = contigs["first_1"], contigs["a|b,c=1"]
    Path("in.fa").write_text(f">a\n{first}\n>b\n{second}\n>c\n{first[:9000]}\n")
    expected = run("-f gff")
    Path("in.fa").write_text(f">same\n{first}\n>same\n{second}\n>\n{first[:9000]}\n")
    names = {"a": "same", "b": "same", "c": "Prodigal_Seq_3"}
    assert gff_rows(run("-f gff")) == [[names[row[0]], *row[1:]] for row in gff_rows(expected)]


def test_what_is_no_letter_takes_no_coordinate(run, contigs):
    expected = run("-f gff")
    dashed = {name: f"{bases[:5]}--.*{bases[5:]}-" for name, bases in contigs.items()}
    write_fasta("in.fa", dashed)
    assert run("-f gff") == expected


@pytest.mark.skipif(not shutil.which("prodigal"), reason="needs Prodigal")
def test_binding_sites_have_prodigals_names(run):
    def sites(text):
        pattern = r"rbs_motif=(.*);rbs_spacer=(.*?);"
        return {(*row[3:5], row[6]): re.search(pattern, row[8]).groups() for row in gff_rows(text)}

    command = ["prodigal", "-q", "-i", "in.fa", "-f", "gff", "-p", "meta"]
    theirs = sites(subprocess.run(command, check=True, capture_output=True, text=True).stdout)
    ours = sites(run("-f gff -p meta"))
    shared = [gene for gene in theirs.keys() & ours.keys() if theirs[gene][0] != "None"]
    assert len(shared) > 30
    # Where two motifs fit, Prodigal's choice depends on the genome.
    assert sum(theirs[gene] == ours[gene] for gene in shared) > 0.8 * len(shared)


@pytest.mark.parametrize(
    ("leader", "site"),
    [
        ("CCAGGAGGCCCCCCC", ("AGGAGG", "5-10bp")),
        ("CCGGAGCCCCCCC", ("GGAG/GAGG", "5-10bp")),
        ("CCGGTGGCCCC", ("GGxGG", "3-4bp")),
        ("CAGGACCCCCCCCCCCCCC", ("4Base/6BMM", "13-15bp")),
        ("CCCCCCCCCCCAGGAGGCC", ("AGGAG", "3-4bp")),
        ("AGG", ("None", "None")),
    ],
)
def test_a_binding_site_is_named_alike_on_both_strands(leader, site):
    bases = encode(leader + "ATGAAATAA")
    forward = SimpleNamespace(start=len(leader), end=len(bases), strand=1, start_codon="ATG")
    reverse = SimpleNamespace(start=0, end=9, strand=-1, start_codon="ATG")
    assert binding_sites(bases, [forward]) == [site]
    assert binding_sites(reverse_complement(bases), [reverse]) == [site]


def test_a_training_file_is_written_once_and_then_read(run, contigs):
    expected = run("-g 4 -f gff")
    assert run("-g 4 -t model.trn -a first.faa") == ""
    stored = Path("model.trn").read_bytes()
    assert run("-g 11 -t model.trn -f gff -a second.faa") == expected
    assert Path("first.faa").read_text() == Path("second.faa").read_text()
    write_fasta("in.fa", {"a|b,c=1": contigs["a|b,c=1"]})
    alone = places(run("-p meta -t model.trn -f gff"))
    assert alone == [place for place in places(expected) if place[0] == "a|b,c=1"]
    assert Path("model.trn").read_bytes() == stored


def test_prodigals_own_training_file_gives_only_its_code(run, capfd):
    Path("real.trn").write_bytes(foreign := struct.pack("=di", 0.4, 4).ljust(558_392, b"\0"))
    assert main(["-q", "-i", "in.fa", "-t", "real.trn"]) == 0
    output = capfd.readouterr()
    assert "written by Prodigal" in output.err
    assert output.out == run("-g 4")
    assert Path("real.trn").read_bytes() == foreign


def test_other_spellings_and_threads_change_nothing(run):
    assert run("-P Metagenome -F 3 -N -j 2") == run("-p meta -f gff")
    run("-p meta --no-stop-symbol -a p.faa")
    assert "*" not in Path("p.faa").read_text()


def test_standard_streams(run):
    run("-p meta -a p.faa")
    Path("all.faa").write_text("earlier\n")
    with open("all.faa", "a") as output:
        flags = ["-q", "-p", "meta", "-o", "/dev/null", "-a", "/dev/stdout"]
        data = Path("in.fa").read_bytes()
        result = subprocess.run(COMMAND + flags, input=data, stdout=output, stderr=subprocess.PIPE)
    assert (result.returncode, result.stderr) == (0, b"")
    assert Path("all.faa").read_text() == "earlier\n" + Path("p.faa").read_text()


def test_output_that_is_cut_short_is_an_error(run):
    run("-p meta")  # so that nothing needs compiling under the limit
    with open("genes.gbk", "w") as output:
        result = subprocess.run(
            [*COMMAND, "-q", "-p", "meta", "-i", "in.fa"],
            stdout=output,
            stderr=subprocess.PIPE,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        )
    assert result.returncode == 1
    assert b"standard output: cannot write" in result.stderr


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        ("-i missing.fa", 1, "missing.fa: no such file"),
        ("-t in.fa", 1, "not a prokaryote model"),
        ("-o in.fa", 1, "is an input"),
        ("-d kept.faa", 2, "two flags"),
        pytest.param(
            *("-o /dev/full", 1, "/dev/full: "),
            marks=pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full"),
        ),
        ("-g 7", 2, "not an NCBI genetic code"),
        ("-f xml", 2, "invalid choice"),
        ("-z", 2, "-z"),
    ],
)
def test_a_refusal_is_one_line_and_changes_no_file(capfd, flags, status, cause):
    Path("kept.faa").write_text("earlier")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(["-q", "-i", "in.fa", "-a", "kept.faa", *flags.split()]) == status
    output = capfd.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert cause in output.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def shapes(text):
    """The kinds of line in a file, with the values taken out."""
    text = re.sub(r'(?i)(prodigal|hmmgene)[._]v[\d.]+|(?<=model=)".*?"', "", text)
    text = re.sub(r"(?<=rbs_motif=)[^;]*|(?<=rbs_spacer=)[^;]*|[ATG]TG|Edge|[<>](?=\d)", "", text)
    text = re.sub(r"(?m)^(\d+\t\d+\t(?:[^\t]*\t){5})[^\t]*\t[^\t]*", r"\1", text)
    return set(re.sub(r"-?\d+|(?m:^[A-Z*]+$)", "", text).splitlines())


@pytest.mark.skipif(not shutil.which("prodigal"), reason="needs Prodigal")
@pytest.mark.parametrize("layout", ["gbk", "gff", "sco"])
def test_the_layouts_are_prodigals(run, layout):
    flags = f"-f {layout} -o o -a a -d d -s s"
    subprocess.run(["prodigal", "-q", "-i", "in.fa", *flags.split()], check=True)
    theirs = [shapes(Path(name).read_text()) for name in "oads"]
    run(flags)
    assert [shapes(Path(name).read_text()) for name in "oads"] == theirs


@pytest.mark.skipif(not shutil.which("prokka"), reason="needs Prokka")
def test_under_prokka(run, contigs, tmp_path):
    write_fasta("in.fa", {"one": contigs["first_1"], "two": contigs["a|b,c=1"]})
    run("-c -f gff -o ours.gff -a ours.faa")
    Path("bin").mkdir()
    Path("bin/prodigal").write_text(f"#!{sys.executable}\n{COMMAND[2]}\n")
    Path("bin/prodigal").chmod(0o755)
    database = ["-dbtype", "prot", "-in", "ours.faa", "-out", "db/kingdom/Bacteria/sprot"]
    subprocess.run(["makeblastdb", *database], check=True, capture_output=True)
    flags = "--dbdir db --noanno --notrna --norrna --cpus 1 --outdir out --prefix x in.fa"
    path = f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["prokka", *flags.split()], env=os.environ | {"PATH": path}, check=True)
    assert evaluate("out/x.gff", "ours.gff")["accuracy"]["exact"]["f1"] == 100
