"""Eukaryote genes with RNA-seq and proteins: accuracy, UTRs, and the time that evidence adds.

The rows without an annotation need models that never saw the species, so copy the
without_*.npz that training/eukaryote.py makes into the folder `evidence` under --work.
"""

import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.harness import HMMGENE, Command, Settings, installed, print_table, race, run, score
from hmmgene.io.annotations.bed_rows import read_bed_rows
from hmmgene.io.evidence.bam import read_bam
from training.eukaryote_corpus import LEFT_OUT

JUNCTIONS, READS, PROTEINS = "SJ.out.tab", "reads.bam", "proteins.miniprot.gff.gz"
STORED = {
    "arabidopsis/test": [[], [JUNCTIONS], [PROTEINS], [JUNCTIONS, PROTEINS]],
    "drosophila/test2": [[], [JUNCTIONS], [READS]],
    "aspergillus/test": [[], [PROTEINS]],
    "mouse/test": [[], [READS]],
}
SELF_TRAINED = {
    "arabidopsis/test": [[JUNCTIONS], [JUNCTIONS, PROTEINS]],
    "drosophila/test2": [[JUNCTIONS]],
}
_COPIES = 10  # of the reads, for a BAM large enough to time


def _folder(settings: Settings, part: str) -> Path:
    return settings.data / "data" / "eukaryote" / part


def _inputs(settings: Settings, part: str, files: Sequence[str], model: object) -> list[object]:
    folder = _folder(settings, part)
    hints = [word for name in files for word in ("--hints", folder / name)]
    return [folder / "genome.fa.gz", "--mode", "eukaryote", "--model", model, "-t", 1, *hints]


def _genes(settings: Settings, part: str, files: Sequence[str], model: object = None) -> Command:
    inputs = _inputs(settings, part, files, model or part.split("/")[0])
    return [*HMMGENE, "genes", *inputs, "-o", settings.work]


def _scores(settings: Settings, part: str, files: Sequence[str], model: object = None) -> dict:
    run(_genes(settings, part, files, model))
    found = score(
        settings, "eukaryote", _folder(settings, part), settings.work / "genome.genes.gff3"
    )
    return {
        "Part": part,
        "Evidence": ", ".join(files) or "none",
        "Gene F1": found["gene_f1"],
        "Transcript F1": found["transcript_f1"],
        "Exon F1": found["exon_f1"],
        "Exon calibration error": found["calibration_error"],
    }


def accuracy(settings: Settings) -> None:
    rows = []
    for part, cases in STORED.items():
        for files in cases:
            rows.append(_scores(settings, part, files))
            if files == [READS] and part == "mouse/test":
                _utr_errors(_folder(settings, part) / "transcripts.bed", settings.work)
            elif files == [READS] and installed("featureCounts"):
                _assigned_reads(_folder(settings, part) / READS, settings.work)
    print_table("Stored models", rows)

    rows, model = [], settings.work / "model.npz"
    for part, cases in SELF_TRAINED.items():
        fold = next(fold for fold, names in LEFT_OUT.items() if part.split("/")[0] in names)
        start = settings.work / f"without_{fold}.npz"
        for files in cases if start.exists() else ():
            run([*HMMGENE, "train", *_inputs(settings, part, files, start), "-o", model])
            rows.append(_scores(settings, part, files, model))
    if rows:
        print_table("Self-trained on the part, from a model that never saw the species", rows)


def _assigned_reads(bam: Path, work: Path) -> None:
    run(["featureCounts", "-p", "-O", "-a", work / "genome.genes.gtf", "-o", work / "counts", bam])
    lines = (work / "counts.summary").read_text().splitlines()[1:]
    counts = {status: int(count) for status, count in map(str.split, lines)}
    print_table(
        "featureCounts", [{"Assigned (%)": 100 * counts["Assigned"] / sum(counts.values())}]
    )


def _utr_errors(reference: Path, work: Path) -> None:
    """For each start or stop codon that is right, the distance to the nearest reference end."""

    def ends(path: Path) -> dict[tuple[str, int, int], list[int]]:
        found: dict[tuple[str, int, int], list[int]] = {}
        for row in read_bed_rows(path):
            sides = zip(("5'", "3'")[:: row.strand], row.thick_span(path), row[1:3], strict=True)
            for side, codon, end in sides:
                found.setdefault((side, row.strand, codon), []).append(end)
        return found

    real, called, rows = ends(reference), ends(work / "genome.genes.bed"), []
    for side in ("5'", "3'"):
        shared = [key for key in called if key[0] == side and key in real]
        with_utr = [key for key in shared if called[key][0] != key[2]]
        errors = np.array([min(abs(called[key][0] - end) for end in real[key]) for key in with_utr])
        bare = [min(abs(key[2] - end) for end in real[key]) for key in with_utr]
        rows.append(
            {
                "End": side,
                "Right codons": len(shared),
                "With a UTR": len(with_utr),
                "Median error (bases)": float(np.median(errors)),
                "Within 100 bases (%)": 100 * float(np.mean(errors <= 100)),
                "Median error without UTRs": float(np.median(bare)),
            }
        )
    print_table("UTR ends of mouse genes, against RefSeq", rows)


def speed(settings: Settings) -> None:
    rows = []
    for part, cases in STORED.items():
        commands = {", ".join(f) or "none": _genes(settings, part, f) for f in cases if len(f) < 2}
        usages = race(commands, settings.repeats)
        for name, usage in usages.items():
            ratio = usage.cpu / usages["none"].cpu
            rows.append({"Part": part, "Evidence": name, "Time": ratio, "Peak MB": usage.peak_mb})
    print_table("CPU time, as a multiple of that without evidence", rows)
    if installed("samtools"):
        _bam_speed(settings)


def _bam_speed(settings: Settings) -> None:
    small, large = _folder(settings, "drosophila/test2") / READS, settings.work / "large.bam"
    run(["samtools", "cat", "-o", large, *[small] * _COPIES])
    lengths, times = {"chr2L_0": 6_000_000}, []
    for _ in range(settings.repeats + 1):  # the first loads the kernel
        begun = time.process_time()
        read_bam(large, lengths, "genome")
        times.append(time.process_time() - begun)
    peer = race({"peer": ["samtools", "view", "-c", large]}, settings.repeats)["peer"]
    print_table("Reading a BAM", [{"Time, over that of samtools view -c": min(times) / peer.cpu}])
