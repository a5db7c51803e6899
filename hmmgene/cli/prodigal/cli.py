"""The flags of Prodigal 2.6.3."""

import functools
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from hmmgene._version import __version__
from hmmgene.cli.main import Parser, run_command, tune_process

# Callers take the second word of the second line as the level of compatibility.
VERSION_TEXT = f"\nProdigal V2.6.3: compatible interface of hmmgene {__version__}\n\n"

_FORMATS = ("gbk", "gff", "sco")
# Prodigal also takes these spellings of -f and -p.
_NUMBERED_FORMATS = {"0": "gbk", "2": "sco", "3": "gff"}
_PROCEDURES = {"s": "single", "0": "single", "m": "meta", "1": "meta"}


def main(argv: Sequence[str] | None = None) -> int:
    """Run and return the exit status. Without `argv`, this process is the command."""
    if argv is None:
        tune_process()
    parser = _parser()
    given = sys.argv[1:] if argv is None else argv
    # Prodigal's flags may be in either case.
    words = [word.lower() if re.fullmatch("-[A-Z]", word) else word for word in given]
    try:
        arguments = parser.parse_args(words)
        if arguments.version:
            parser.exit(0, VERSION_TEXT)
        waits_for_typing = str(arguments.input) == "-" and sys.stdin.isatty()
        if arguments.help or waits_for_typing:
            parser.exit(0, parser.format_help())
    except SystemExit as finished:
        return int(finished.code or 0)
    from hmmgene.cli.prodigal.calling import call_genes

    return run_command(lambda: call_genes(arguments), arguments.quiet)


def _parser() -> Parser:
    parser = Parser(
        prog="hmmgene-prodigal",
        description="Find prokaryote genes with hmmgene, using Prodigal's flags and formats.",
        add_help=False,
        allow_abbrev=False,
    )

    add = parser.add_argument
    path = functools.partial(add, type=Path, metavar="FILE")
    switch = functools.partial(add, action="store_true")
    path("-i", dest="input", default="-", help="FASTA, GenBank or EMBL; default: standard input")
    path("-o", dest="coordinates", help="where the genes lie; default: standard output")
    add("-f", dest="format", type=_format, choices=_FORMATS, default="gbk", help="default: gbk")
    path("-a", dest="proteins", help="proteins as FASTA")
    path("-d", dest="nucleotides", help="the genes' bases as FASTA")
    path("-s", dest="candidates", help="a table of candidate genes and starts")
    add(
        "-p",
        dest="procedure",
        type=_procedure,
        choices=("single", "meta"),
        default="single",
        help="one genome (the default), or a mixture",
    )
    add("-g", dest="code", metavar="N", help="genetic code or auto; default: 11, or auto for meta")
    path("-t", dest="training", help="a model to use, or to train and store if the file is absent")
    switch("-c", dest="closed_ends", help="allow no partial genes at contig ends")
    switch("-m", dest="masks_runs", help="allow no gene across a run of 50 or more N")
    switch("-n", help="always on: start motifs are learned from the genome")
    switch("-q", dest="quiet", help="show only warnings and errors")
    add("-j", dest="threads", metavar="N", default=1, help="threads to use; default: 1")
    switch("--no-stop-symbol", help="end no protein with *")
    switch("-v", "--version", help="show the version")
    switch("-h", "--help", help="show this text")
    return parser


def _format(text: str) -> str:
    return _NUMBERED_FORMATS.get(text, text.lower())


def _procedure(text: str) -> str:
    """Prodigal reads only the first character, so scripts also say `metagenome`."""
    return _PROCEDURES.get(text[:1].lower(), text)
