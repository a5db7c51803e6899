"""The families of tRNA and tmRNA, and the estimation of their grammars from parsed genes.

Columns are named by the standard numbering of tRNA. Variants share the counts of the columns
that have one name, and each family's counts are smoothed towards a prior.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from Bio import AlignIO
from Bio.Data.IUPACData import ambiguous_dna_values

from hmmgene.annotators.rna.trna.grammar import (
    D_ARM,
    PAIR_KINDS,
    PARTS,
    T_ARM,
    T_WORD_OFFSET,
    VARIABLE_LOOP,
    Grammar,
)
from hmmgene.annotators.rna.words import WORD
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.sequence.dna import UNKNOWN, Bases, G, encode

Variant = tuple[str, ...]  # the names of its columns; "x'" pairs with "x"
Parse = Sequence[tuple[Variant, Bases]]  # a gene, part by part
Seed = Sequence[Sequence[Bases]]  # genes, each cut into its parts
Counts = Mapping[tuple[str, str | None], Floats]  # by column and given column: (4, 4)

PRIOR_WEIGHT = 6.0  # genes' worth of counts
NEIGHBOUR_WEIGHT = 12.0  # for a base given its neighbour, against the base alone
PAIR_PRIOR = np.array([0.02, 0.15, 1.0])[PAIR_KINDS[:4, :4]]  # unpaired, G-U, Watson-Crick
CONSENSUS_SHARE = 0.9
FLOOR = 0.004  # the least probability of any base, since genes unlike ours will turn up


class Family(NamedTuple):
    parts: Sequence[Sequence[Variant]]  # (PARTS,)
    consensus: Mapping[str, str] = {}  # IUPAC codes that replace the prior of some columns
    required: Mapping[str, str] = {}  # bases without which a gene is not of this family


def numbers(first: int, last: int) -> list[str]:
    return [str(number) for number in range(first, last + 1)]


def named(prefix: str, count: int) -> list[str]:
    return [f"{prefix}{number}" for number in range(count)]


def stem(side: Sequence[str], loop: Sequence[str]) -> list[str]:
    return [*side, *loop, *(f"{name}'" for name in reversed(side))]


def acceptor(side: Sequence[str]) -> Variant:
    return (*stem(side, []), *numbers(73, 76))


def d_arm(before: int, after: int) -> Variant:
    """With so many bases between base 15 and the conserved GG, and between that and base 21."""
    loop = ["14", "15", *["16", "17", "17a", "17b"][:before], "18", "19"]
    loop += [*["20", "20a", "20b", "20c"][:after], "21"]
    return ("8", "9", *stem(numbers(10, 13), loop), "26")


def small_d_arm(loop: int) -> Variant:
    return ("8", "9", *stem(numbers(10, 13), ["14", *named("d", loop - 2), "21"]), "26")


def t_arm(loop: int = 7) -> Variant:
    return tuple(stem(numbers(49, 53), numbers(54, 60) if loop == 7 else named("t", loop)))


def long_variable_loops(lengths: range) -> Iterator[Variant]:
    """A hairpin between base 44 and the last two or three bases."""
    for length, tail in product(lengths, (1, 2, 3)):
        pairs = min((length - 1 - tail - 3) // 2, 6)
        loop = ["hairpin loop"] * (length - 1 - tail - 2 * pairs)
        yield ("e44", *stem(named("e", pairs), loop), *["e46", "e47", "e48"][-tail:])


def spelt(names: Iterable[str], letters: str) -> dict[str, str]:
    return dict(zip(names, letters, strict=True))


ACCEPTORS = [acceptor(numbers(1, 7))]
ANTICODON_ARMS = [tuple(stem(numbers(27, 31), numbers(32, 38)))]
D_ARMS = [d_arm(*lengths) for lengths in product((1, 2, 3), repeat=2)]
ODD_D_ARMS = [d_arm(0, 1), d_arm(4, 1), d_arm(4, 2), d_arm(2, 4), d_arm(4, 3), small_d_arm(5)]
SHORT_LOOPS = [("44", "45", "48"), ("44", "45", "46", "48"), tuple(numbers(44, 48))]
SHORT_LOOPS += [(*numbers(44, 47), *named("v", extra), "48") for extra in (1, 2, 3)]
VARIABLE_LOOPS = [*SHORT_LOOPS, *long_variable_loops(range(9, 25))]
USUAL = Family([ACCEPTORS, D_ARMS + ODD_D_ARMS, ANTICODON_ARMS, VARIABLE_LOOPS, [t_arm()]])

# Bacteria have six pairs in the D-stem and eight in the acceptor. Archaea have seven and nine;
# the ninth takes the place of the T-stem's outer pair, and is left unpaired here.
SELENOCYSTEINE = Family(
    [
        [acceptor(named("sec acceptor", pairs)) for pairs in (8, 7)],
        [
            (*named("sec linker", linker), *stem(named("sec d", pairs), named("sec loop", 4)), "26")
            for linker, pairs in ((2, 6), (1, 6), (3, 6), (3, 7))
        ],
        ANTICODON_ARMS,
        list(long_variable_loops(range(14, 28))),
        [t_arm()],
    ],
    consensus=spelt(named("sec loop", 4), "YGGT") | spelt(numbers(32, 38), "YTTCARA"),
    required=spelt(numbers(34, 36), "TCA"),
)
# The D-loop is small, the anticodon stem has a sixth pair, and the variable loop has three bases.
PYRROLYSINE = Family(
    [
        ACCEPTORS,
        [
            (*named("pyl linker", linker), *stem(named("pyl d", 4), named("pyl loop", loop)), *rest)
            for linker, loop, rest in product(
                (0, 1, 2), (3, 4, 5), (named("pyl join", 2), named("pyl join", 3))
            )
        ],
        ANTICODON_ARMS,
        [(*named("pyl bulge", bases), *named("pyl v", 3)) for bases in (1, 2, 3)],
        [t_arm()],
    ],
    consensus=spelt(numbers(32, 38), "CTCTARA")
    | spelt(named("pyl v", 3), "YAG")
    | spelt(numbers(54, 60), "TNNRAYN"),
    required=spelt(numbers(34, 36), "CTA"),
)
TRNA_FAMILIES = [USUAL, USUAL, SELENOCYSTEINE, PYRROLYSINE, USUAL]  # as `cloverleaf` numbers them
MITOCHONDRIAL = Family(
    [
        ACCEPTORS,
        [*D_ARMS, *(small_d_arm(loop) for loop in range(3, 13))],
        ANTICODON_ARMS,
        SHORT_LOOPS[:4],
        [t_arm(loop) for loop in range(3, 10)],
    ]
)

_BOX, _LEAD = named("box", 13), named("lead", 6)
_TMRNA_PARTS = [
    ACCEPTORS,
    [(*named("d", 3), *["d3"] * extra, *_BOX) for extra in range(8)],
    [],
    [tuple(_LEAD)],
    [t_arm()],
]
# The published consensus of the tRNA-like domain, from which training starts.
_TMRNA = spelt(_BOX, "GGWTTCGACRNNN") | spelt(_LEAD, "NNGGAC") | spelt(numbers(1, 4), "GGGG")
_TMRNA |= spelt(["3'", "73"], "TA")
TMRNA_FAMILIES = [
    Family(_TMRNA_PARTS, _TMRNA),
    Family(_TMRNA_PARTS, _TMRNA | spelt(numbers(54, 60), "GGCRGTA") | spelt(_BOX[:4], "AGGA")),
]


def given_columns(variant: Variant) -> list[int | None]:
    """For each column, the offset of the one that it is scored against."""
    given: list[int | None] = []
    for offset, name in enumerate(variant):
        if name.endswith("'"):
            given.append(variant.index(name[:-1]))
        else:
            given.append(offset - 1 if offset else None)
    return given


def count_bases(parses: Iterable[Parse]) -> Counts:
    by_variant = defaultdict(list)
    for parse in parses:
        for variant, bases in parse:
            by_variant[variant].append(bases)
    counts: Counts = defaultdict(lambda: np.zeros((4, 4)))
    for variant, rows in by_variant.items():
        table = np.array(rows)
        for offset, (name, given) in enumerate(zip(variant, given_columns(variant), strict=True)):
            known = table[(table[:, offset] < UNKNOWN) & (table[:, given or 0] < UNKNOWN)]
            counts[name, None][0] += np.bincount(known[:, offset], minlength=4)
            if given is not None:
                np.add.at(counts[name, variant[given]], (known[:, given], known[:, offset]), 1)
    return counts


def smoothed(counts: Floats, prior: Floats, weight: float) -> Floats:
    total = counts + weight * prior / prior.sum(axis=-1, keepdims=True)
    return total / total.sum(axis=-1, keepdims=True)


def from_code(code: str, share: float) -> Floats:
    allowed = np.array([base in ambiguous_dna_values[code] for base in "ACGT"])
    return share * allowed / allowed.sum() + (1 - share) / 4


def column_table(name: str, given: str | None, family: Family, own: Counts, all_: Counts) -> Floats:
    """P(base | given base), as (4, 4)."""
    if name in family.required:
        return np.tile(from_code(family.required[name], 1.0), (4, 1))
    prior = smoothed(all_[name, None][0], np.ones(4), PRIOR_WEIGHT)
    if name in family.consensus:
        prior = from_code(family.consensus[name], CONSENSUS_SHARE)
    alone = smoothed(own[name, None][0], prior, PRIOR_WEIGHT)
    if name.endswith("'"):
        pairs = PAIR_PRIOR * alone if name in family.consensus else PAIR_PRIOR
        if name not in family.consensus:
            pairs = smoothed(all_[name, given], pairs, PRIOR_WEIGHT)
        table = smoothed(own[name, given], pairs, PRIOR_WEIGHT)
    elif given is None:
        table = np.tile(alone, (4, 1))
    else:
        has_prior = name not in family.consensus and name in ("74", "75", "76")
        context = smoothed(all_[name, given], alone, NEIGHBOUR_WEIGHT) if has_prior else alone
        table = smoothed(own[name, given], context, NEIGHBOUR_WEIGHT)
    return table * (1 - 4 * FLOOR) + FLOOR


def estimate(
    families: Sequence[Family], examples: Sequence[Sequence[Parse]], prior: Sequence[Parse]
) -> Grammar:
    """`examples` are given for each family. The genes of `prior` smooth them all."""
    shared = count_bases(prior)
    shared_uses = Counter(variant for parse in prior for variant, _ in parse)
    first_variant = np.zeros((len(families), PARTS + 1), np.int64)
    priors: list[float] = []
    tables: list[Floats] = []
    lengths, partners, table_numbers = [0], [], []
    for index, (family, parses) in enumerate(zip(families, examples, strict=True)):
        own = count_bases(parses)
        uses = Counter(variant for parse in parses for variant, _ in parse)
        known: dict[tuple[str, str | None], int] = {}
        first_variant[index] = len(priors) + np.cumsum([0, *map(len, family.parts)])
        for part in filter(None, family.parts):
            expected = np.array([shared_uses[variant] + 1.0 for variant in part])
            seen = np.array([uses[variant] for variant in part])
            priors += np.log2(smoothed(seen, expected, 3 * PRIOR_WEIGHT)).tolist()
            for variant in part:
                lengths.append(len(variant))
                for name, given in zip(variant, given_columns(variant), strict=True):
                    key = name, None if given is None else variant[given]
                    if key not in known:
                        known[key] = len(tables)
                        tables.append(column_table(*key, family, own, shared))
                    partners.append(given or 0)
                    table_numbers.append(known[key])
    # An unknown base scores nothing, and neither does one whose partner is unknown.
    scores = np.zeros((len(tables), UNKNOWN + 1, UNKNOWN + 1), np.float32)
    scores[:, :4, :4] = np.log2(4 * np.maximum(tables, 2.0**-40))
    prior_scores = np.array(priors, np.float32)
    return Grammar(
        first_variant,
        prior_scores,
        np.cumsum(lengths),
        np.array(partners),
        np.array(table_numbers),
        scores,
    )


def all_variants(families: Sequence[Family]) -> list[Variant]:
    """In the order in which `estimate` numbers them."""
    return [variant for family in families for part in family.parts for variant in part]


def t_loop_words(grammar: Grammar, least: float) -> Indices:
    """The words of bases 52 to 61 that score `least` bits or more in some family."""
    found = []
    for variant in grammar.first_variant[:, T_ARM]:
        first = grammar.first_column[variant] + T_WORD_OFFSET
        total = np.zeros((4,) * WORD, np.float32)
        # Base 52 is left free, as its score depends on a base outside the word.
        for axis in range(1, WORD):
            shape = np.ones(WORD, np.int64)
            shape[[grammar.partner[first + axis] - T_WORD_OFFSET, axis]] = 4
            total += grammar.scores[grammar.table[first + axis], :4, :4].reshape(shape)
        found.append(np.flatnonzero(total >= least))
    return np.unique(np.concatenate(found))


def read_seed_alignment(path: Path) -> list[list[Bases]]:
    """The parts of each tRNA in Rfam's seed whose stems have no gaps or bulges."""
    alignment = AlignIO.read(path, "stockholm")
    structure = alignment.column_annotations["secondary_structure"]
    paired = [column for column, mark in enumerate(structure) if mark in "<>"]
    # The eight sides of the four stems: acceptor, D, D, anticodon, anticodon, T, T, acceptor.
    sides = np.split(paired, np.cumsum([7, 4, 4, 5, 5, 5, 5]))
    genes = []
    for record in alignment:
        letters = str(record.seq)
        present = np.array([letter not in "-." for letter in letters])
        bases, offsets = encode(letters)[present], np.cumsum(present) - 1
        if all(present[side].all() and np.ptp(offsets[side]) < len(side) for side in sides):
            first, last = (
                offsets[[side[0] for side in sides]],
                offsets[[side[-1] for side in sides]],
            )
            # The seed has no CCA.
            tail = np.append(bases[last[6] + 1 : last[7] + 2], [UNKNOWN] * 4)[:11].astype(np.uint8)
            cuts = [last[0] + 1, first[3], last[4] + 1, first[5], last[6] + 1]
            head, *arms, _ = np.split(bases, cuts)
            genes.append([np.append(head, tail), *arms])
    return genes


def parse_all(genes: Iterable[Sequence[Bases]], family: Family) -> list[Parse]:
    """Of the genes whose parts all have a length that the family allows."""
    return list(filter(None, (best_parse(parts, family) for parts in genes)))


def best_parse(parts: Sequence[Bases], family: Family) -> Parse | None:
    """The variants that fit these parts: by length, then by stems and the D-loop's GG."""

    def fit(variant: Variant, bases: Bases) -> int:
        given = zip(variant, given_columns(variant), bases, strict=True)
        pairs = sum(int(PAIR_KINDS[bases[i], base]) - 1 for name, i, base in given if "'" in name)
        return pairs + sum(
            2 * (bases[variant.index(g)] == G) - 1 for g in ("18", "19") if g in variant
        )

    parse = []
    for part, (bases, variants) in enumerate(zip(parts, family.parts, strict=True)):
        fitting = [variant for variant in variants if len(variant) == len(bases)]
        if not fitting:
            return None
        has_choice = part in (D_ARM, VARIABLE_LOOP)
        parse.append(
            (max(fitting, key=lambda v: fit(v, bases)) if has_choice else fitting[0], bases)
        )
    return parse
