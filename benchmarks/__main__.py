"""Run hmmgene and its peers side by side, and print accuracy, time ratios and peak memory."""

import argparse
import importlib
import pkgutil
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import CommandError, Settings
from hmmgene import __version__
from hmmgene.compute.threads import available_threads

PARTS = ("accuracy", "speed")


def parse_arguments() -> argparse.Namespace:
    modules = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    areas = [name for name in modules if name != "harness" and not name.startswith("_")]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("areas", nargs="*", metavar="AREA", help=f"from {', '.join(areas)}; default: all")
    add("--data", type=Path, required=True, help="the folder that holds data/ and tools/score.py")
    add("--only", choices=PARTS, help="run one part of each area")
    add("--repeats", type=int, default=Settings.repeats, help="runs of each timed command")
    add("--full", action="store_true", help="add the largest inputs and the slowest peers")
    add("--work", type=Path, help="keep intermediate files in this folder")
    arguments = parser.parse_args()
    if unknown := set(arguments.areas) - set(areas):
        parser.error(f"no area {', '.join(sorted(unknown))}; choose from {', '.join(areas)}")
    if not (arguments.data / "data").is_dir():
        parser.error(f"{arguments.data} has no data/ folder")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    arguments.areas = arguments.areas or areas
    return arguments


def run_area(area: str, arguments: argparse.Namespace) -> bool:
    """Whether every command succeeded."""
    module = importlib.import_module(f"benchmarks.{area}")
    parts = [p for p in PARTS if arguments.only in (None, p) and hasattr(module, p)]
    if parts:
        print(f"## {area}\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="hmmgene-benchmark-") as scratch:
        work = Path(arguments.work or scratch).resolve() / area
        work.mkdir(parents=True, exist_ok=True)
        settings = Settings(arguments.data.resolve(), work, arguments.repeats, arguments.full)
        try:
            for part in parts:
                getattr(module, part)(settings)
        except CommandError as error:
            print(f"{area}: {error}", file=sys.stderr)
            return False
    return True


def main() -> int:
    arguments = parse_arguments()
    machine = f"{platform.system()} {platform.machine()}, {available_threads()} cores"
    print(f"hmmgene {__version__}, Python {platform.python_version()}, {machine}\n")
    outcomes = [run_area(area, arguments) for area in arguments.areas]
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
