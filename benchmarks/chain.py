"""Everything for a prokaryote in one command, against Pyrodigal, ARAGORN and barrnap in turn."""

import csv
import sys
from pathlib import Path

from benchmarks.harness import HMMGENE, Settings, installed, print_table, race, run, unpacked
from benchmarks.prokaryote import PYRODIGAL, PYRODIGAL_BATCH


def speed(settings: Settings) -> None:
    if not (installed("aragorn") and installed("barrnap")):
        return
    folder = settings.data / "data" / "prokaryote"
    with open(folder / "manifest.tsv") as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    names = [row["name"] for row in rows if (row["kind"], row["genetic_code"]) == ("genome", "11")]
    genomes = {n: unpacked(folder / n / "genome.fa.gz", settings.work / f"{n}.fa") for n in names}
    one, files = (
        genomes["bsubtilis"],
        ("-o", settings.work / "p.gff", "-a", settings.work / "p.faa"),
    )
    cases = {
        "B. subtilis, two threads": ([one], 2, [*PYRODIGAL, "-i", one, *files, "-j", 2]),
        f"{len(genomes)} genomes, one thread": (
            list(genomes.values()),
            1,
            [sys.executable, "-c", PYRODIGAL_BATCH, *genomes.values()],
        ),
    }
    table = []
    for case, (paths, threads, pyrodigal) in cases.items():
        ours = [*HMMGENE, "genes", *paths, "-o", settings.work, "--outputs", "gff3,proteins"]
        usage = race({"ours": [*ours, "--threads", threads]}, settings.repeats + 1)["ours"]
        chain = run(pyrodigal).wall + sum(_rna_seconds(path, threads) for path in paths)
        row = {"Case": case, "Seconds": usage.wall, "The chain": chain}
        table.append(row | {"Times as fast": chain / usage.wall, "MB": round(usage.peak_mb)})
    print_table("All features, whole process", table)


def _rna_seconds(genome: Path, threads: int) -> float:
    aragorn = run(["aragorn", "-l", "-w", "-gcbact", genome])
    return aragorn.wall + run(["barrnap", "--quiet", "--threads", threads, genome]).wall
