"""`hmmgene-prodigal` in Prodigal's place, and `hmmgene evaluate`."""

import gzip
import re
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
from hmmgene.evaluate.compare import evaluate
from hmmgene.evaluate.measures import Result

DROP_IN = "hmmgene-prodigal"
PRODIGAL_JOBS = [("ecoli", "single"), ("ctrachomatis", "single"), ("t4", "meta"), ("ppcp1", "meta")]
COPIES = (1, 8)  # eight copies of the eukaryote references have about 870,000 CDS rows


def accuracy(settings: Settings) -> None:
    """Two programs that measure the same thing must print the same figures."""
    data = settings.data / "data"
    jobs = [
        ("prokaryote", genome.parent, "reference.gff3.gz", ["genes"], "genes.gff3")
        for genome in sorted(data.glob("prokaryote/*/genome.fa.gz"))
    ]
    for folder in sorted(data.glob("eukaryote/*/test")):
        command = ["genes", "--mode", "eukaryote", "--model", folder.parent.name]
        jobs.append(("eukaryote", folder, "reference.gff3.gz", command, "genes.gff3"))
    jobs.append(("cpg", data / "cpg" / "hg19_chr20", "unmethylated.bed", ["cpg"], "cpg.bed"))
    gaps: dict[str, list[float]] = {}
    for task, folder, reference, command, suffix in jobs:
        outputs = ["-o", settings.work, "--outputs", Path(suffix).suffix[1:]]
        run([*HMMGENE, *command, folder / "genome.fa.gz", *outputs])
        prediction = settings.work / f"genome.{suffix}"
        theirs = score(settings, task, folder, prediction)
        ours = _as_the_scorer_names_them(evaluate(prediction, folder / reference))
        gaps.setdefault(task, []).extend(abs(ours[k] - theirs[k]) for k in ours.keys() & theirs)
    print_table(
        "hmmgene evaluate against score.py",
        ({"Task": k, "Figures": len(v), "Largest difference": max(v)} for k, v in gaps.items()),
    )


def _as_the_scorer_names_them(result: Result) -> dict[str, float]:
    figures = {
        f"{level.replace('region', 'island')}_{name}": value or 0.0
        for level, values in result["accuracy"].items()
        for name, value in values.items()
    }
    figures["short_recall"] = result["details"].get("short_recall") or 0.0
    figures |= {name: figures.get(f"gene_{name}", 0) for name in ("missed", "extra")}
    stated = result["calibration"].get("exon" if result["mode"] == "eukaryote" else "gene")
    if stated:
        figures |= {"calibration_error": stated["error"], "brier": stated["brier"]}
    return figures


def speed(settings: Settings) -> None:
    _time_drop_in(settings)
    _time_evaluation(settings)


def _time_drop_in(settings: Settings) -> None:
    programs = [DROP_IN, *filter(installed, ["prodigal", "pyrodigal"])]
    rows = []
    for name, procedure in PRODIGAL_JOBS:
        archive = settings.data / "data" / "prokaryote" / name / "genome.fa.gz"
        genome = unpacked(archive, settings.work / "genome.fa")
        flags = ["-i", genome, "-p", procedure, "-m", "-f", "gff", "-a", "a.faa", "-d", "d.fna"]
        run([DROP_IN, *flags], cwd=settings.work)
        commands: dict[str, Command] = {program: [program, *flags] for program in programs}
        rows += _timed(settings, f"{name}, -p {procedure}", commands)
    print_table("In Prodigal's place: GFF, proteins and genes, one thread", rows)


def _time_evaluation(settings: Settings) -> None:
    has_peer = installed("gt")
    rows = []
    for copies in COPIES if settings.full else COPIES[:1]:
        path = settings.work / "annotation.gff3"
        count = _write_annotation(settings.data / "data" / "eukaryote", path, copies)
        commands: dict[str, Command] = {
            "hmmgene": [*HMMGENE, "evaluate", path, "--reference", path]
        }
        if has_peer:
            ordered = settings.work / "sorted.gff3"
            run(["gt", "gff3", "-sort", "-tidy", path], stdout=ordered)
            commands["gt eval, on sorted files"] = ["gt", "eval", ordered, ordered]
        rows += _timed(settings, f"{count:,} CDS rows in each file", commands)
    print_table("Evaluation", rows)


def _write_annotation(folder: Path, path: Path, copies: int) -> int:
    """Every reference, again and again under new names. Returns the number of CDS rows."""
    count = 0
    with open(path, "w") as output:
        output.write("##gff-version 3\n")
        for number, archive in enumerate(sorted(folder.glob("*/*/reference.gff3.gz")) * copies):
            text = re.sub(r"(?m)^#.*\n", "", gzip.decompress(archive.read_bytes()).decode())
            output.write(re.sub(r"(?m)(^(?=.)|ID=|Parent=)", rf"\1n{number}_", text))
            count += text.count("\tCDS\t")
    return count


def _timed(settings: Settings, job: str, commands: dict[str, Command]) -> list[dict[str, object]]:
    """The first command is ours."""
    usages = race(commands, settings.repeats, cwd=settings.work)
    ours = next(iter(usages.values())).wall
    return [
        {"Input": job, "Program": name, "Seconds": wall, "Ratio": wall / ours, "Peak MB": round(mb)}
        for name, (wall, _, mb) in usages.items()
    ]
