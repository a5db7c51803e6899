"""Every feature at three sizes, awkward sequences, and the readers on their own."""

import bz2
import gzip
import lzma
import random
import sys
import time
import timeit
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyrodigal
from Bio import SeqIO
from xopen import zstd

import hmmgene
from benchmarks.harness import HMMGENE, Command, Settings, Usage, print_table, race, run
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.sequence.dna import decode

TINY = 5_000
SIZES = ("tiny", "usual", "tenfold")

# Each feature's DNA, subcommand and options.
FEATURES: dict[str, tuple[str, str, dict[str, str]]] = {
    "auto": ("bacterium", "genes", {}),
    "prokaryote": ("bacterium", "genes", {"mode": "prokaryote"}),
    "metagenome": ("fragments", "genes", {"mode": "metagenome"}),
    "eukaryote": ("plant", "genes", {"mode": "eukaryote", "model": "arabidopsis"}),
    "cpg": ("human", "cpg", {}),
    "segment": ("phage", "segment", {"model": "coding"}),
}
TRAINED = {"prokaryote": {}, "cpg": {}, "segment": {"iterations": "10"}}

# Prints the time of a call that follows a first one, on another input.
_LIBRARY = """
import sys, time, hmmgene
command, first, second, *pairs = sys.argv[1:]
names = {"genes": "find_genes", "cpg": "find_cpg_islands", "segment": "find_segments"}
find = getattr(hmmgene, names[command])
options = dict(pair[2:].split("=") for pair in pairs)
find(first, **options)
begun = time.perf_counter()
find(second, **options)
print(time.perf_counter() - begun)
"""


def speed(settings: Settings) -> None:
    samples = _samples(settings)
    print_table("Three sizes: seconds (peak MB)", _sizes(settings, samples))
    print_table("Awkward sequences: seconds (peak MB) at one and at ten times", _awkward(settings))
    print_table("Readers", _readers(settings, samples["bacterium"]["usual"]))
    print_table("Start-up", _start_up(settings, samples["bacterium"]["usual"]))


def _bases(path: Path) -> str:
    return "".join(decode(batch.bases) for batch in open_sequences(path).batches())


def _write(path: Path, contigs: Iterable[str]) -> Path:
    with open(path, "w") as file:
        for number, bases in enumerate(contigs):
            lines = (bases[start : start + 80] for start in range(0, len(bases), 80))
            print(f">c{number}", *lines, sep="\n", file=file)
    return path


def _samples(settings: Settings) -> dict[str, dict[str, Path]]:
    """The tenfold input is one contig, made of ten copies, except for the fragments."""
    data = settings.data / "data"
    bacterium = _bases(data / "prokaryote/synechocystis/genome.fa.gz")
    usual = {
        "bacterium": bacterium,
        "fragments": bacterium,
        "plant": _bases(data / "eukaryote/arabidopsis/test/genome.fa.gz")[:2_000_000],
        "human": _bases(data / "eukaryote/human/test/genome.fa.gz")[:10_000_000],
        "phage": _bases(data / "prokaryote/t4/genome.fa.gz"),
    }
    samples: dict[str, dict[str, Path]] = {name: {} for name in usual}
    for name, bases in usual.items():
        for size, dna in zip(SIZES, [bases[:TINY], bases, bases * 10], strict=True):
            step = 1500 if name == "fragments" else len(dna)
            contigs = (dna[start : start + step] for start in range(0, len(dna), step))
            samples[name][size] = _write(settings.work / f"{name}-{size}.fa", contigs)
    return samples


def _flags(options: dict[str, str]) -> list[str]:
    return [f"--{name}={value}" for name, value in options.items()]


def _cell(usage: Usage) -> str:
    return f"{usage.wall:.3g} ({usage.peak_mb:.0f})"


def _row(name: str, usages: dict[str, Usage]) -> dict[str, object]:
    usual, tenfold = usages["usual"], usages["tenfold"]
    growth = {"time, x": tenfold.wall / usual.wall, "memory, x": tenfold.peak_mb / usual.peak_mb}
    return {"feature": name} | {size: _cell(usage) for size, usage in usages.items()} | growth


