"""`segment` on simulated methylomes with known states, and on very many tiny contigs."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

import hmmgene
from benchmarks.harness import HMMGENE, Settings, print_table, run
from hmmgene.compute.arrays import Indices

HUMAN_CPGS, CONTIGS = 28_000_000, 12  # each contig is about as long as chromosome 1
DEPTH_SHAPE = 2  # of the negative binomial: a tenth of the sites have under a quarter of the mean


class State(NamedTuple):
    level: float
    sites: int  # that it lasts, on average
    spacing: int  # bases between its sites, on average


UNMETHYLATED, METHYLATED, PARTIAL = State(0.05, 50, 12), State(0.85, 500, 110), State(0.5, 500, 110)
METHYLOMES = {
    "islands": (UNMETHYLATED, METHYLATED),
    "islands and partially methylated domains": (UNMETHYLATED, METHYLATED, PARTIAL, METHYLATED),
}


def simulate(turns: tuple[State, ...], size: int, depth: float) -> tuple[Indices, Indices, str]:
    """Each site's position and the rank of its state's level, and rows as Bismark writes them."""
    rng = np.random.default_rng(0)
    levels, lengths, spacings = np.array(turns).T
    turn = np.arange(size // int(lengths.min())) % len(turns)
    state = np.repeat(turn, rng.geometric(1 / lengths[turn]))[:size]
    positions = np.cumsum(1 + rng.geometric(1 / spacings[state]))
    reads = 1 + rng.negative_binomial(DEPTH_SHAPE, DEPTH_SHAPE / (DEPTH_SHAPE + depth - 1), size)
    methylated = rng.binomial(reads, rng.beta(9 * levels[state], 9 - 9 * levels[state]))
    rows = zip((positions + 1).tolist(), methylated.tolist(), reads.tolist(), strict=True)
    text = "".join(f"chr\t{at}\t{at}\t{100 * m / n:.4g}\t{m}\t{n - m}\n" for at, m, n in rows)
    return positions, np.searchsorted(np.unique(levels), levels)[state], text


def accuracy(settings: Settings) -> None:
    track, model, rows = settings.work / "sample.cov", settings.work / "model.toml", []
    for name, turns in METHYLOMES.items():
        row: dict[str, object] = {"Methylome": name, "States": len(set(turns))}
        for depth in 2, 5, 10, 30:
            positions, truth, text = simulate(turns, 200_000, depth)
            track.write_text(text)
            report = hmmgene.train(track, model, mode="segment", states=len(set(turns)))
            found = np.full(len(truth), -1)
            for segment in hmmgene.find_segments(track, model):
                inside = slice(*np.searchsorted(positions, [segment.start, segment.end]))
                found[inside] = report["states"].index(segment.name)
            row[f"Depth {depth}"] = 100 * (found == truth).mean()
        rows.append(row)
    print_table("Sites labelled right (%), after training without labels", rows)


def _methylome(settings: Settings, sites: int) -> Iterator[dict[str, object]]:
    track, model = settings.work / "methylome.cov", settings.work / "methylome.toml"
    text = simulate(METHYLOMES["islands"], sites // CONTIGS, 15)[2]
    with open(track, "w") as file:
        file.writelines(text.replace("chr", f"chr{number + 1}") for number in range(CONTIGS))
    for words in (
        ("train", track, "--mode", "segment", "-o", model),
        ("segment", track, "--model", model, "-o", settings.work / "segments"),
    ):
        yield _timed(f"{sites:,} CpGs", *words)
    track.unlink()


def _tiny_contigs(settings: Settings, count: int) -> dict[str, object]:
    fasta: Path = settings.work / "tiny.fa"
    letters = np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), (count, 30))
    fasta.write_bytes(b"".join(b">c%d\n%b\n" % row for row in enumerate(map(bytes, letters))))
    words = "segment", fasta, "--model", "coding", "-o", settings.work / "tiny"
    return _timed(f"{count:,} contigs of 30 bases", *words)


def _timed(name: str, *words: object) -> dict[str, object]:
    usage = run([*HMMGENE, *words, "--threads", 1])
    return {"Input": name, "Command": words[0], "CPU s": usage.cpu, "Peak MB": round(usage.peak_mb)}


def speed(settings: Settings) -> None:
    share = 1 if settings.full else 10
    list(_methylome(settings, HUMAN_CPGS // 1000))  # compiles the kernels
    rows = [*_methylome(settings, HUMAN_CPGS // share), _tiny_contigs(settings, 10**6 // share)]
    print_table("`segment` on one thread, with all outputs", rows)
