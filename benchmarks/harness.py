"""What every benchmark needs: timing a command, scoring a prediction and printing a table."""

import gzip
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

Command = Sequence[object]

HMMGENE = (sys.executable, "-m", "hmmgene")

# A child's peak memory starts from its parent's, so a small interpreter starts the command.
_STOPWATCH = """
import os, sys, time
begun = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
wall = time.perf_counter() - begun
with open(sys.argv[1], "w") as report:
    print(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=report)
sys.exit(status != 0)
"""
_RSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


@dataclass(frozen=True)
class Settings:
    data: Path  # holds data/, baselines/ and tools/score.py
    work: Path  # scratch space for one area
    repeats: int = 3
    full: bool = False  # also run the largest inputs and the slowest peers


class Usage(NamedTuple):
    wall: float  # seconds
    cpu: float  # seconds, children included
    peak_mb: float  # of the largest single process


class CommandError(RuntimeError):
    pass


def run(
    command: Command,
    *,
    stdout: Path | None = None,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Usage:
    """Run a command once, quietly. `env` adds to the environment."""
    words = list(map(str, command))
    # Without compiled bytecode, every Python tool would be timed on its imports.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    with tempfile.NamedTemporaryFile("r") as report, open(stdout or os.devnull, "wb") as output:
        result = subprocess.run(
            [sys.executable, "-I", "-S", "-c", _STOPWATCH, report.name, *words],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            cwd=cwd,
            env=environment | dict(env or {}),
        )
        if result.returncode:
            messages = result.stderr.decode(errors="replace")[-2000:]
            raise CommandError(f"{shlex.join(words)} failed:\n{messages}")
        wall, cpu, peak = map(float, report.read().split())
    return Usage(wall, cpu, peak / _RSS_PER_MB)


def race(commands: Mapping[str, Command], repeats: int, **options: Any) -> dict[str, Usage]:
    """Each command's fastest run. They take turns, so that a busy spell slows all of them."""
    rounds = [{n: run(c, **options) for n, c in commands.items()} for _ in range(repeats)]
    return {name: min(usages[name] for usages in rounds) for name in commands}


def installed(program: str) -> bool:
    """Whether a peer can be run; says so if it cannot."""
    if not (found := shutil.which(program)):
        print(f"Skipping {program}, which is not installed.\n")
    return bool(found)


def unpacked(archive: Path, target: Path) -> Path:
    """A plain copy of a gzipped file, for peers that read nothing else."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with gzip.open(archive) as source, open(target, "wb") as copy:
        shutil.copyfileobj(source, copy)
    return target


def scorer(settings: Settings, *arguments: object) -> list[str]:
    return [sys.executable, str(settings.data / "tools" / "score.py"), *map(str, arguments)]


def score(settings: Settings, task: str, folder: Path, *arguments: object) -> dict[str, float]:
    """The result of `score.py TASK FOLDER PREDICTION [LENGTH]`."""
    return json.loads(subprocess.check_output(scorer(settings, task, folder, *arguments)))


def print_table(title: str, rows: Iterable[Mapping[str, object]]) -> None:
    """A Markdown table with a column for each key."""
    records = list(rows)
    columns = list(dict.fromkeys(key for record in records for key in record))
    body = ([_cell(record.get(column)) for column in columns] for record in records)
    lines = (f"| {' | '.join(cells)} |" for cells in [columns, ["---"] * len(columns), *body])
    print(f"### {title}\n", *lines, "", sep="\n", flush=True)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.2f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else str(value).replace("|", "\\|")
