"""Eukaryote genes: accuracy with and without an annotation, and speed beside AUGUSTUS.

Self-training starts from general models that have seen nothing of the species. Put the files
without_*.npz that training/eukaryote.py makes into the folder `eukaryote` under --work.
"""

import csv
import gzip
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from benchmarks.harness import (
    HMMGENE,
    Command,
    Settings,
    installed,
    print_table,
    race,
    run,
    score,
    unpacked,
)
from hmmgene.io.annotations.genes import read_annotation
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.sequence import dna
from training.eukaryote_corpus import CURATED, LEFT_OUT

_STORED = [(name, "test") for name in (*CURATED, "human", "mouse")] + [("human", "test2")]
_UNSEEN = "trypanosoma"  # by every model, as it has no training part
_MASKED = {"arabidopsis", "drosophila", "elegans"}
_AUGUSTUS = "--gff3=on", "--UTR=off", "--stopCodonExcludedFromCDS=false", "--sample=0"
_AUGUSTUS_MODELS = {
    "arabidopsis": "arabidopsis",
    "aspergillus": "aspergillus_fumigatus",
    "human": "human",
}
_GAP, _SHORTEST_GAPPED_INTRON = 100, 500


def _folder(settings: Settings, species: str, part: str) -> Path:
    return settings.data / "data" / "eukaryote" / species / part


def _augustus_gene_f1(settings: Settings) -> dict[tuple[str, str], float]:
    scores = {}
    for name in "eukaryote_parts.tsv", "eukaryote.tsv":
        with open(settings.data / "baselines" / name) as file:
            for row in csv.DictReader(file, delimiter="\t"):
                if row["tool"] == "augustus":
                    scores[row["species"], row.get("part", "test")] = float(row["gene_f1"])
    return scores


def _genes(settings: Settings, genome: Path, model: object, *options: object) -> Command:
    mode = "--mode", "eukaryote", "--model", model, "--sample", "calls", "--threads", 1
    return [*HMMGENE, "genes", genome, "-o", settings.work, *mode, *options]


def _training(settings: Settings, *arguments: object) -> Command:
    mode = "--mode", "eukaryote", "--threads", 1
    return [*HMMGENE, "train", *arguments, *mode, "-o", settings.work / "model.npz"]


def _scores(settings: Settings, folder: Path, model: object, genome: Path | None = None) -> dict:
    run(_genes(settings, genome or folder / "genome.fa.gz", model, "--outputs", "gff3"))
    scores = score(settings, "eukaryote", folder, settings.work / "calls.genes.gff3")
    species, part = folder.parent.name, folder.name
    return {
        "Part": f"{species} {part}",
        "Exon F1": scores["exon_f1"],
        "Gene F1": scores["gene_f1"],
        "Exon calibration error": scores["calibration_error"],
        "AUGUSTUS gene F1": _augustus_gene_f1(settings).get((species, part), "-"),
    }


def accuracy(settings: Settings) -> None:
    rows = (_scores(settings, _folder(settings, name, part), name) for name, part in _STORED)
    print_table("Stored models, which learned from the training parts", rows)
    fly = _folder(settings, "drosophila", "test")
    gapped = _scores(settings, fly, "drosophila", _with_gaps(fly, settings.work / "gapped.fa"))
    print_table(f"With {_GAP} N in every intron over {_SHORTEST_GAPPED_INTRON} bases", [gapped])

    starts: dict[str, object] = {_UNSEEN: "general"}
    for fold, names in LEFT_OUT.items():
        if (start := settings.work / f"without_{fold}.npz").exists():
            starts |= dict.fromkeys(names, start)
        else:
            print(f"Skipping {', '.join(names)}: there is no {start}.\n")
    rows = (_self_trained(settings, name, "test", start) for name, start in starts.items())
    print_table("Self-trained on `train` and `test`, with the species left out of all", rows)
    if "arabidopsis" in starts:
        row = _self_trained(settings, "arabidopsis", "repeats", starts["arabidopsis"])
        print_table("Likewise on repeat-rich sequence, in upper case", [row])


