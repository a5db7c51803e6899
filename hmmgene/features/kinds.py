"""The kinds of feature together, and ways to pick from a mixture of them."""

from collections.abc import Iterable
from typing import TypeVar, cast

from hmmgene.features.noncoding import Region, RnaGene
from hmmgene.features.parts import Part
from hmmgene.features.spliced import SplicedGene, Transcript
from hmmgene.features.unspliced import BrokenGene, Gene

AnyGene = Gene | BrokenGene | SplicedGene | RnaGene
Feature = AnyGene | Region
AnyTranscript = Gene | Transcript | RnaGene
Kind = TypeVar("Kind")


def of_kind(kind: type[Kind], features: Iterable[object]) -> list[Kind]:
    """The features, or transcripts, of one class."""
    return [feature for feature in features if isinstance(feature, kind)]


def called_genes(features: Iterable[Feature]) -> list[AnyGene]:
    """Genes of every kind, without regions and without candidates below the threshold."""
    return cast(list[AnyGene], [feature for feature in features if feature.transcripts])


def coding_genes(features: Iterable[Feature]) -> list[Gene | Transcript]:
    """Each called Gene, pieces of broken genes too, and each spliced gene's likeliest isoform."""
    return [each for feature in features for each in feature.coding_transcripts if each.number == 1]


def whole_exons(transcript: AnyTranscript) -> list[Part]:
    """The parts, with those that touch joined. An exon has the probability of its CDS."""
    exons: list[Part] = []
    for _, start, end, _, probability in transcript.parts:
        if exons and exons[-1].end == start:
            before = exons.pop()
            start = before.start
            probability = before.probability if probability is None else probability
        exons.append(Part("exon", start, end, None, probability))
    return exons
