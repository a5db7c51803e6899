"""Auto mode: the kinds of contigs of left-out species, mixed samples, and the time to decide.

If WORK/auto/corpus holds the output of `training.prokaryote_corpus`, the left-out models learn
from it too, as the stored one does. `--full` adds organelles, and downloads their packages.
"""

import functools
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from Bio.SeqRecord import SeqRecord

import hmmgene
from benchmarks.harness import HMMGENE, Settings, print_table, run, score
from hmmgene.annotators.auto import judging
from hmmgene.annotators.auto.model import FORMAT, KindModel
from hmmgene.annotators.auto.survey import composition_of, is_eukaryote
from hmmgene.annotators.organelle.genes import MitochondrionFinder
from hmmgene.annotators.organelle.recognition import recognise
from hmmgene.features import Gene
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.options import GeneOptions
from hmmgene.sequence import dna
from hmmgene.sequence.dna import Contigs
from training import contig_kinds, organelle_markers
from training.contig_kinds import Source

LENGTHS = (1000, 5000, 20_000)
PIECES = {"prokaryotes": 40, "phages and plasmids": 40, "eukaryotes": 200}  # from each source
SHORTEST_GENOME = 400_000
# Members with different genetic codes.
MIXTURES = (
    ("refseq/mycoplasma_genitalium", "refseq/streptococcus_agalactiae"),
    ("prokaryote/mmycoides", "prokaryote/saureus", "prokaryote/tkodakarensis"),
)
DRAFT_CONTIG = 50_000


def accuracy(settings: Settings) -> None:
    print_table("Pieces of left-out species that get the right kind, %", _pieces(settings))
    print_table("Whole samples of left-out species", [_whole_samples(settings)])
    print_table("Gene F1 in mixtures, with the stored models", _mixtures(settings))
    if settings.full:
        print_table("Organelles, without close relatives' proteins", _organelles(settings))


def _sources(settings: Settings) -> list[Source]:
    data = settings.data / "data"
    sets = [data / name for name in contig_kinds.PROKARYOTE_SETS]
    parts = (contig_kinds.eukaryote_sources(data, part) for part in ("test", "test2", "repeats"))
    return [*contig_kinds.prokaryote_sources(*sets), *(source for part in parts for source in part)]


@functools.cache
def _model_without(fold: int, settings: Settings) -> KindModel:
    path, corpus = settings.work / f"without_{fold}.npz", settings.work / "corpus"
    if not path.exists():
        corpora = [corpus] if corpus.exists() else []
        sources = contig_kinds.training_sources(settings.data / "data", *corpora)
        model = contig_kinds.fit_model([source for source in sources if source.fold != fold])
        path.write_bytes(model.to_bytes())
    return FORMAT.load(path)


def _cut(contigs: Contigs, length: int) -> list[dna.Bases]:
    """Whole pieces that are not mostly unknown."""
    spans = ((bases, at) for bases in contigs for at in range(0, len(bases) - length + 1, length))
    pieces = (bases[at : at + length] for bases, at in spans)
    return [piece for piece in pieces if np.mean(piece < dna.UNKNOWN) > 0.5]


def _pieces(settings: Settings) -> Iterator[dict[str, object]]:
    """With equal priors, as in a sample that is half eukaryotic."""
    rng, for_truth = np.random.default_rng(0), defaultdict(list)
    for source in _sources(settings):
        contigs, model = source.contigs(), _model_without(source.fold, settings)
        is_mobile = len(contigs.bases) < SHORTEST_GENOME or source.name == "virome"
        group = "phages and plasmids" if is_mobile else "prokaryotes"
        group = "eukaryotes" if source.is_eukaryote else group
        for length in LENGTHS:
            if pieces := _cut(contigs, length):
                chosen = [pieces[i] for i in rng.permutation(len(pieces))[: PIECES[group]]]
                judged = judging.judge_with(
                    Contigs.from_arrays([*map(str, range(len(chosen)))], chosen), model
                )
                log_odds = judged.log_odds if source.is_eukaryote else -judged.log_odds
                if not source.is_eukaryote:  # what cannot be judged is taken for a prokaryote's
                    log_odds[log_odds == 0] = np.finfo(float).tiny
                log_odds[list(judged.organelles)] = -np.inf
                for_truth[length, group] += log_odds.tolist()
    for length in LENGTHS:
        right = {group: 100 * np.mean(np.array(for_truth[length, group]) > 0) for group in PIECES}
        every = np.concatenate([for_truth[length, group] for group in PIECES])
        stated = 100 / (1 + np.exp(-np.abs(every)))
        pooled = {"All pieces": 100 * np.mean(every > 0), "Mean stated": stated.mean()}
        yield {"Length": length, **right, **pooled, "Pieces": len(every)}


