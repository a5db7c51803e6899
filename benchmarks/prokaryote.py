"""Prokaryote and metagenome modes against Pyrodigal."""

import csv
import gzip
import sys
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from benchmarks._prokaryote_context import code_rows, plasmid_rows, strain_rows
from benchmarks.harness import (
    HMMGENE,
    Settings,
    print_table,
    race,
    run,
    score,
    scorer,
    unpacked,
)
from hmmgene import find_genes

SETS = ("refseq", "prokaryote", "mobile", "unannotated")
MIXED = ("ecoli", "mtuberculosis", "hsalinarum", "bsubtilis", "mmycoides")
FRAGMENT_LENGTHS = (300, 1000, 5000)

PYRODIGAL = (sys.executable, "-m", "pyrodigal", "-f", "gff")
# The same work as the command's, for many genomes in one process.
PYRODIGAL_BATCH = """
import sys, pyrodigal
from Bio.SeqIO.FastaIO import SimpleFastaParser
for path in sys.argv[1:]:
    records = list(SimpleFastaParser(open(path)))
    finder = pyrodigal.GeneFinder()
    finder.train(*(bases for _, bases in records))
    with open(path + ".gff", "w") as gff, open(path + ".faa", "w") as faa:
        for name, bases in records:
            genes = finder.find_genes(bases)
            genes.write_gff(gff, name.split()[0])
            genes.write_translations(faa, name.split()[0])
"""


def _table(path: Path) -> list[dict[str, str]]:
    with path.open() as handle:
        return list(csv.DictReader(handle, delimiter="\t"))


def _genomes(settings: Settings) -> Path:
    return settings.data / "data" / "prokaryote"


def held_out_models(settings: Settings) -> dict[str, Path]:
    """For each genome, as "set/name", a general model that never saw its genus."""
    corpus, folder = settings.work / "corpus", settings.work / "held-out"
    if not (folder / "models.tsv").exists():
        if not corpus.exists():
            run([sys.executable, "-m", "training.prokaryote_corpus", corpus])
        sets = (settings.data / "data" / name for name in SETS)
        run([sys.executable, "-m", "training.prokaryote", *sets, corpus, "--held-out", folder])
    return {row["genome"]: folder / row["model"] for row in _table(folder / "models.tsv")}


def accuracy(settings: Settings) -> None:
    models = held_out_models(settings)
    print_table("Genes with default settings: hmmgene (Pyrodigal)", gene_rows(settings, models))
    print_table("Fragments of five genomes in one file", fragment_rows(settings, models))
    print_table("Plasmids in four hosts", plasmid_rows(settings.data / "data", models))
    print_table("Six strains, each with 50 SNPs", strain_rows(settings.data / "data", models))
    print_table("Genetic codes", code_rows(settings.data / "data", models))


def gene_rows(settings: Settings, models: dict[str, Path]) -> list[dict[str, str]]:
    groups = defaultdict(list)
    for peer in _table(settings.data / "baselines" / "refseq.tsv"):
        if peer["program"] == "pyrodigal":
            groups[peer["set"], peer["set"]].append(peer)
    for peer in _table(settings.data / "baselines" / "prokaryote.tsv"):
        label = "older annotations" if peer["kind"] == "genome" else "their phages and plasmid"
        groups["prokaryote", label].append(peer)
    rows = []
    for (group, label), peers in groups.items():
        pairs = []
        for peer in peers:
            name = f"{group}/{peer['name']}"
            folder = settings.data / "data" / name
            genes = find_genes(
                folder / "genome.fa.gz", mode="prokaryote", model=str(models[name]), threads=1
            )
            genes.write(settings.work, "calls", ["gff3"])
            pairs.append(
                (peer, score(settings, "prokaryote", folder, settings.work / "calls.genes.gff3"))
            )
        rows.append({"Input": f"{label} ({len(pairs)})"} | _compared(pairs))
    return rows


def _compared(rows: list[tuple[dict[str, str], dict[str, float]]]) -> dict[str, str]:
    columns: dict[str, tuple[str, Any, str]] = {
        "Missed": ("missed", sum, ",.0f"),
        "Extra": ("extra", sum, ",.0f"),
        "Found under 50 residues": ("tiny_found", sum, ".0f"),
        "Exact genes (%)": ("exact_recall", mean, ".1f"),
        "Brier": ("brier", mean, ".2f"),
        "Calibration error": ("calibration_error", mean, ".2f"),
        "Wrong verified starts": ("verified_wrong", sum, ".0f"),
    }
    cells = {}
    for title, (key, pool, form) in columns.items():
        if pairs := [
            (ours[key], float(peer[key])) for peer, ours in rows if key in ours and key in peer
        ]:
            mine, theirs = map(pool, zip(*pairs, strict=True))
            cells[title] = f"{mine:{form}} ({theirs:{form}})"
    return cells


def _mixture(settings: Settings, length: int) -> tuple[Path, dict[str, set[str]]]:
    """The genomes cut into contigs of one length, and the names of each genome's contigs."""
    path, part = settings.work / f"mixed{length}.fa", settings.work / "part.fa"
    names = {}
    with path.open("w") as mixed:
        for name in MIXED:
            run(scorer(settings, "cut", _genomes(settings) / name, length), stdout=part)
            mixed.write(text := part.read_text())
            names[name] = {line[1:] for line in text.splitlines()[::2]}
    return path, names


