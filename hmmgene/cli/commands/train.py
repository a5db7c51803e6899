"""`hmmgene train`: fit a model and store it."""

import argparse
import json
import logging
from pathlib import Path

from hmmgene.cli.commands.flags import Once, add_inputs, add_option
from hmmgene.errors import UsageError
from hmmgene.running.settings import options_for, parse_threads
from hmmgene.running.tasks import TASKS, TRAINING_MODES, training_options

_USES = [f"train {mode}" for mode in TRAINING_MODES]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser, "FILE", "the model file to write")
    parser.add_argument(
        "--mode",
        default="prokaryote",
        metavar="|".join(TRAINING_MODES),
        help="the kind of model (default: prokaryote)",
    )
    parser.add_argument(
        "--annotation",
        action=Once,
        type=Path,
        metavar="GFF3|GTF|BED",
        help="known genes or regions; default: learn from the sequence alone",
    )
    parser.add_argument("--model", action=Once, metavar="NAME|FILE", help="a model to start from")
    added = {"model"}
    for task in TASKS.values():
        group = parser.add_argument_group(f"models for `hmmgene {task.name}`")
        for field in options_for(task.options, *_USES):
            if field.name not in added:
                added.add(field.name)
                add_option(group, task.options, field)


def run(arguments: argparse.Namespace) -> None:
    names = {field.name for task in TASKS.values() for field in options_for(task.options, *_USES)}
    given = {name: getattr(arguments, name) for name in sorted(names)}
    options = training_options(arguments.mode, {k: v for k, v in given.items() if v is not None})
    threads = parse_threads(arguments.threads)
    if str(arguments.output) == "-":
        raise UsageError("the model needs a file name, since the report goes to standard output")

    from hmmgene.running.run import train_model

    report = train_model(arguments.inputs, arguments.output, arguments.annotation, options, threads)
    print(json.dumps(report, indent=2))
    logging.getLogger("hmmgene").info("wrote %s", arguments.output)
