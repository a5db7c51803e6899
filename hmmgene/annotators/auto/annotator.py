"""Choose a sample's mode, and hand each contig to the gene finder for its kind."""

import logging
import threading
from dataclasses import replace
from typing import Any, Literal, Protocol

import numpy as np

from hmmgene.annotators.auto import routing
from hmmgene.annotators.auto.judging import Judgement
from hmmgene.annotators.auto.merging import merged
from hmmgene.annotators.auto.routing import Route
from hmmgene.annotators.auto.survey import Composition, Selection, is_eukaryote, survey
from hmmgene.annotators.organelle.markers import stored_markers
from hmmgene.annotators.organelle.recognition import PLASTID_CODE
from hmmgene.compute.arrays import Flags
from hmmgene.errors import UsageError
from hmmgene.features import Annotation, Annotator
from hmmgene.io.annotations.masks import read_mask
from hmmgene.io.model_file import open_model, stored_model_kinds
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import GeneOptions, does_not_apply, idle_options
from hmmgene.sequence.dna import Contigs

Mode = Literal["prokaryote", "metagenome", "eukaryote"]

_SHARED_MODEL = "general"  # the stored model of either finder that is for no one species
_STANDARD_CODES = (1, PLASTID_CODE)  # such organelles' genes are like a bacterium's

log = logging.getLogger("hmmgene")


class Finder(Protocol):
    def annotate(self, contigs: Contigs, *, tracks: bool, threads: int) -> Annotation: ...


def prepare(sequences: Sequences, options: GeneOptions, threads: int) -> "AutoFinder":
    """A model of one kind, or hints, settle the mode. Otherwise the sequence decides."""
    composition: Composition | None = None
    if options.model and options.model != _SHARED_MODEL:
        mode, composition = _mode_of_model(options.model, bool(options.hints))
        training, reason = sequences, f"the model {options.model} is for that mode"
    elif options.hints:
        mode, training, reason = "eukaryote", sequences, "hints were given"
    else:
        composition, training, mode, reason = _chosen_from_sequence(sequences, options, threads)
    log.info("%s: %s mode, since %s", sequences.name, mode, reason)
    for name in idle_options(options, mode):
        if composition is None:
            raise UsageError(f"{does_not_apply(name, mode)}, which applies since {reason}")
        if not options.model:  # a scattered job's parts need not say it again
            message = "%s: %s, so it acts only on any contigs of another kind"
            log.warning(message, sequences.name, does_not_apply(name, mode))
    main = _prepare_finder(training, replace(options, mode=mode), threads)
    return AutoFinder(main, mode, reason, composition, sequences, options)


def looks_eukaryotic(sequences: Sequences, options: GeneOptions) -> bool:
    """Whether `prepare` would choose the eukaryote mode."""
    if options.model and options.model != _SHARED_MODEL:
        return _mode_of_model(options.model, bool(options.hints))[0] == "eukaryote"
    return bool(options.hints) or survey(sequences, 1).composition.kind == "eukaryote"


def _mode_of_model(name: str, has_hints: bool) -> tuple[Mode, Composition | None]:
    """A model that auto mode saved goes on judging each contig, as its sample's run did."""
    if "eukaryote" in stored_model_kinds(name):
        return "eukaryote", None
    with open_model(name, None) as file:
        if file.kind == "eukaryote" or has_hints:
            return "eukaryote", Composition.stored_in(file)
        is_mixture = file.header.get("scope") == "mixture"
        return "metagenome" if is_mixture else "prokaryote", Composition.stored_in(file)