def fragment_rows(settings: Settings, models: dict[str, Path]) -> list[dict[str, Any]]:
    """Each genome is scored in a run of the whole mixture, under its own held-out model."""
    peers = _table(settings.data / "baselines" / "fragments.tsv")
    rows = []
    for length in FRAGMENT_LENGTHS:
        path, names = _mixture(settings, length)
        errors, own, calls = [], settings.work / "own.gff3", {}
        for name, contigs in names.items():
            if (model := models[f"prokaryote/{name}"]) not in calls:
                options = "--mode", "metagenome", "--model", model, "--outputs", "gff3"
                run([*HMMGENE, "genes", path, "-o", settings.work, *options])
                calls[model] = path.with_suffix(".genes.gff3").read_text().splitlines(keepends=True)
            own.write_text("".join(row for row in calls[model] if row.split("\t")[0] in contigs))
            scores = score(settings, "fragments", _genomes(settings) / name, own, length)
            errors.append(100 - scores["piece_f1"])
        peer = mean(100 - float(row["piece_f1"]) for row in peers if int(row["length"]) == length)
        ours = mean(errors)
        rows.append({"Bases": length, "Error": ours, "Pyrodigal": peer, "Ratio": ours / peer})
    return rows


def speed(settings: Settings) -> None:
    out = settings.work / "timed"
    manifest = _table(_genomes(settings) / "manifest.tsv")
    plain = {
        row["name"]: unpacked(
            _genomes(settings) / row["name"] / "genome.fa.gz", out / f"{row['name']}.fa"
        )
        for row in manifest
        if row["kind"] == "genome" and row["genetic_code"] == "11"
    }
    genes = *HMMGENE, "genes", "-o", out
    basic = "--outputs", "gff3,proteins", "--features", "cds"
    peer_files = "-o", out / "peer.gff", "-a", out / "peer.faa"
    cases = {
        f"{name}, two threads": (
            [*genes, plain[name], *basic, "--threads", 2],
            [*PYRODIGAL, "-i", plain[name], *peer_files, "-j", 2],
        )
        for name in ("ecoli", "bsubtilis", "mtuberculosis", "paeruginosa")
    }
    cases[f"{len(plain)} genomes in one process, one thread"] = (
        [*genes, *plain.values(), *basic, "--threads", 1],
        [sys.executable, "-c", PYRODIGAL_BATCH, *plain.values()],
    )
    for length in FRAGMENT_LENGTHS[::2]:
        path = _mixture(settings, length)[0]
        cases[f"metagenome of {length:,}-base contigs, 17 Mb, one thread"] = (
            [*genes, path, "--mode", "metagenome", *basic, "--threads", 1],
            [*PYRODIGAL, "-i", path, "-p", "meta", *peer_files],
        )
    run([*genes, plain["cruddii"]])
    rows = []
    for case, (ours, theirs) in cases.items():
        # The slow cases vary little from run to run.
        repeats = settings.repeats if "two threads" in case else 1
        usage, peer = race({"hmmgene": ours, "Pyrodigal": theirs}, repeats).values()
        rows.append(
            {"Case": case, "Seconds": usage.wall, "Pyrodigal": peer.wall}
            | {"Times as fast": peer.wall / usage.wall, "MB": round(usage.peak_mb)}
            | {"Pyrodigal MB": round(peer.peak_mb)}
        )
    print_table("Whole process, FASTA to GFF3 and proteins", rows)

    batch = *genes, *plain.values(), "--outputs", "gff3,proteins", "--threads", 1
    alone, every = race(
        {"cds": [*batch, "--features", "cds"], "all": batch}, settings.repeats
    ).values()
    row = {
        "Proteins alone": alone.wall,
        "All features": every.wall,
        "Ratio": every.wall / alone.wall,
    }
    print_table("The batch of genomes, in seconds", [row])
    print_table("A warm library call on 500 bases, in microseconds", [warm_call(plain["ecoli"])])

    command = *genes, plain["paeruginosa"], "--threads", 2, "--outputs"
    with_tracks = {
        "without": [*command, "gff3,proteins"],
        "with": [*command, "gff3,proteins,tracks"],
    }
    usages = race(with_tracks, settings.repeats)
    if settings.full:
        large = _large_metagenome(settings, out / "large.fa")
        usages["with, on a 1 Gb metagenome"] = run([*genes, large, "--mode", "metagenome"])
    print_table(
        "Tracks, on paeruginosa unless stated",
        ({"Tracks": k, "Seconds": u.wall, "MB": round(u.peak_mb)} for k, u in usages.items()),
    )


def warm_call(genome: Path) -> dict[str, float]:
    import pyrodigal

    bases = "".join(genome.read_text().splitlines()[1:])
    contigs = [bases[start : start + 500] for start in range(0, len(bases) - 500, 10_000)]
    finders: dict[str, Any] = {
        "hmmgene": find_genes,
        "Pyrodigal": pyrodigal.GeneFinder(meta=True).find_genes,
    }
    times = dict.fromkeys(finders, float("inf"))
    for _ in range(3):  # the first round warms both up
        for name, find in finders.items():
            begun = time.process_time()
            for contig in contigs:
                find(contig)
            times[name] = min(times[name], 1e6 * (time.process_time() - begun) / len(contigs))
    return times


def _large_metagenome(settings: Settings, path: Path) -> Path:
    """A billion bases in contigs of 500 to 50,000, drawn from the genomes."""
    texts = (gzip.decompress((_genomes(settings) / n / "genome.fa.gz").read_bytes()) for n in MIXED)
    pool = b"".join(line for text in texts for line in text.splitlines() if line[:1] != b">")
    rng, written = np.random.default_rng(0), 0
    with path.open("wb") as fasta:
        while written < 10**9:
            start, length = rng.integers(len(pool) - 50_000), int(500 * 100 ** rng.random() ** 2)
            fasta.write(b">contig%d\n%s\n" % (written, pool[start : start + length]))
            written += length
    return path
