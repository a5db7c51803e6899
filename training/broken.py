"""Make the stored model of broken genes, in about three minutes.

    python -m training.broken REFSEQ OTHER... -o hmmgene/models/breaks/breaks.npz

Each folder has a manifest.tsv. The networks learn from the genomes of REFSEQ, whose references
give the causes of pseudogenes. The conserved words come from the calls on all genomes. The
networks read the finder's probabilities, so fit this model again after the finder's.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from hmmgene.annotators.prokaryote.broken.model import BreakModel
from hmmgene.annotators.prokaryote.broken.weighing import LEAST_SCREENED
from hmmgene.annotators.prokaryote.broken.words import Words
from hmmgene.features import Gene, of_kind
from training.broken_examples import Examples, damaged, examples, finder_for, pseudogenes
from training.broken_families import context_scores
from training.broken_networks import fit_causes, fit_screen
from training.broken_words import WordIndex
from training.prokaryote_genomes import Genome, read_genomes

_FOLDS = 3
_DAMAGED_SHARES = (0.0, 0.05, 0.2, 0.2)  # of the genes, in each copy of a genome


def called_proteins(genomes: Iterable[Genome]) -> dict[str, list[str]]:
    """Each genus's whole proteins, which are model-labelled."""
    proteins = defaultdict(list)
    for genome in genomes:
        finder = finder_for(genome.contigs, genome.code)
        features = finder.annotate(genome.contigs, tracks=False, threads=1).features
        for gene in of_kind(Gene, features):
            if not (gene.partial_left or gene.partial_right):
                proteins[genome.genus].append(gene.protein.removesuffix("*"))
    return proteins


def genome_examples(genome: Genome, folder: Path, words: Words) -> Iterator[Examples]:
    """From the genome as it is, and from damaged copies."""
    known = pseudogenes(genome, folder / Path(genome.name).name / "reference.gff3.gz")
    for seed, share in enumerate(_DAMAGED_SHARES):
        contigs, truth = damaged(genome, known, share, np.random.default_rng(seed))
        yield from examples(genome, contigs, truth, finder_for(contigs, genome.code), words)


def fit(sets: Sequence[Examples], words: Words) -> BreakModel:
    screen = fit_screen(sets)
    decay, error = fit_causes(sets, screen, LEAST_SCREENED)
    return BreakModel(screen, decay, error, words, context_scores())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("refseq", type=Path)
    parser.add_argument("others", type=Path, nargs="*")
    parser.add_argument("-o", "--output", type=Path, required=True)
    parser.add_argument(
        "--held-out", type=Path, metavar="DIR", help="also write GENUS.npz, made without each genus"
    )
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    teachers = read_genomes([arguments.refseq])
    others = [genome for genome in read_genomes(arguments.others) if not genome.mobile]
    index = WordIndex.of(called_proteins(teachers + others))

    # The networks must see words as they are for a genus that the table has never met.
    genera = sorted({genome.genus for genome in teachers})
    folds = [genera[first::_FOLDS] for first in range(_FOLDS)]
    tables = [index.table(leave_out=fold) for fold in folds]
    sets: list[Examples] = []
    for genome in teachers:
        words = tables[genera.index(genome.genus) % _FOLDS]
        sets += genome_examples(genome, arguments.refseq, words)

    arguments.output.write_bytes(fit(sets, index.table()).to_bytes())
    for fold, words in zip(folds, tables, strict=True) if arguments.held_out else ():
        model = fit([each for each in sets if each.genus not in fold], words).to_bytes()
        for genus in fold:
            (arguments.held_out / f"{genus}.npz").write_bytes(model)


if __name__ == "__main__":
    main()