def _sizes(settings: Settings, samples: dict[str, dict[str, Path]]) -> Iterator[dict[str, object]]:
    def timed(name: str, command: Callable[[Path], Command], paths: dict[str, Path]) -> Any:
        run([*HMMGENE, *command(next(iter(paths.values())))])  # compiles, if need be
        commands = {size: [*HMMGENE, *command(path)] for size, path in paths.items()}
        return _row(name, race(commands, settings.repeats))

    out = settings.work / "out"
    for name, (dna, task, options) in FEATURES.items():
        flags, paths = _flags(options), samples[dna]
        yield timed(f"{name}, command", partial(_command, task, out, flags), paths)
        calls = {size: _library(task, paths["tiny"], path, flags) for size, path in paths.items()}
        yield _row(f"{name}, library", calls)
    for mode, options in TRAINED.items():
        paths = {size: samples[FEATURES[mode][0]][size] for size in SIZES[1:]}
        flags = _flags(options | {"mode": mode})
        yield timed(f"train, {mode}", partial(_command, "train", out / "model", flags), paths)
    for dna in ("bacterium", "plant"):
        calls_made = {size: out / f"{dna}-{size}.genes.gff3" for size in SIZES}
        yield timed(f"evaluate, {dna}", lambda p: ["evaluate", p, "--reference", p], calls_made)
    yield timed("plot, plant", lambda path: ["plot", path, "-o", out / "plot.png"], calls_made)


def _command(task: str, output: Path, flags: list[str], path: Path) -> Command:
    return [task, path, "-o", output, *flags]


def _library(task: str, first: Path, path: Path, flags: list[str]) -> Usage:
    printed = path.with_suffix(".seconds")
    usage = run([sys.executable, "-c", _LIBRARY, task, first, path, *flags], stdout=printed)
    return usage._replace(wall=float(printed.read_text()))


def _awkward(settings: Settings) -> Iterator[dict[str, object]]:
    rng = random.Random(0)
    sense = [a + b + c for a in "ACG" for b in "ACGT" for c in "CGT"]
    kinds: dict[str, Callable[[int], Iterable[str]]] = {
        "all N": lambda size: ["N" * size],
        "one base": lambda size: ["A" * size],
        "no stop codon": lambda size: ["".join(rng.choices(sense, k=size // 3))],
        "ATG repeats": lambda size: ["ATG" * (size // 3)],
        "GT/AG repeats": lambda size: ["CAGGTAAGTTTC" * (size // 12)],
        "CG repeats": lambda size: ["CG" * (size // 2)],
        "contigs of 20": lambda size: ("".join(rng.choices("ACGT", k=20)) for _ in range(size)),
    }
    for kind, make in kinds.items():
        sizes = (100_000, 1_000_000) if settings.full or "contigs" not in kind else (10**4, 10**5)
        paths = [_write(settings.work / f"awkward{size}.fa", make(size)) for size in sizes]
        row: dict[str, object] = {"input": f"{kind}, {sizes[0]:,}"}
        for name, (_, task, options) in FEATURES.items():
            command = partial(_command, task, settings.work / "out", _flags(options))
            row[name] = ", ".join(_cell(run([*HMMGENE, *command(path)])) for path in paths)
        yield row


def _best(function: Callable[[], object], settings: Settings) -> float:
    """The least CPU time of a call in this process."""
    return min(
        timeit.repeat(function, timer=time.process_time, number=1, repeat=settings.repeats + 1)
    )


def _readers(settings: Settings, plain: Path) -> Iterator[dict[str, object]]:
    paths = {"FASTA": plain}
    for library in (gzip, bz2, lzma, zstd):
        name = library.__name__.rpartition(".")[2]
        paths[name] = settings.work / f"packed.{name}"
        paths[name].write_bytes(library.compress(plain.read_bytes()))
    paths["GenBank"] = settings.work / "genome.gbk"
    SeqIO.write(hmmgene.find_genes(plain).to_seqrecords(), paths["GenBank"], "genbank")
    megabases = len(_bases(plain)) / 1e6
    for name, path in paths.items():
        seconds = _best(lambda path=path: list(open_sequences(path).batches()), settings)
        yield {"input": name, "Mb a second": round(megabases / seconds)}


def _start_up(settings: Settings, genome: Path) -> Iterator[dict[str, object]]:
    helps = {"ours": [*HMMGENE, "--help"], "peer": [sys.executable, "-m", "pyrodigal", "--help"]}
    ours, peer = (usage.wall for usage in race(helps, settings.repeats).values())
    yield {"call": "--help", "hmmgene, ms": 1000 * ours, "Pyrodigal, ms": 1000 * peer}
    dna = _bases(genome)
    for length in (500, TINY):
        contigs = [dna[start : start + length] for start in range(0, 100 * length, length)]
        ours, peer = (
            _best(partial(_each, find, contigs), settings) * 1000 / len(contigs)
            for find in (hmmgene.find_genes, pyrodigal.GeneFinder(meta=True).find_genes)
        )
        yield {"call": f"warm call on {length:,} bases", "hmmgene, ms": ours, "Pyrodigal, ms": peer}


def _each(find: Callable[[str], object], contigs: list[str]) -> list[object]:
    return list(map(find, contigs))
