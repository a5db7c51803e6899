"""Broken genes: simulated indels, RefSeq's own pseudogenes, and the time that finding them adds.

The stored model has learned from these genomes. For fair figures, first fit models without each
genus, and name the same `--work` folder here:

    python -m training.broken ... --held-out WORK/broken

A general prokaryote model without a genus is also used, if it is there as GENUS.finder.npz.
"""

import csv
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest import mock

from benchmarks.harness import Settings, print_table, run, score, scorer
from hmmgene.annotators.prokaryote.annotator import prepare
from hmmgene.annotators.prokaryote.broken import mending, model
from hmmgene.cli.main import main as hmmgene
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.options import GeneOptions

_COUNTS = ("interrupted", "found", "right_rows", "wrong_rows")


def accuracy(settings: Settings) -> None:
    folder = settings.data / "data" / "refseq"
    with (folder / "manifest.tsv").open() as manifest:
        rows = list(csv.DictReader(manifest, delimiter="\t"))
    totals: dict[str, Counter[str]] = {}
    is_held_out = True
    for row in rows:
        genome = folder / row["name"]
        damaged = settings.work / f"{genome.name}.fa"
        run(scorer(settings, "damage", genome), stdout=damaged)
        genus = genome.name.split("_")[0].capitalize()
        own_model, finder = (settings.work / f"{genus}{end}" for end in (".npz", ".finder.npz"))
        is_held_out &= own_model.exists()
        breaks = model.FORMAT.load(own_model) if own_model.exists() else model.stored_model()
        gives_causes = int(row["frameshift"]) > 0
        for task, fasta in (("damaged", damaged), ("broken", genome / "genome.fa.gz")):
            result = score(settings, task, genome, _annotated(settings, fasta, breaks, finder))
            counts = {name: int(result[name]) for name in _COUNTS}
            totals.setdefault(task, Counter()).update(counts)
            if gives_causes:
                totals.setdefault(f"{task}, references with causes", Counter()).update(counts)
    title = "each genus left out" if is_held_out else "with the stored model, which has seen them"
    print_table(f"Broken genes, {title}", (_rates(*each) for each in sorted(totals.items())))


def _annotated(settings: Settings, fasta: Path, breaks: model.BreakModel, finder: Path) -> Path:
    flags = ["--mode", "prokaryote", "--sample", "sample", "--outputs", "gff3", "-q", "-t", "1"]
    if finder.exists():
        flags += ["--model", str(finder)]
    with mock.patch.object(mending, "stored_model", lambda: breaks):
        if hmmgene(["genes", str(fasta), "-o", str(settings.work / "out"), *flags]):
            raise RuntimeError(f"could not annotate {fasta}")
    return settings.work / "out" / "sample.genes.gff3"


def _rates(task: str, counts: Counter[str]) -> dict[str, object]:
    recall = 100 * counts["found"] / counts["interrupted"]
    precision = 100 * counts["right_rows"] / (counts["right_rows"] + counts["wrong_rows"])
    f1 = 2 * recall * precision / (recall + precision)
    genes = counts["interrupted"]
    return {"Task": task, "Genes": genes, "Recall": recall, "Precision": precision, "F1": f1}


def speed(settings: Settings) -> None:
    inputs = {
        "E. coli": settings.data / "data/refseq/escherichia_coli/genome.fa.gz",
        "M. diernhoferi": settings.data / "data/refseq/mycobacterium_diernhoferi/genome.fa.gz",
        "A long-read assembly": settings.data / "data/unannotated/flye_c347.fa.gz",
    }
    print_table("CPU time, ms a megabase", (_times(settings, *each) for each in inputs.items()))


def _times(settings: Settings, name: str, fasta: Path) -> dict[str, object]:
    sequences = open_sequences(fasta)
    batches = list(sequences.batches())
    megabases = sum(len(batch.bases) for batch in batches) / 1e6

    def milliseconds(marks_broken: bool) -> float:
        begun = time.process_time()
        finder = prepare(sequences, GeneOptions(mode="prokaryote", features=("cds",)), threads=1)
        for batch in batches:
            replace(finder, marks_broken=marks_broken).annotate(batch, tracks=False, threads=1)
        return 1000 * (time.process_time() - begun) / megabases

    rounds = [(milliseconds(False), milliseconds(True)) for _ in range(settings.repeats + 1)]
    without, marked = map(min, zip(*rounds, strict=True))
    return {"Input": name, "Without": without, "With": marked, "Ratio": marked / without}
