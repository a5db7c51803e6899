"""Derived from `options.py`: in each use, every option either has an effect or is refused."""

import dataclasses
import re
from pathlib import Path

import pytest

import hmmgene.annotators
from hmmgene.errors import UsageError
from hmmgene.options import CpgOptions, GeneOptions, SegmentOptions
from hmmgene.running.settings import option_types, options_for, parse_options
from hmmgene.running.tasks import TASKS, TRAINING_MODES, training_options

MODES = option_types(GeneOptions)["mode"].__args__
USES = [
    *((GeneOptions, mode) for mode in MODES),
    (CpgOptions, "cpg"),
    (SegmentOptions, "segment"),
    *((TASKS[task].options, f"train {mode}") for mode, task in TRAINING_MODES.items()),
]
CASES = [
    pytest.param(kind, use, field, id=f"{use}-{field.name}")
    for kind, use in USES
    for field in dataclasses.fields(kind)
    if field.name != "mode"
]
OTHER_VALUES = {
    "code": 4,
    "features": "cds",
    "start_codons": "ATG",
    "threshold": 0.9,
    "definition": "ucsc",
    "decoding": "viterbi",
}


def other_value(kind, field):
    """A valid value that is not the default."""
    by_type = {bool: not field.default, int: 7}
    return OTHER_VALUES.get(field.name, by_type.get(option_types(kind)[field.name], "name"))


def parsed(kind, use, values):
    if use.startswith("train "):
        return training_options(use.removeprefix("train "), values)
    return parse_options(kind, values | ({"mode": use} if kind is GeneOptions else {}))


@pytest.mark.parametrize(("kind", "use", "field"), CASES)
def test_an_option_is_taken_only_where_it_applies(kind, use, field):
    values = {field.name: other_value(kind, field)}
    if use in field.metadata["uses"]:
        assert getattr(parsed(kind, use, values), field.name) != field.default
    else:
        with pytest.raises(UsageError, match=f"{field.name} does not apply"):
            parsed(kind, use, values)


# These act where the sequence is read or the files are written, whatever the annotator.
SERVED_ELSEWHERE = {"circular", "locus_tag", "organism"}
PACKAGES = {"metagenome": "prokaryote"}


@pytest.mark.parametrize(("kind", "use", "field"), CASES)
def test_the_annotator_reads_every_option_that_it_takes(kind, use, field):
    """A cheap guard against an option that is accepted and then ignored."""
    mode = use.removeprefix("train ")
    folder = Path(hmmgene.annotators.__file__).parent
    folder = folder if mode == "auto" else folder / PACKAGES.get(mode, mode)
    source = "".join(path.read_text() for path in folder.rglob("*.py"))
    is_read = re.search(rf"options\.{field.name}\b", source) or field.name in SERVED_ELSEWHERE
    has_one_choice = (mode, field.name) == ("eukaryote", "features")
    assert is_read or has_one_choice or use not in field.metadata["uses"]


@pytest.mark.parametrize("command", ["genes", "cpg", "segment", "train"])
def test_a_command_has_the_flags_that_apply(command, hmmgene):
    flags = set(re.findall(r"--([a-z-]+)", hmmgene(command, "--help").out))
    for kind, use in USES:
        own = "train" if use.startswith("train") else "genes" if kind is GeneOptions else use
        names = {field.name.replace("_", "-") for field in options_for(kind, use)}
        assert own != command or names <= flags


def test_a_repeated_flag_is_refused_unless_it_adds_up(hmmgene, tmp_path):
    done = hmmgene("genes", "x.fa", "-o", tmp_path, "--mask", "a.bed", "--mask", "b.bed")
    assert (done.status, "--mask can be given only once" in done.err) == (2, True)
    options = parse_options(GeneOptions, {"mode": "eukaryote", "hints": "a.bam; b c.bed"})
    assert options.hints == (Path("a.bam"), Path("b c.bed"))


def test_the_flag_that_negates_is_also_an_option():
    assert not parse_options(GeneOptions, {"no_stop_symbol": "yes"}).stop_symbol
    assert parse_options(GeneOptions, {"no-stop-symbol": False}).stop_symbol
