"""The gene finder, stage by stage. It knows nothing of files, options or kinds of evidence."""

import functools
from dataclasses import replace

import numpy as np

from hmmgene.annotators.eukaryote.columns import stack, take
from hmmgene.annotators.eukaryote.decoding.calls import Call, call_genes
from hmmgene.annotators.eukaryote.decoding.intron_content import IntronContent
from hmmgene.annotators.eukaryote.decoding.lattice import Exons
from hmmgene.annotators.eukaryote.decoding.posteriors import (
    Candidates,
    Decoder,
    Introns,
    Posteriors,
)
from hmmgene.annotators.eukaryote.first_pass.sites import FavouredSites
from hmmgene.annotators.eukaryote.model import Model
from hmmgene.annotators.eukaryote.network.inputs import NetworkInputs, network_inputs
from hmmgene.annotators.eukaryote.network.network import forward, standard_codons
from hmmgene.annotators.eukaryote.screen.screen import Screen
from hmmgene.annotators.eukaryote.sequence.chunks import Chunk, chunks
from hmmgene.annotators.eukaryote.sequence.layout import Layout, lay_out
from hmmgene.annotators.eukaryote.sequence.pieces import gap_free_pieces
from hmmgene.annotators.eukaryote.sequence.repeats import RepeatFinder
from hmmgene.compute.threads import ordered_map
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.pieces import Mask

# Bounds the memory. Python's own share of the work leaves nothing for more threads to gain.
MOST_CHUNKS_AT_ONCE = 8
# A mammal's chromosome has millions of candidates, so each chunk drops its hopeless ones.
_LEAST_POSTERIOR = 1e-5


class Finder:
    def __init__(self, model: Model, mask: Mask | None = None, closed_ends: bool = False) -> None:
        self.model, self._mask = model, mask
        self._screen = Screen(model.tables, model.genetic_code, model.screen)
        self._find_repeats = RepeatFinder(model.repeats)
        length_weights = model.screen.lengths + model.network.lengths
        self._decoder = Decoder(model.tables, model.genetic_code, length_weights, closed_ends)

    @functools.cached_property
    def closed(self) -> "Finder":
        """The same finder, but one that calls no gene that runs off its contig."""
        return Finder(self.model, self._mask, closed_ends=True)

    def candidates(
        self, contigs: Contigs, threads: int = 1, favoured: FavouredSites | None = None
    ) -> Candidates | None:
        """Stages 1 to 3: scored exons. None if no contig has a piece that could hold one."""
        if self.model.soft_masked is False:
            contigs = replace(contigs, lower_case=None)
        pieces = gap_free_pieces(contigs, self._mask)
        if favoured is not None:
            favoured = take(favoured, np.argsort(favoured.position, kind="stable"))
        scan = functools.partial(self._scan, contigs, favoured)
        parts = list(ordered_map(scan, chunks(pieces), min(threads, MOST_CHUNKS_AT_ONCE)))
        if not parts:
            return None
        exons, content = zip(*parts, strict=True)
        return Candidates(stack(exons), pieces, stack(content))

    def posteriors(
        self, candidates: Candidates, introns: Introns | None = None, threads: int = 1
    ) -> Posteriors:
        """Stage 4, without the calls."""
        return self._decoder.posteriors(candidates, introns, threads)

    def decode(
        self, candidates: Candidates, introns: Introns | None = None, threads: int = 1
    ) -> tuple[list[Call], Posteriors]:
        """Stage 4. The calls include doubtful ones."""
        posteriors = self.posteriors(candidates, introns, threads)
        return call_genes(candidates.exons, posteriors, threads), posteriors

    def screened(
        self, layout: Layout, favoured: FavouredSites | None = None
    ) -> tuple[Exons, NetworkInputs]:
        """Stages 1 and 2, in the layout's coordinates: exons, and what the network sees of them."""
        screened, repeats = self._screen(layout, favoured), self._find_repeats(layout)
        shares = repeats.shares(screened.exons.start, screened.exons.end)
        inputs = network_inputs(layout, screened, repeats, self.model.tables)
        return screened.exons._replace(repeat_share=shares), inputs

    def _scan(
        self, contigs: Contigs, favoured: FavouredSites | None, chunk: Chunk
    ) -> tuple[Exons, IntronContent]:
        layout = lay_out(contigs, chunk.pieces)
        if favoured is not None:
            near = np.searchsorted(favoured.position, [chunk.pieces.start[0], chunk.pieces.end[-1]])
            favoured = take(favoured, slice(*near)).in_layout(layout)
        exons, inputs = self.screened(layout, favoured)
        scores = forward(self.model.network, inputs, standard_codons(self.model.genetic_code))

        exons = exons._replace(score=exons.score + scores.exon_scores)
        if favoured is None and self.model.tables.is_sparse:
            content = IntronContent.from_scores(inputs.bins, scores.bin_scores)
            in_chunk = self.posteriors(Candidates(exons, layout.forward_pieces, content))
            exons = take(exons, in_chunk.exons > _LEAST_POSTERIOR)

        shift = layout.shift_to_source(exons.start)
        start, end = exons.start + shift, exons.end + shift
        exons = exons._replace(start=start, end=end)
        bins = chunk.clipped_to_cores(inputs.bins + layout.shift_to_source(inputs.bins[:, :1]))
        content = IntronContent.from_scores(bins, scores.bin_scores)
        return take(exons, chunk.owns(start, end)), take(content, bins[:, 0] < bins[:, 1])
