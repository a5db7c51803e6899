"""The workflow's overhead: against the bare command, against Pyrodigal, and at 10,000 samples."""

import contextlib
import os
import shutil
import sys
from pathlib import Path

from benchmarks.harness import HMMGENE, Settings, Usage, print_table, run, unpacked
from hmmgene.compute.threads import available_threads
from hmmgene.workflow.config import read_config
from hmmgene.workflow.costs import cost_of
from hmmgene.workflow.receipts import Receipts
from hmmgene.workflow.samples import requested_work

SNAKEMAKE = (sys.executable, "-m", "snakemake", "--cores", available_threads())
GENOMES = int(os.environ.get("HMMGENE_BENCHMARK_GENOMES", 200))
SMALL_GENOMES = ("ctrachomatis", "mmycoides")  # 1.1 Mb each; on all of them, Pyrodigal needs --full
MANY = 10_000

PYRODIGAL_WORKFLOW = """
rule all:
    input: expand("out/{sample}.gff", sample=glob_wildcards("genomes/{sample}.fna").sample)

rule genes:
    input: "genomes/{sample}.fna"
    output: gff="out/{sample}.gff", faa="out/{sample}.faa", fna="out/{sample}.fna"
    shell: "{config[python]:q} -m pyrodigal -i {input}"
        " -o {output.gff} -a {output.faa} -d {output.fna}"
"""


def speed(settings: Settings) -> None:
    project = settings.work / "project"
    shutil.rmtree(project, ignore_errors=True)
    run([*HMMGENE, "init", project])
    run(SNAKEMAKE, cwd=project)  # compiles the kernels
    many_genomes(settings, project)
    many_samples(project)
    requests(settings)


def many_genomes(settings: Settings, project: Path) -> None:
    data = settings.data / "data" / "prokaryote"
    rows = (line.split("\t") for line in (data / "manifest.tsv").read_text().splitlines())
    whole = [row[0] for row in rows if row[1] == "genome"]
    for names, with_peer in ((SMALL_GENOMES, True), (whole, settings.full)):
        genomes = [unpacked(data / name / "genome.fa.gz", settings.work / name) for name in names]
        megabases = sum(genome.stat().st_size for genome in genomes) / len(genomes) / 1e6
        title = f"{GENOMES} genomes of {megabases:.1f} Mb on average, all outputs"
        print_table(title, _compare(genomes, project, with_peer))


def _compare(genomes: list[Path], project: Path, with_peer: bool) -> list[dict[str, object]]:
    """The genomes take turns. Each command runs once, as it takes long enough."""
    (project / "genomes").mkdir()
    links = [project / "genomes" / f"{number}.fna" for number in range(GENOMES)]
    for number, link in enumerate(links):
        link.symlink_to(genomes[number % len(genomes)])
    commands = {
        "hmmgene workflow": [*SNAKEMAKE, "--config", "samples=genomes", "results=out"],
        "hmmgene genes": [*HMMGENE, "genes", *links, "-o", "out"],
    }
    if with_peer:
        (project / "peer.smk").write_text(PYRODIGAL_WORKFLOW)
        peer = ["--snakefile", "peer.smk", "--config", f"python={sys.executable}"]
        commands["Pyrodigal workflow"] = [*SNAKEMAKE, *peer]
    usages = {}
    for name, command in commands.items():
        usages[name] = run(command, cwd=project)
        shutil.rmtree(project / "out")
    shutil.rmtree(project / "genomes")
    ours = usages["hmmgene workflow"].cpu
    return [
        _row(name, usage) | {"Workflow / this": ours / usage.cpu} for name, usage in usages.items()
    ]


def many_samples(project: Path) -> None:
    """The report is timed on copies of one real summary, since annotating is not the point."""
    rows = []
    for count in (MANY // 10, MANY):
        sheet = project / f"{count}.tsv"
        samples = (f"s{number}\texample/chlamydia.fna.gz\n" for number in range(count))
        sheet.write_text("".join(["sample\tfasta\n", *samples]))
        command = [*SNAKEMAKE, "--config", f"samples={sheet}", f"results=results{count}"]
        rows.append(_row(f"Dry run, {count:,} new samples", run([*command, "-n"], cwd=project)))
        _copy_results(project, sheet, project / f"results{count}")
        rows.append(_row(f"Report alone, {count:,} samples", run(command, cwd=project)))
        rows.append(_row(f"Dry run, {count:,} finished", run([*command, "-n"], cwd=project)))
        if count < MANY:  # Snakemake builds a job for each file
            rows.append(_row(f"--summary, {count:,}", run([*command, "--summary"], cwd=project)))
    print_table("Many samples", rows)


def _copy_results(project: Path, sheet: Path, results: Path) -> None:
    with contextlib.chdir(project):
        shutil.copytree("results", results)
        receipts = Receipts(results)
        receipt = receipts["chlamydia.genes"]
        for work in requested_work(read_config({"samples": str(sheet)}), results):
            files = {}
            for original, written in receipt.files.items():
                name = original.replace("chlamydia", work.name)
                (results / name).hardlink_to(results / original)
                files[name] = written._replace(time=(results / name).stat().st_mtime_ns)
            receipts[work.id] = receipt._replace(key=work.key, files=files)


def requests(settings: Settings) -> None:
    """The estimates behind a job's memory and time, before their safety margins."""
    data = settings.data / "data"
    human = data / "cpg/hg19_chr20/genome.fa.gz"
    plant = data / "eukaryote/arabidopsis/train/genome.fa.gz"
    cases = [
        ("genes", data / "prokaryote/paeruginosa/genome.fa.gz", {}),
        ("genes", data / "prokaryote/paeruginosa/genome.fa.gz", {"mode": "metagenome"}),
        ("genes", plant, {"mode": "eukaryote", "model": "arabidopsis"}),
        ("cpg", human, {}),
        ("segment", data / "prokaryote/apernix/genome.fa.gz", {"model": "coding"}),
    ]
    if settings.full:
        cases.append(("genes", human, {"mode": "eukaryote", "model": "human"}))
        cases.append(("genes", plant, {"mode": "eukaryote"}))
    rows = []
    for task, genome, options in cases:
        config = read_config({"samples": str(genome), "tasks": task} | options)
        [work] = requested_work(config, settings.work)
        flags = [f"--{name}={value}" for name, value in options.items()]
        usage = run([*HMMGENE, task, genome, "-o", settings.work / "requests", "-t", 1, *flags])
        seconds, mb = cost_of(work)
        name = f"{task} {' '.join(flags)} {genome.relative_to(data).parts[1]}"
        rows.append(_row(name, usage) | {"Estimated s": seconds, "Estimated MB": round(mb)})
    print_table("Estimates and measurements, one thread, start-up included", rows)


def _row(name: str, usage: Usage) -> dict[str, object]:
    return {"Run": name, "Wall s": usage.wall, "CPU s": usage.cpu, "Peak MB": round(usage.peak_mb)}
