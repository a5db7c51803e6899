"""The `hmmgene` command: arguments, messages and exit statuses."""

import argparse
import atexit
import gc
import importlib
import logging
import os
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from typing import NoReturn

from hmmgene._version import __version__
from hmmgene.cli.console import logging_to_stderr
from hmmgene.errors import HmmgeneError, UsageError, unknown
from hmmgene.io.pipes import keeping_pipes

# Each subcommand's module in `commands`, and its help. None hides it from the list.
COMMANDS: dict[str, tuple[str, str | None]] = {
    "genes": ("annotate", "find genes in any assembly"),
    "cpg": ("annotate", "find CpG islands"),
    "segment": ("annotate", "divide sequences or tracks among the states of any HMM"),
    "train": ("train", "fit a model and store it"),
    "evaluate": ("evaluate", "compare a prediction with a reference annotation"),
    "plot": ("plot", "draw a region's features and posterior tracks"),
    "init": ("init", "start a Snakemake project"),
    "job": ("job", None),
}

log = logging.getLogger("hmmgene")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"hmmgene: error: {message} (see `{self.prog} --help`)\n")


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. Without `argv`, this process is the command."""
    if argv is None:
        tune_process()
    try:
        arguments = parse_arguments(sys.argv[1:] if argv is None else list(argv))
    except SystemExit as finished:
        return int(finished.code or 0)
    return run_command(lambda: arguments.run(arguments), getattr(arguments, "quiet", False))


def parse_arguments(argv: list[str]) -> argparse.Namespace:
    parser = Parser(
        prog="hmmgene",
        description="Genes and CpG islands from hidden Markov models, with probabilities.",
        epilog="Exit status: 0 on success, 1 if any input is refused, 2 for wrong usage.",
    )
    parser.add_argument("--version", action="version", version=f"hmmgene {__version__}")
    listed = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (_, summary) in COMMANDS.items():
        if summary:
            listed.add_parser(name, help=summary)
    if not argv:
        parser.exit(2, parser.format_help())
    if argv[0] not in COMMANDS and not argv[0].startswith("-"):
        parser.error(unknown("command", argv[0], listed.choices))
    return _parse_command(*argv) if argv[0] in COMMANDS else parser.parse_args(argv[:1])


def _parse_command(name: str, *argv: str) -> argparse.Namespace:
    """Only the chosen command's module is imported."""
    module_name, summary = COMMANDS[name]
    module = importlib.import_module(f"hmmgene.cli.commands.{module_name}")
    description = summary and f"{summary[0].upper()}{summary[1:]}."
    parser = Parser(prog=f"hmmgene {name}", description=description, allow_abbrev=False)
    parser.set_defaults(command=name, run=module.run)
    module.add_arguments(parser)
    nested = any(action.nargs == argparse.PARSER for action in parser._actions)
    parse = parser.parse_known_args if nested else parser.parse_known_intermixed_args
    arguments, strangers = parse(argv)
    if strangers:
        flags = [flag for flag in parser._option_string_actions if flag.startswith("--")]
        parser.error(unknown("argument", strangers[0], flags))
    return arguments


def run_command(command: Callable[[], int | None], quiet: bool = False) -> int:
    """The one place that turns errors into messages and exit statuses."""
    with logging_to_stderr(quiet), keeping_pipes():
        try:
            status = command() or 0
            print(end="", flush=True)  # unlike sys.stdout.flush(), this allows a closed stream
            return status
        except HmmgeneError as error:
            log.error("%s", error)
            return 2 if isinstance(error, UsageError) else 1
        except BrokenPipeError:  # the reader, such as `head`, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 128 + signal.SIGPIPE
        except OSError as error:
            log.error("%s", f"{error.filename}: {error.strerror}" if error.filename else error)
            return 1
        except MemoryError:
            log.error("out of memory")
            return 1
        except KeyboardInterrupt as interrupt:
            log.error("interrupted")
            return 128 + (interrupt.args[0] if interrupt.args else signal.SIGINT)


def tune_process() -> None:
    """Settings for a process that runs one command. Call it before NumPy is imported."""
    # The kernels have threads of their own, and BLAS's would only cost start-up time.
    for name in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(name, "1")
    gc.set_threshold(500_000)  # imports and features make many objects and almost no cycles
    warnings.filterwarnings("ignore", module=r"Bio\.")  # about parts of a record that go unused
    atexit.register(gc.freeze)  # spares the interpreter a last walk over Numba's objects
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _interrupt)


def _interrupt(number: int, _frame: object) -> NoReturn:
    """Unwind as for Ctrl-C, so that unfinished files are removed."""
    raise KeyboardInterrupt(number)
