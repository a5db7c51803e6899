"""Eukaryote genes: supervised and self-trained accuracy, and speed beside AUGUSTUS and SNAP."""

import csv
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
from hmmgene.annotators.eukaryote.training import train
from hmmgene.compute.threads import available_threads
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.options import GeneOptions
from hmmgene.sequence import dna

SPECIES = ["arabidopsis", "drosophila", "elegans", "pombe", "cerevisiae", "human"]
_SNAP_MODELS = Path("/usr/share/snap/HMM")  # where Debian's package puts them
_MASKED = {"arabidopsis", "drosophila", "elegans"}
_AUGUSTUS = "--gff3=on", "--UTR=off", "--stopCodonExcludedFromCDS=false", "--sample=0"


def _folder(settings: Settings, species: str, part: str) -> Path:
    return settings.data / "data" / "eukaryote" / species / part


def _baselines(settings: Settings) -> dict[tuple[str, str], dict[str, str]]:
    with open(settings.data / "baselines" / "eukaryote.tsv") as file:
        return {(row["species"], row["tool"]): row for row in csv.DictReader(file, delimiter="\t")}


def _genes(settings: Settings, genome: Path, *options: object) -> Command:
    return [*HMMGENE, "genes", genome, "-o", settings.work, "--mode", "eukaryote", *options]


def accuracy(settings: Settings) -> None:
    """The stored models were trained on `train` alone; --full trains them again."""
    baselines, supervised, unsupervised = _baselines(settings), [], []
    for species in SPECIES:
        test, peer = _folder(settings, species, "test"), baselines[species, "augustus"]
        model = _trained(settings, species, "train", True) if settings.full else species
        supervised.append(_scores(settings, test, model, peer))
        if species != "human":
            model = _trained(settings, species, "test", False)
            unsupervised.append(_scores(settings, test, model, peer))
    print_table("Trained on `train`, scored on `test`", supervised)
    print_table("Self-trained on `test`, with nothing stored from the species", unsupervised)


def _trained(settings: Settings, species: str, part: str, annotated: bool) -> Path:
    folder, path = _folder(settings, species, part), settings.work / "model.npz"
    annotation = folder / "reference.gff3.gz" if annotated else None
    genome, options = open_sequences(folder / "genome.fa.gz"), GeneOptions(mode="eukaryote")
    path.write_bytes(train([genome], annotation, options, available_threads(), [species])[0])
    return path


def _scores(settings: Settings, folder: Path, model: object, peer: dict[str, str]) -> dict:
    run(_genes(settings, folder / "genome.fa.gz", "--model", model, "--outputs", "gff3"))
    scores = score(settings, "eukaryote", folder, settings.work / "genome.genes.gff3")
    return {
        "Species": peer["species"],
        "Exon F1": scores["exon_f1"],
        "AUGUSTUS exon F1": float(peer["exon_f1"]),
        "Gene F1": scores["gene_f1"],
        "AUGUSTUS gene F1": float(peer["gene_f1"]),
        "Exon calibration error": scores["calibration_error"],
    }


def speed(settings: Settings) -> None:
    """AUGUSTUS needs about a minute for a species, so only --full runs all six."""
    baselines, rows = _baselines(settings), []
    for species in SPECIES if settings.full else ["arabidopsis"]:
        genome = _folder(settings, species, "test") / "genome.fa.gz"
        genome = unpacked(genome, settings.work / "genome.fa")
        ours = _genes(settings, genome, "--model", species, "--threads", 1)
        run(ours)
        usage = race({"hmmgene": ours}, settings.repeats)["hmmgene"]
        row = {"Species": species, "CPU s": usage.cpu, "Peak MB": round(usage.peak_mb)}
        masking = f"--softmasking={int(species in _MASKED)}"
        peer = baselines[species, "augustus"]["model"]
        peers: dict[str, Command] = {
            "AUGUSTUS": ["augustus", f"--species={peer}", *_AUGUSTUS, masking]
        }
        if (species, "snap") in baselines:
            peers["SNAP"] = [
                "snap-hmm",
                "-gff",
                "-lcmask",
                _SNAP_MODELS / baselines[species, "snap"]["model"],
            ]
        for name, command in peers.items():
            if installed(str(command[0])):
                theirs = run([*command, genome])
                row |= {f"{name} CPU s": theirs.cpu, f"{name} MB": round(theirs.peak_mb)}
                row[f"Times as fast as {name}"] = theirs.cpu / usage.cpu
        rows.append(row)
    print_table("Whole process on one thread, with posteriors and all outputs", rows)
    _large_jobs(settings)


def _large_jobs(settings: Settings) -> None:
    folder = _folder(settings, "arabidopsis", "train")
    training = [*HMMGENE, "train", folder / "genome.fa.gz", "--mode", "eukaryote", "--threads", 1]
    training += ["-o", settings.work / "model.npz"]
    jobs: dict[str, Command] = {
        "Training on 12 Mb": [*training, "--annotation", folder / "reference.gff3.gz"],
        "Self-training on 12 Mb": training,
    }
    if settings.full:
        human = open_sequences(_folder(settings, "human", "train") / "genome.fa.gz")
        chromosome = settings.work / "chromosome.fa"
        bases = dna.decode(next(human.batches())[0]).replace("N", "")
        chromosome.write_text(f">tiled\n{(bases * 7)[:250_000_000]}\n")
        jobs["A 250 Mb chromosome"] = _genes(settings, chromosome, "--model", "human")
    usages = {name: run(command) for name, command in jobs.items()}
    rows = ({"Job": n, "CPU s": u.cpu, "Peak MB": round(u.peak_mb)} for n, u in usages.items())
    print_table("Training, and a large input", rows)