def _whole_samples(settings: Settings) -> dict[str, object]:
    """A sample whose contigs all get its own kind gets exactly the calls of its mode."""
    astray, sources = [], _sources(settings)
    for source in sources:
        contigs = source.contigs()
        judged = judging.judge_with(contigs, _model_without(source.fold, settings))
        is_judged = judged.log_odds != 0
        composition = composition_of(judged.log_odds[is_judged], contigs.lengths[is_judged])
        is_wrong = is_eukaryote(judged, composition)[0] != source.is_eukaryote
        is_wrong[list(judged.organelles)] = True
        if is_wrong.any():
            share = contigs.lengths[is_wrong].sum() / len(contigs.bases)
            astray.append(f"{source.name} ({share:.2%} of its bases)")
    return {"Samples": len(sources), "With a contig of another kind": ", ".join(astray) or "none"}


def _read(folder: Path) -> dict[str, dna.Bases]:
    contigs = Contigs.join(open_sequences(folder / "genome.fa.gz").batches())
    return dict(zip(contigs.names, contigs, strict=True))


def _f1(settings: Settings, folder: Path, records: dict[str, dna.Bases], *flags: str) -> float:
    """The gene F1 on the contigs of `folder`, when they are annotated among `records`."""
    fasta = settings.work / "sample.fa"
    fasta.write_text("".join(f">{name}\n{dna.decode(bases)}\n" for name, bases in records.items()))
    run([*HMMGENE, "genes", fasta, "-o", settings.work, "--outputs", "gff3", *flags])
    own, calls = _read(folder), settings.work / "own.gff3"
    rows = (settings.work / "sample.genes.gff3").read_text().splitlines(keepends=True)
    calls.write_text("".join(row for row in rows if row.partition("\t")[0] in own))
    task = "eukaryote" if "eukaryote" in folder.parts else "prokaryote"
    return score(settings, task, folder, calls)["gene_f1"]


def _mixtures(settings: Settings) -> Iterator[dict[str, object]]:
    data = settings.data / "data"
    # An eighth of the contaminated fungus is bacterial.
    for names in (*MIXTURES, ("eukaryote/aspergillus/test", "refseq/mycoplasma_genitalium")):
        members = {data / name: _read(data / name) for name in names}
        mixture = {name: bases for own in members.values() for name, bases in own.items()}
        for folder, own in members.items():
            mode = "eukaryote" if "eukaryote" in folder.parts else "prokaryote"
            yield {
                "Member": str(folder.relative_to(data)),
                "Members": len(members),
                "Alone, in its mode": _f1(settings, folder, own, "--mode", mode),
                "Mixed, auto": _f1(settings, folder, mixture),
            }


def _organelles(settings: Settings) -> Iterator[dict[str, object]]:
    downloads = settings.work / "downloads"
    records = [
        record
        for source in (*organelle_markers.MITOCHONDRIA, *organelle_markers.PLASTIDS)
        for record in organelle_markers.read_organelles(source, downloads)
    ]
    proteins = [letters for _, letters in organelle_markers.named_proteins(records)]
    swiss_prot = organelle_markers.read_swiss_prot(downloads)
    seeds = organelle_markers.read_seeds(downloads)
    markers = organelle_markers.without_prokaryote_words(
        organelle_markers.fit_markers(swiss_prot, seeds, proteins),
        (source.contigs() for source in _sources(settings) if not source.is_eukaryote),
    )
    for record in records:
        contig = Contigs.from_arrays([record.id], [dna.encode(str(record.seq))])
        row: dict[str, object] = {"Genome": record.annotations["organism"]}
        if found := recognise(contig.bases, markers):
            row |= {"Called": found.name, "Code": found.genetic_code}
        if found and found.genetic_code not in (1, 11):
            options = GeneOptions(features=("cds",))
            finder = MitochondrionFinder(markers, found.genetic_code, options, None)
            row |= _in_frame(record, finder.annotate(contig, tracks=False, threads=1).features)
        yield row


def _in_frame(record: SeqRecord, genes: Iterable[Gene]) -> dict[str, object]:
    real = [feature.location for feature in record.features if feature.type == "CDS"]
    calls = list(genes)
    found = sum(
        any(
            gene.strand == cds.strand
            and (gene.start - cds.start if cds.strand == 1 else gene.end - cds.end) % 3 == 0
            and min(gene.end, cds.end) - max(gene.start, cds.start) > len(cds) / 2
            for gene in calls
        )
        for cds in real
    )
    return {"Proteins": len(real), "In frame": found, "Other calls": len(calls) - found}


def speed(settings: Settings) -> None:
    (genome,) = _read(settings.data / "data" / "prokaryote" / "ecoli").values()
    rows = []
    for name, length in (("complete", len(genome)), ("draft of 50 kb contigs", DRAFT_CONTIG)):
        pieces = (genome[at : at + length] for at in range(0, len(genome), length))
        text = "".join(f">c{n}\n{dna.decode(piece)}\n" for n, piece in enumerate(pieces))
        seconds = defaultdict(list)
        for _ in range(settings.repeats + 1):
            for mode in ("auto", "prokaryote"):
                begun = time.process_time()
                hmmgene.find_genes(text, mode=mode, threads=1)
                seconds[mode].append(time.process_time() - begun)
        auto, named = min(seconds["auto"]), min(seconds["prokaryote"])
        rows.append({"E. coli": name, "auto, s": auto, "named, s": named, "Ratio": auto / named})
    print_table("The time to decide, in a warm process", rows)