def _chosen_from_sequence(
    sequences: Sequences, options: GeneOptions, threads: int
) -> tuple[Composition, Sequences, Mode, str]:
    """Also the contigs of the sample's main kind, which alone train its model."""
    composition, judgements = survey(sequences, threads)
    if composition.kind == "unknown":
        reason = "it has too little sequence to judge"
        return composition, sequences, "prokaryote", reason
    is_main = [_of_main_kind(judgement, composition) for judgement in judgements]
    training = sequences if all(map(np.all, is_main)) else Selection(sequences, is_main)
    if composition.kind == "eukaryote":
        return composition, training, "eukaryote", "most of its bases look eukaryotic"
    if composition.kind == "organelle":
        return composition, training, "prokaryote", "it holds only organelles"
    from hmmgene.annotators.prokaryote.mixtures import is_mixture

    reason = "most of its bases look prokaryotic"
    if is_mixture(training):
        return composition, training, "metagenome", f"{reason}, and like several genomes"
    return composition, training, "prokaryote", f"{reason}, and like one genome"


def _of_main_kind(judgement: Judgement, composition: Composition) -> Flags:
    is_main = is_eukaryote(judgement, composition)[0] == (composition.kind == "eukaryote")
    is_main[list(judgement.organelles)] = False
    return is_main


def _prepare_finder(sequences: Sequences, options: GeneOptions, threads: int) -> Annotator:
    """Only the finders that a sample needs are imported, which saves start-up time."""
    if options.mode == "eukaryote":
        from hmmgene.annotators.eukaryote import annotator as eukaryote

        return eukaryote.prepare(sequences, options, threads)
    from hmmgene.annotators.prokaryote import annotator as prokaryote

    return prokaryote.prepare(sequences, options, threads)


class AutoFinder:
    """The sample's own finder, and stored ones for the contigs of other kinds."""

    def __init__(
        self,
        main: Annotator,
        mode: Mode,
        reason: str,
        composition: Composition | None,  # None if the options settled every contig's kind
        sequences: Sequences,
        options: GeneOptions,
    ) -> None:
        self._main, self._mode, self._reason = main, mode, reason
        self._composition, self._sequences, self._options = composition, sequences, options
        main_route = Route("eukaryote" if mode == "eukaryote" else "prokaryote")
        self._finders: dict[Route, Finder] = {main_route: main}
        self._lock = threading.Lock()
        # Read now, since a pipe or a temporary file may be gone when a stray contig turns up.
        self._mask = read_mask(options.mask, [sequences]) if composition else None

    def annotate(self, contigs: Contigs, *, tracks: bool, threads: int) -> Annotation:
        if self._composition is None:
            return self._main.annotate(contigs, tracks=tracks, threads=threads)
        kinds, routes = routing.route(contigs, self._composition, self._options.code)
        parts = []
        for route, chosen in routes.items():
            own = contigs.select(chosen)
            part = self._finder(route).annotate(own, tracks=tracks, threads=threads)
            if route.kind == "eukaryote" and "cds" not in (self._options.features or ["cds"]):
                part.features = []
            parts.append((chosen, part))
        annotation = parts[0][1] if len(parts) == 1 else merged(contigs, parts)
        annotation.contig_kinds = kinds
        return annotation

    def model_bytes(self) -> bytes:
        model = self._main.model_bytes()
        return self._composition.added_to(model) if self._composition else model

    def summary(self) -> dict[str, Any]:
        summary = {"mode": self._mode, "mode_reason": self._reason} | self._main.summary()
        if self._composition and self._composition.kind == "organelle":
            summary["genetic_code"] = self._options.code  # None gives that of most genes
        return summary

    def _finder(self, route: Route) -> Finder:
        with self._lock:
            if route not in self._finders:
                self._finders[route] = self._stored_finder(route)
            return self._finders[route]

    def _stored_finder(self, route: Route) -> Finder:
        """It learns nothing from the sample, so a scattered job's parts all make the same one."""
        options = replace(self._options, model=_SHARED_MODEL, code=route.code, hints=())
        if route.kind == "organelle" and route.code and route.code not in _STANDARD_CODES:
            from hmmgene.annotators.organelle.genes import MitochondrionFinder

            return MitochondrionFinder(stored_markers(), route.code, options, self._mask)
        mode: Mode = "eukaryote" if route.kind == "eukaryote" else "metagenome"
        return _prepare_finder(Selection(self._sequences, []), replace(options, mode=mode), 1)
