"""What `find_genes` returns."""

import functools
from itertools import groupby
from operator import attrgetter
from typing import Any

from hmmgene.api.results import Results
from hmmgene.features import (
    Annotator,
    BrokenGene,
    ContigKind,
    Feature,
    Gene,
    Region,
    RnaGene,
    SplicedGene,
    Transcript,
    coding_genes,
    of_kind,
)
from hmmgene.io.sequences.samples import Sequences
from hmmgene.io.writers import contig_table
from hmmgene.options import GeneOptions
from hmmgene.running.locus_tags import final_tags, give_tags, tag_prefix
from hmmgene.running.results import sample_facts
from hmmgene.running.summary import Summary


class GeneResults(Results[Gene | Transcript]):
    """A sequence of the protein-coding genes. Every other kind of feature has its own member.

    Its items are `Gene`s, the pieces of broken genes among them, and each spliced gene's likeliest
    `Transcript`. `features` has everything, with whole genes in place of pieces and transcripts.
    """

    def __init__(
        self, sequences: Sequences, options: GeneOptions, annotator: Annotator, **settings: Any
    ) -> None:
        super().__init__(sequences, options, annotator, **settings)
        self._tag_option = options.locus_tag
        self._give_tags()
        self._items = []
        for _, features in groupby(self.features, attrgetter("contig")):
            self._items += _listed_genes(list(features))

    @functools.cached_property
    def features_by_contig(self) -> dict[str, list[Feature]]:
        return self._grouped(self.features)

    @property
    def rna_genes(self) -> list[RnaGene]:
        return of_kind(RnaGene, self.features)

    @property
    def crispr_arrays(self) -> list[Region]:
        return of_kind(Region, self.features)

    @property
    def broken_genes(self) -> list[BrokenGene]:
        """Those with a programmed frameshift too."""
        return of_kind(BrokenGene, self.features)

    @property
    def spliced_genes(self) -> list[SplicedGene]:
        return of_kind(SplicedGene, self.features)

    @property
    def isoforms(self) -> list[Transcript]:
        """Every transcript of the spliced genes, each gene's likeliest first."""
        return [transcript for gene in self.spliced_genes for transcript in gene.transcripts]

    @functools.cached_property
    def contig_kinds(self) -> dict[str, ContigKind]:
        """What each contig was taken to be, and its genetic code."""
        sample, found = sample_facts(self._describe()), {}
        for each in self._annotations:
            kinds = contig_table.contig_kinds(each, sample)
            codes = contig_table.genetic_codes(each, sample)
            for name, kind, code in zip(each.contigs.names, kinds, codes, strict=True):
                found[name] = kind._replace(genetic_code=code)
        return found

    def _give_tags(self) -> None:
        batches = [annotation.contigs for annotation in self._annotations]
        self._tag_prefix = tag_prefix(self._tag_option, self.sample, batches)
        give_tags(self.features, final_tags(self._tag_prefix), self._tag_option is not None)

    def _rename_sample(self, sample: str) -> None:
        """The locus tags follow the name, as in the command."""
        super()._rename_sample(sample)
        self._give_tags()
        vars(self).pop("summary", None)

    def _describe(self) -> Summary:
        return super()._describe() | {"locus_tag_prefix": self._tag_prefix}


def _listed_genes(features: list[Feature]) -> list[Gene | Transcript]:
    """Of one contig, with the candidates below the threshold."""
    candidates = [gene for gene in of_kind(Gene, features) if not gene.called]
    return sorted([*coding_genes(features), *candidates], key=attrgetter("start", "end"))