def _self_trained(settings: Settings, species: str, part: str, start: object) -> dict:
    folders = [_folder(settings, species, name) for name in (part, "train")]
    genomes = [folder / "genome.fa.gz" for folder in folders if folder.exists()]
    if part == "repeats":
        genomes = [
            _in_upper_case(path, settings.work / f"{n}.fa") for n, path in enumerate(genomes)
        ]
    usage = run(_training(settings, *genomes, "--model", start))
    scores = _scores(settings, folders[0], settings.work / "model.npz", genomes[0])
    return scores | {"Training CPU s": usage.cpu, "Peak MB": round(usage.peak_mb)}


def _in_upper_case(genome: Path, target: Path) -> Path:
    with gzip.open(genome, "rt") as lines:
        target.write_text("".join(line if line[0] == ">" else line.upper() for line in lines))
    return target


def _with_gaps(folder: Path, target: Path) -> Path:
    """N replaces the middle of each long intron, unless another isoform's exon is there."""
    transcripts, gaps = read_annotation(folder / "reference.gff3.gz").transcripts, defaultdict(set)
    for transcript in transcripts:
        for left, right in pairwise(transcript.exons):
            if right.start - left.end > _SHORTEST_GAPPED_INTRON:
                gaps[transcript.contig].add((left.end + right.start - _GAP) // 2)
    with gzip.open(folder / "genome.fa.gz", "rt") as source, open(target, "w") as copy:
        for record in source.read().split(">")[1:]:
            header, *lines = record.splitlines()
            name, letters = header.split()[0], bytearray("".join(lines), "ascii")
            exons = [exon for t in transcripts if t.contig == name for exon in t.exons]
            for start in gaps[name]:
                if not any(exon.start < start + _GAP and start < exon.end for exon in exons):
                    letters[start : start + _GAP] = b"N" * _GAP
            copy.write(f">{name}\n{letters.decode()}\n")
    return target


def speed(settings: Settings) -> None:
    """AUGUSTUS needs a minute or more for a species, so only --full runs all three."""
    rows = []
    for species in _AUGUSTUS_MODELS if settings.full else ["arabidopsis"]:
        archive = _folder(settings, species, "test") / "genome.fa.gz"
        genome = unpacked(archive, settings.work / "genome.fa")
        run(ours := _genes(settings, genome, species))
        usage = race({"hmmgene": ours}, settings.repeats)["hmmgene"]
        row = {"Species": species, "CPU s": usage.cpu, "Peak MB": round(usage.peak_mb)}
        if installed("augustus"):
            options = (
                f"--species={_AUGUSTUS_MODELS[species]}",
                f"--softmasking={int(species in _MASKED)}",
            )
            theirs = run(["augustus", *options, *_AUGUSTUS, genome])
            row |= {"AUGUSTUS CPU s": theirs.cpu, "AUGUSTUS MB": round(theirs.peak_mb)}
            row["Times as fast"] = theirs.cpu / usage.cpu
        rows.append(row)
    print_table("Whole process on one thread, with posteriors and all outputs", rows)
    _large_jobs(settings)


def _large_jobs(settings: Settings) -> None:
    folder = _folder(settings, "arabidopsis", "train")
    training = _training(settings, folder / "genome.fa.gz", "--model", "general")
    jobs: dict[str, Command] = {
        "Training on 12 Mb": [*training, "--annotation", folder / "reference.gff3.gz"],
        "Self-training on 12 Mb": training,
    }
    if settings.full:
        human = open_sequences(_folder(settings, "human", "train") / "genome.fa.gz")
        chromosome = settings.work / "chromosome.fa"
        bases = dna.decode(next(human.batches())[0]).replace("N", "")
        chromosome.write_text(f">tiled\n{(bases * 7)[:250_000_000]}\n")
        jobs["A 250 Mb chromosome, 32 threads"] = _genes(
            settings, chromosome, "human", "--threads", 32
        )
    usages = {name: run(command) for name, command in jobs.items()}
    rows = ({"Job": n, "CPU s": u.cpu, "Peak MB": round(u.peak_mb)} for n, u in usages.items())
    print_table("Training, and a large input", rows)
