"""Prokaryote and metagenome modes against Pyrodigal."""

import csv
import gzip
import sys
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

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

# Each fold holds one genome with verified starts, and its members' relatives in the corpus.
FOLDS = {
    "ecoli": "senterica kpneumoniae mmazei macetivorans cruddii lambda t4 phix174 ppcp1",
    "mtuberculosis": "msmegmatis saureus sepidermidis tkodakarensis",
    "hsalinarum": "bsubtilis bamyloliquefaciens ctrachomatis",
    "apernix": "asaccharovorans paeruginosa",
    "synechocystis": "mmycoides mgallisepticum",
}
MIXED = ("ecoli", "mtuberculosis", "hsalinarum", "bsubtilis", "mmycoides")
MIXED_RELATIVES = "senterica kpneumoniae msmegmatis bamyloliquefaciens mgallisepticum"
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


def _corpus(settings: Settings) -> Path:
    folder = settings.work / "corpus"
    if not folder.exists():
        run([sys.executable, "-m", "training.prokaryote_corpus", folder])
    return folder


def _held_out_models(settings: Settings) -> dict[str, Path]:
    """For each genome, and for the mixture, a general model that never saw it."""
    from training.prokaryote import study, train
    from training.prokaryote_genomes import read_annotated_phages

    folds = {name: [name, *others.split()] for name, others in FOLDS.items()}
    folds["mixed"] = [*MIXED, *MIXED_RELATIVES.split()]
    paths = {fold: settings.work / f"without-{fold}.npz" for fold in folds}
    if missing := [fold for fold, path in paths.items() if not path.exists()]:
        corpus = _corpus(settings)
        studied, phages = study(corpus, _genomes(settings)), read_annotated_phages(corpus)
        for fold in missing:
            paths[fold].write_bytes(train(studied, phages, folds[fold]).to_bytes())
    return {name: paths[fold] for fold in FOLDS for name in folds[fold]} | {"mixed": paths["mixed"]}


def accuracy(settings: Settings) -> None:
    models = _held_out_models(settings)
    rows = [
        (peer, _scored(settings, _genomes(settings) / peer["name"], models[peer["name"]]))
        for peer in _table(settings.data / "baselines" / "prokaryote.tsv")
    ]
    genomes = [row for row in rows if row[0]["kind"] == "genome"]
    others = [row for row in rows if row[0]["kind"] != "genome"]
    groups = [(peer["name"], [(peer, ours)]) for peer, ours in rows]
    groups += [("all genomes", genomes), ("phages and plasmid", others)]
    print_table(
        "Genes with default settings: hmmgene (Pyrodigal)",
        ({"Input": name} | _compared(group) for name, group in groups),
    )
    print_table("Fragments of five genomes in one file", _fragment_rows(settings, models["mixed"]))
    print_table("Genomes on which no setting was chosen", _further_rows(settings))


def _further_rows(settings: Settings) -> list[dict[str, str]]:
    """The corpus's annotated genomes, under a model that learned from the benchmark's alone."""
    from training.prokaryote import study, train

    corpus, model = _corpus(settings), settings.work / "without-corpus.npz"
    manifest = _table(corpus / "manifest.tsv")
    if not model.exists():
        studied = study(_genomes(settings), corpus)
        model.write_bytes(train(studied, [], [row["name"] for row in manifest]).to_bytes())
    rows, theirs = [], settings.work / "peer.gff3"
    for row in manifest:
        if row["kind"] == "genome" and int(row["genes"]):
            folder = corpus / row["name"]
            run(
                [*PYRODIGAL, "-i", folder / "genome.fa.gz", "-g", row["genetic_code"], "-o", theirs]
            )
            peer = score(settings, "prokaryote", folder, theirs)
            rows.append((peer, _scored(settings, folder, model)))
    return [{"Input": f"{len(rows)} genomes"} | _compared(rows)]


def _scored(settings: Settings, folder: Path, model: Path) -> dict[str, float]:
    options = "--model", model, "--outputs", "gff3"
    run([*HMMGENE, "genes", folder / "genome.fa.gz", "-o", settings.work, *options])
    return score(settings, "prokaryote", folder, settings.work / "genome.genes.gff3")


def _compared(rows: list[tuple[Any, dict[str, float]]]) -> dict[str, str]:
    columns = {
        "Missed": ("missed", sum, ",.0f"),
        "Extra": ("extra", sum, ",.0f"),
        "Gene F1": ("gene_f1", mean, ".2f"),
        "Exact genes (%)": ("exact_recall", mean, ".1f"),
        "Brier": ("brier", mean, ".2f"),
        "Calibration error": ("calibration_error", mean, ".2f"),
        "Wrong verified starts": ("verified_wrong", sum, ".0f"),
    }
    cells = {}
    for title, (key, pool, form) in columns.items():
        if pairs := [(ours[key], float(peer[key])) for peer, ours in rows if key in ours]:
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


def _fragment_rows(settings: Settings, model: Path) -> list[dict[str, object]]:
    peers = _table(settings.data / "baselines" / "fragments.tsv")
    rows = []
    for length in FRAGMENT_LENGTHS:
        path, names = _mixture(settings, length)
        options = "--mode", "metagenome", "--model", model, "--outputs", "gff3"
        run([*HMMGENE, "genes", path, "-o", settings.work, *options])
        calls = path.with_suffix(".genes.gff3").read_text().splitlines(keepends=True)
        errors, own = [], settings.work / "own.gff3"
        for name, contigs in names.items():
            own.write_text("".join(row for row in calls if row.split("\t")[0] in contigs))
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
    basic = "--outputs", "gff3,proteins"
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
