"""RNA genes and CRISPR arrays against ARAGORN, barrnap and Diced."""

import csv
import importlib.util
import sys
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from benchmarks.harness import (
    HMMGENE,
    Settings,
    installed,
    print_table,
    race,
    run,
    score,
    unpacked,
)
from hmmgene.annotators.rna.finder import find_rna
from hmmgene.annotators.rna.model import FORMAT
from hmmgene.features import Region, RnaGene
from training.rna_genomes import Genome, read_genomes

FOLDS = 3
SAME_GENUS = {"escherichia": ["shigella"]}
SEED = "usr/share/doc/infernal/examples/testsuite/tRNA.sto"
PEERS = {"tRNA": "ARAGORN", "rRNA": "barrnap", "tmRNA": "ARAGORN", "CRISPR": "Diced"}

# Both do the same around their search: start Python, read the genome and print what they find.
OURS = """
import sys
from hmmgene.annotators.rna.finder import find_rna
from hmmgene.io.sequences.samples import open_sequences
for batch in open_sequences(sys.argv[1]).batches():
    print(find_rna(batch))
"""
DICED = """
import sys, diced
for record in open(sys.argv[1]).read().split(">")[1:]:
    print([(array.start, array.end) for array in diced.scan("".join(record.splitlines()[1:]))])
"""


def _training_command(settings: Settings) -> list[object]:
    corpus, package = settings.work / "corpus", settings.work / "infernal"
    if not corpus.exists():
        run([sys.executable, "-m", "training.prokaryote_corpus", corpus])
    if not package.exists():
        run(["apt-get", "download", "infernal"], cwd=settings.work)
        run(["dpkg-deb", "--extract", next(settings.work.glob("infernal*.deb")), package])
    folders = [settings.data / "data" / name for name in ("refseq", "prokaryote", "unannotated")]
    return [sys.executable, "-m", "training.rna", package / SEED, *folders, corpus]


def _held_out_models(settings: Settings, genomes: Iterable[Genome]) -> dict[str, Path]:
    """For each genus, a model whose training and calibration never saw it."""
    genera = [genus for _, genus in sorted({(g.is_archaeon, g.genus) for g in genomes})]
    models = {}
    for fold in range(FOLDS):
        path, members = settings.work / f"fold{fold}.npz", genera[fold::FOLDS]
        left_out = [name for genus in members for name in (genus, *SAME_GENUS.get(genus, ()))]
        if not path.exists():
            run([*_training_command(settings), "--output", path, "--leave-out", *left_out])
        models |= dict.fromkeys(members, path)
    return models


def _gff_row(feature: RnaGene | Region) -> str:
    product = feature.product if isinstance(feature, RnaGene) else "CRISPR"
    place = feature.contig, "hmmgene", feature.type, feature.start + 1, feature.end
    rest = feature.probability, ".+-"[feature.strand], ".", f"product={product}"
    return "\t".join(map(str, (*place, *rest))) + "\n"


def accuracy(settings: Settings) -> None:
    data = settings.data / "data"
    genomes = list(read_genomes([data / "refseq"]))
    models = _held_out_models(settings, genomes)
    ours: Counter[str] = Counter()
    for genome in genomes:
        features = find_rna(genome.contigs, model=FORMAT.load(models[genome.genus]))
        prediction = settings.work / "calls.gff3"
        prediction.write_text("".join(map(_gff_row, features)))
        ours.update(score(settings, "rna", data / genome.name, prediction))
    with (settings.data / "baselines" / "rna.tsv").open() as table:
        peers = list(csv.DictReader(table, delimiter="\t"))
    rows = []
    for kind, peer in PEERS.items():
        row: dict[str, object] = {"Kind": kind, "In RefSeq": ours[kind], "Peer": peer}
        for fault in ("missed", "extra", "misnamed"):
            if (key := f"{kind}_{fault}") in ours:
                row[fault.capitalize()] = ours[key]
                row[f"Peer's {fault}"] = sum(int(genome[key]) for genome in peers)
        rows.append(row)
    print_table("RefSeq genomes of genera that the model never saw", rows)


def speed(settings: Settings) -> None:
    archive = settings.data / "data" / "refseq" / "escherichia_coli" / "genome.fa.gz"
    genome = unpacked(archive, settings.work / "genome.fa")
    genes = [
        *HMMGENE,
        "genes",
        genome,
        "--mode",
        "prokaryote",
        "-t",
        1,
        "-o",
        settings.work / "out",
    ]
    commands = {
        "hmmgene, RNA genes and arrays only": [sys.executable, "-c", OURS, genome],
        "hmmgene genes": genes,
        "hmmgene genes --features cds": [*genes, "--features", "cds"],
    }
    if installed("aragorn"):
        commands["ARAGORN"] = ["aragorn", "-l", "-w", "-gcbact", genome]
    if installed("barrnap"):
        commands["barrnap"] = ["barrnap", "--threads", 1, genome]
    if importlib.util.find_spec("diced"):
        commands["Diced"] = [sys.executable, "-c", DICED, genome]
    rows = [
        {"Program": name, "CPU seconds": usage.cpu, "Peak MB": round(usage.peak_mb)}
        for name, usage in race(commands, settings.repeats).items()
    ]
    print_table("E. coli, one thread, start-up included", rows)
