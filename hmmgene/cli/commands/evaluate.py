"""Measure predicted genes or regions against a reference annotation."""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("prediction", metavar="PREDICTION", help="GFF3, GTF or BED, from hmmgene or another tool")
    add("--reference", required=True, metavar="FILE", help="GFF3, GTF or BED")
    add(
        "--mode",
        choices=("auto", "prokaryote", "eukaryote", "regions"),
        default="auto",
        help="compare stops and starts, spliced genes or regions; default: judge by the files",
    )
    add("--label", metavar="NAME", help="use only the predicted regions of this type or name")
    add("--reference-label", metavar="NAME", help="the same for the reference")
    add("--shared-contigs", action="store_true", help="leave out contigs that only one file has")
    add(
        "--list",
        action="store_true",
        help="list each gene as same, changed, split, fused, missing or new",
    )
    add("--json", action="store_true", help="print JSON instead of tables")


def run(arguments: argparse.Namespace) -> None:
    from hmmgene.evaluate.compare import evaluate
    from hmmgene.evaluate.text import as_list, as_text

    result = evaluate(
        arguments.prediction,
        arguments.reference,
        arguments.mode,
        label=arguments.label,
        reference_label=arguments.reference_label,
        shared_contigs=arguments.shared_contigs,
        list_genes=arguments.list,
    )
    if arguments.json:
        print(json.dumps(result, indent=2))
    else:
        print(as_list(result) if arguments.list else as_text(result))
