"""CpG islands: cross-validated accuracy on human chromosome 20, other genomes, and speed."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord
from numpy.typing import NDArray

import hmmgene
from benchmarks.harness import (
    HMMGENE,
    Command,
    Settings,
    Usage,
    installed,
    print_table,
    race,
    run,
    score,
    unpacked,
)
from hmmgene.features import Region
from hmmgene.io.annotations.bed_rows import read_bed, read_bed_rows
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.sequence import dna
from hmmgene.sequence.intervals import as_intervals, overlapping

FOLDS = 5
CONTIG = "chr20"
RULES = "ucsc", "gardiner-garden", "takai-jones"
PROMOTER_REACH = 500  # bases on either side of a transcript's start
# Copies of the chromosome in each contig: 3.0 Gb in all, with lengths like a human genome's.
TILES = [4] * 2 + [3] * 4 + [2] * 10 + [1] * 8

_COLUMNS = {
    "islands": "Islands",
    "base_f1": "Base F1",
    "island_f1": "Island F1",
    "ucsc_recall": "UCSC reached",
    "tss_recall": "Gene starts reached",
}


def accuracy(settings: Settings) -> None:
    folder = _folder(settings)
    bases = _chromosome(settings)
    regions = read_bed(folder / "unmethylated.bed")[CONTIG]
    truth = np.zeros(len(bases), np.bool_)
    for start, end in regions:
        truth[start:end] = True

    def row(name: str, islands: Iterable[Iterable[int]], track: NDArray | None = None) -> dict:
        path = _write_bed(settings.work / "islands.bed", ((CONTIG, *pair) for pair in islands))
        scores = score(settings, "cpg", folder, path)
        error = None if track is None else calibration_error(track, truth)
        columns = {title: scores[key] for key, title in _COLUMNS.items()}
        return {"Method": name, **columns, "Calibration error": error}

    rows = [
        row(f"hmmgene, {blocks} blocks", *_cross_validate(settings, bases, regions, blocks))
        for blocks in ([20, 5] if settings.full else [20])
    ]
    model = settings.work / "unsupervised.npz"
    hmmgene.train(bases, model, mode="cpg")
    found = hmmgene.find_cpg_islands(bases, model=model, tracks=True)
    rows.append(row("hmmgene, no labels", ((f.start, f.end) for f in found), found.posterior()))
    rows.append(row("UCSC track", read_bed(folder / "ucsc.bed")[CONTIG]))
    if settings.full and installed("newcpgreport"):
        run(_newcpgreport(settings, unpacked(folder / "genome.fa.gz", settings.work / "chr20.fa")))
        lines = (settings.work / "emboss.txt").read_text().splitlines()
        spans = (line.split()[-1].split("..") for line in lines if "FT   CpG island" in line)
        rows.append(row("newcpgreport", ((int(first) - 1, int(last)) for first, last in spans)))
    print_table("CpG islands on chromosome 20", rows)
    print_table("The published rules on unmasked chromosome 20", _rules(settings))
    print_table("CpG islands on a part of mouse chromosome 17 that no model saw", _mouse(settings))
    print_table("The choice of CpG model for other genomes", _other_genomes(settings))


def calibration_error(track: NDArray[np.float32], truth: NDArray[np.bool_]) -> float:
    """In points, over the bases above 0.05, in ten bins of equal width."""
    shown = track > 0.05
    bins = np.minimum(track[shown] * 10, 9).astype(int)
    return float(100 * np.abs(np.bincount(bins, track[shown] - truth[shown])).sum() / shown.sum())


def _cross_validate(
    settings: Settings, bases: str, regions: NDArray[np.int64], blocks: int
) -> tuple[list[tuple[int, int]], NDArray[np.float32]]:
    """Contiguous blocks are dealt to the folds in turn, and each is a contig of its own."""
    edges = np.linspace(0, len(bases), blocks + 1).astype(int)
    records = [SeqRecord(Seq(bases[edges[i] : edges[i + 1]]), str(i)) for i in range(blocks)]
    islands, track = [], np.zeros(len(bases), np.float32)
    for fold in range(FOLDS):
        kept = [block for block in range(blocks) if block % FOLDS != fold]
        labels = (
            (block, start, end)
            for block in kept
            for start, end in np.clip(regions, *edges[block : block + 2]) - edges[block]
            if start < end
        )
        bed, model = _write_bed(settings.work / "labels.bed", labels), settings.work / "fold.npz"
        hmmgene.train([records[block] for block in kept], model, mode="cpg", annotation=bed)
        for block in range(fold, blocks, FOLDS):
            found = hmmgene.find_cpg_islands(records[block], model=model, tracks=True)
            islands += [(edges[block] + f.start, edges[block] + f.end) for f in found]
            track[edges[block] : edges[block + 1]] = found.posterior()
    return islands, track


def _spans(islands: Iterable[Region]) -> NDArray[np.int64]:
    return as_intervals([(island.start, island.end) for island in islands])


def _rules(settings: Settings) -> Iterator[dict[str, object]]:
    genome = open_sequences(_folder(settings) / "genome.fa.gz")
    track = read_bed(_folder(settings) / "ucsc.bed")[CONTIG]
    for rule in RULES:
        found = _spans(hmmgene.find_cpg_islands(genome, definition=rule))
        same = set(map(tuple, found.tolist())) & set(map(tuple, track.tolist()))
        yield {
            "Definition": rule,
            "Islands": len(found),
            "UCSC's islands reached (%)": 100 * overlapping(*track.T, found).mean(),
            "With the same ends (%)": 100 * len(same) / len(track),
        }


def _mouse(settings: Settings) -> Iterator[dict[str, object]]:
    folder = settings.data / "data" / "eukaryote" / "mouse" / "test"
    rows = read_bed_rows(folder / "transcripts.bed")
    starts = np.unique([row.start if row.strand > 0 else row.end for row in rows])
    promoters = starts[:, None] + [-PROMOTER_REACH, PROMOTER_REACH]
    for options in {}, {"model": "human"}, *({"definition": rule} for rule in RULES):
        islands = hmmgene.find_cpg_islands(folder / "genome.fa.gz", **options)
        found = _spans(islands)
        yield {
            "Model": islands.summary["model"],
            "Islands": len(found),
            "Transcript starts reached (%)": 100 * overlapping(*promoters.T, found).mean(),
            "Islands at a start (%)": 100 * overlapping(*found.T, promoters).mean(),
        }


def _other_genomes(settings: Settings) -> Iterator[dict[str, object]]:
    data = settings.data / "data"
    paths = [*data.glob("eukaryote/*/test/genome.fa.gz"), *data.glob("prokaryote/*/genome.fa.gz")]
    for path in sorted(paths):
        summary = hmmgene.find_cpg_islands(path).summary
        yield {
            "Genome": path.relative_to(data).parts[1],
            "Background CpG ratio": summary["composition"]["background_ratio"],
            "Model": summary["model"],
            "Bases in islands (%)": 100 * summary["statistics"]["feature_density"],
        }


def speed(settings: Settings) -> None:
    archive = _folder(settings) / "genome.fa.gz"
    plain = unpacked(archive, settings.work / "chr20.fa")
    promoter, genome = settings.work / "promoter.fa", settings.work / "genome.fa"
    promoter.write_text(f">promoter\n{_chromosome(settings)[277_000:279_000]}\n")

    def find(path: Path, threads: int = 2) -> Command:
        return [*HMMGENE, "cpg", path, "-o", settings.work / "out", "--threads", threads]

    run(find(promoter))
    commands = {
        "gzip -t": ["gzip", "-t", archive],
        "hmmgene, plain FASTA": find(plain),
        "hmmgene, plain FASTA, one thread": find(plain, 1),
        "hmmgene, gzip": find(archive),
        "hmmgene, a 2 kb promoter": find(promoter),
    }
    usages: dict[str, Usage] = race(commands, settings.repeats)
    if installed("newcpgreport"):
        usages["newcpgreport"] = run(_newcpgreport(settings, plain))
    if settings.full:
        lines = plain.read_bytes().partition(b"\n")[2]
        try:
            with open(genome, "wb") as file:
                for number, copies in enumerate(TILES):
                    file.writelines([b">chr%d\n" % (number + 1), *[lines] * copies])
            usages["hmmgene, 3 Gb"] = run(find(genome))
        finally:
            genome.unlink(missing_ok=True)
    print_table(
        "CpG islands: whole process, all outputs; chromosome 20 and two threads unless stated",
        (
            {
                "Run": name,
                "Seconds": usage.wall,
                "Times gzip -t": usage.wall / usages["gzip -t"].wall,
                "CPU seconds": usage.cpu,
                "Peak MB": round(usage.peak_mb),
            }
            for name, usage in usages.items()
        ),
    )


def _folder(settings: Settings) -> Path:
    return settings.data / "data" / "cpg" / "hg19_chr20"


def _chromosome(settings: Settings) -> str:
    return dna.decode(next(open_sequences(_folder(settings) / "genome.fa.gz").batches()).bases)


def _write_bed(path: Path, rows: Iterable[Iterable[object]]) -> Path:
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


def _newcpgreport(settings: Settings, fasta: Path) -> Command:
    return ["newcpgreport", "-auto", "-sequence", fasta, "-outfile", settings.work / "emboss.txt"]
