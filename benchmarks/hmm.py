"""The HMM library against hmmlearn and dynamax, and its memory on a chromosome.

dynamax is run by the interpreter that DYNAMAX_PYTHON names, or else by this one if it has it.
"""

import importlib.util
import json
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import HMMGENE, Settings, print_table, run
from hmmgene.hmm import HMM, Categorical, Gaussian, save
from hmmgene.sequence import dna

WORKER = Path(__file__).with_name("_hmm_worker.py")
SHORT = 10_000, 50  # sequences, and the length of each
DIMENSIONS = 2  # of Gaussian observations
STAY = 0.8
# In a model that never forgets, states hardly ever change and their emissions hardly differ.
MIXING, NEVER_FORGETTING, LEFT_TO_RIGHT = "mixing", "never forgetting", "left to right"


class Case(NamedTuple):
    states: int
    short: bool
    gaussian: bool = False
    kind: str = MIXING

    @property
    def shape(self) -> tuple[int, int]:
        return SHORT if self.short else (1, min(1_000_000, 8_000_000 // self.states))

    def model(self) -> HMM:
        rng, count = np.random.default_rng(self.states), self.states
        start, is_slow = np.full(count, 1 / count), self.kind == NEVER_FORGETTING
        leave = 1e-7 if is_slow else 1 - STAY
        moves = (1 - leave) * np.eye(count) + leave * rng.dirichlet(np.ones(count), count)
        if self.kind == LEFT_TO_RIGHT:
            leave = min(count / self.shape[1], 0.5)  # so that each state takes its share
            start, moves = (
                np.eye(count)[0],
                (1 - leave) * np.eye(count) + leave * np.eye(count, k=1),
            )
            moves[-1, -1] = 1
        emission: Any = Categorical(rng.dirichlet(np.full(4, 1e5 if is_slow else 1.0), count))
        if self.gaussian:
            size = count, DIMENSIONS
            emission = Gaussian(rng.normal(0, 2, size), rng.uniform(0.5, 2, size))
        return HMM(start, moves, emission)

    def write(self, folder: Path) -> Path:
        model, path = self.model(), folder / f"{'-'.join(map(str, self))}.npz"
        emission: Any = model.emission
        count, length = self.shape
        if self.kind == LEFT_TO_RIGHT:
            x = np.array([model.sample(length, seed)[1] for seed in range(count)])
        else:
            x = model.sample(count * length, 0)[1].reshape(self.shape + emission.shape)
        arrays = [getattr(emission, name) for name in emission.per_state]
        named: Any = {"moments": arrays} if self.gaussian else {"table": arrays[0]}
        np.savez(path, start=model.start, moves=model.transitions, x=x, **named)
        return path


def measure(
    settings: Settings, library: str, paths: Sequence[Path], python: str = sys.executable
) -> tuple[list[Any], float]:
    """The worker's results, and its peak memory."""
    output = settings.work / "times.json"
    usage = run([python, "-P", WORKER, library, settings.repeats, *paths], stdout=output)
    return json.loads(output.read_text()), usage.peak_mb


def compare(
    settings: Settings, title: str, cases: list[Case], peer: str, python: str = sys.executable
) -> dict[str, Any]:
    paths = [case.write(settings.work) for case in cases]
    ours, our_peak = measure(settings, "hmmgene", paths)
    theirs, their_peak = measure(settings, peer, paths, python)
    rows, ratios, errors = [], [], []
    for case, mine, other in zip(cases, ours, theirs, strict=True):
        row = {"States": case.states, "Emission": "Gaussian" if case.gaussian else "4 symbols"}
        row["Sequences"] = "{:,} of {:,}".format(*case.shape)
        for task, seconds in other["seconds"].items():
            ratios.append(seconds / mine["seconds"][task])
            nanoseconds = 1e9 * mine["seconds"][task] / np.prod(case.shape)
            row[task] = f"{nanoseconds:.1f} ns, {ratios[-1]:.1f}x"
        errors.append(abs(mine["log_likelihood"] / other["log_likelihood"] - 1))
        rows.append(row)
    print_table(f"{title}: CPU time a step on one thread, and speed relative to {peer}", rows)
    return {
        "Cases": title,
        "Peer": peer,
        "Geometric mean": geometric_mean(ratios),
        "Least": min(ratios),
        "Peak MB": round(our_peak),
        "Peer's peak MB": round(their_peak),
        "Likelihoods differ by": f"{max(errors):.0e}",
    }


def both_shapes(counts: Sequence[int], **kinds: Any) -> list[Case]:
    return [Case(states, short, **kinds) for short in (False, True) for states in counts]


def suites(full: bool) -> dict[str, list[Case]]:
    few = (2, 8, 33, 64) if full else (2, 8, 33)
    in_order = both_shapes(few, kind=LEFT_TO_RIGHT)
    return {
        "Categorical": both_shapes((2, 3, 5, 8, 17, 33, 64)),
        "Gaussian": both_shapes(few, gaussian=True),
        "Never forgetting": [Case(states, False, kind=NEVER_FORGETTING) for states in (5, *few)],
        "Left to right": in_order + [Case(states, False, True, LEFT_TO_RIGHT) for states in few],
    }


def comparisons(settings: Settings) -> Iterator[dict[str, Any]]:
    for title, cases in suites(settings.full).items():
        yield compare(settings, title, cases, "hmmlearn")
    python = os.environ.get("DYNAMAX_PYTHON")
    if python or importlib.util.find_spec("dynamax"):
        cases = both_shapes((2, 3, 8, 33, 64) if settings.full else (2, 8, 33))
        yield compare(settings, "Categorical", cases, "dynamax", python or sys.executable)
    else:
        print("Skipping dynamax, which is not installed.\n")


def chromosome(settings: Settings, megabases: int) -> Iterator[dict[str, Any]]:
    """One contig from a model of GC content, through `segment` and one round of `train`."""
    emission = Categorical([[0.3, 0.2, 0.2, 0.3], [0.15, 0.35, 0.35, 0.15]], "ACGT")
    model = HMM([0.9, 0.1], [[0.9999, 0.0001], [0.001, 0.999]], emission, ["low", "high"])
    fasta, path = settings.work / "chromosome.fa", settings.work / "gc.toml"
    save(model, path)
    with open(fasta, "w") as file:
        print(">chromosome", file=file)
        for seed in range(megabases):
            bases = dna.decode(model.sample(10**6, seed)[1].astype(np.uint8))
            print(*(bases[at : at + 100] for at in range(0, len(bases), 100)), sep="\n", file=file)
    segment = "segment", fasta, "-o", settings.work / "segments", "--model", path
    train = "train", fasta, "-o", settings.work / "new.toml", "--mode", "segment", "--iterations", 1
    for name, words in {
        "segment, with two tracks": segment,
        "segment, without tracks": (*segment, "--outputs", "gff3,bed"),
        "train, one round, 2 states": (*train, "--states", 2),
        "train, one round, 16 states": (*train, "--states", 16),
    }.items():
        usage = run([*HMMGENE, *words])
        yield {"Mb": megabases, "Command": name, "s": usage.wall, "Peak MB": round(usage.peak_mb)}


def speed(settings: Settings) -> None:
    print_table("Summary", list(comparisons(settings)))
    list(chromosome(settings, 1))  # compiles the kernels
    sizes = (25, 250) if settings.full else (25,)
    print_table("One long contig", [row for size in sizes for row in chromosome(settings, size)])
