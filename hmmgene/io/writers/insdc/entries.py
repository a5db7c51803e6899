"""Features in the terms of the INSDC feature table, which GenBank, EMBL and NCBI's .tbl share.

Partial genes and pseudogenes follow NCBI's guides for genome submissions.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import singledispatch
from typing import NamedTuple

from hmmgene.features import (
    Annotation,
    Attributes,
    BrokenGene,
    Feature,
    Gene,
    Region,
    RnaGene,
    SplicedGene,
    Transcript,
    whole_exons,
)
from hmmgene.io.writers.layout import INFERENCE, PRODUCT, break_list, by_contig, within_contig
from hmmgene.sequence.dna import UNKNOWN, Bases

_CODON = 3
_REPEAT_QUALIFIERS = "rpt_family", "rpt_type", "rpt_unit_range", "rpt_unit_seq"
_BREAK_NOTES = {"frameshift": "frameshifted", "stop": "internal stop"}
# The databases' names for the tRNAs whose amino acid does not follow from the anticodon.
_ODD_TRNAS = {"tRNA-Ile2": "tRNA-Ile", "tRNA-Xxx": "tRNA-Xxx"}
# These are odd unless the contig has their code, which a short contig may not be given.
_TGA_READERS = {("tRNA-Trp", "TCA"), ("tRNA-Gly", "TCA")}

Spans = Sequence[tuple[int, int]]
Qualifiers = list[tuple[str, str | int | None]]  # None for one that takes no value


class Location(NamedTuple):
    spans: Spans  # left to right, each inside the contig; across the origin, the far end first
    strand: int = 1
    open_left: bool = False
    open_right: bool = False

    def __str__(self) -> str:
        texts = [f"{start + 1}..{end}" for start, end in self.spans]
        if self.open_left:
            texts[0] = f"<{texts[0]}"
        if self.open_right:
            texts[-1] = texts[-1].replace("..", "..>")
        text = texts[0] if len(texts) == 1 else f"join({','.join(texts)})"
        return f"complement({text})" if self.strand < 0 else text


class Entry(NamedTuple):
    key: str
    location: Location
    locus_tag: str | None
    qualifiers: Qualifiers
    # The rest is shown by some of the formats only.
    remarks: str = ""  # probabilities and other facts that have no qualifier
    translation: str = ""
    isoform: str = ""  # such as ".t1", for the mRNA and the CDS of a spliced gene


class _Contig(NamedTuple):
    bases: Bases
    length: int
    is_circular: bool

    def location(self, spans: Iterable[tuple[int, int]], strand: int, *opened: bool) -> Location:
        pieces = [piece for span in spans for piece in within_contig(*span, self.length)]
        return Location(pieces, strand, *opened)

    def ends_at(self, edge: int, direction: int) -> bool:
        """Whether the contig's end or a gap lies right beyond `edge`, to the left (-1) or right."""
        beyond = edge if direction > 0 else edge - 1
        if self.is_circular:
            beyond %= self.length
        return not 0 <= beyond < self.length or self.bases[beyond] == UNKNOWN

    def slack(self, edge: int, direction: int) -> int:
        """The one or two bases between a partial gene's `edge` and the contig's end or a gap."""
        return next((n for n in range(_CODON) if self.ends_at(edge + n * direction, direction)), 0)


def entries_by_contig(annotation: Annotation) -> Iterator[list[Entry]]:
    """For every contig, also one without features."""
    for index, (_, length, circular, features) in enumerate(by_contig(annotation)):
        if not features:
            yield []
            continue
        contig = _Contig(annotation.contigs[index], length, circular)
        yield [entry for feature in features for entry in _entries(feature, contig)]


@singledispatch
def _entries(feature: Feature, contig: _Contig) -> list[Entry]:
    raise TypeError(f"{feature!r} is not a feature")


@_entries.register
def _(gene: Gene, contig: _Contig) -> list[Entry]:
    if not gene.called:
        return []
    location, phase = _coding_location(gene, [gene.span], contig)
    cds = _cds(gene, location, phase, f"; start_probability={gene.start_probability:.4f}")
    for start, amino_acid in gene.recodings:
        codon = contig.location([(start, start + _CODON)], gene.strand)
        cds.qualifiers.append(("transl_except", f"(pos:{codon},aa:{amino_acid})"))
    return [Entry("gene", location, gene.locus_tag, []), cds]


@_entries.register
def _(gene: BrokenGene, contig: _Contig) -> list[Entry]:
    """One CDS over the whole gene. It has a protein only if the ribosome makes one."""
    whole, phase = _coding_location(gene, [(gene.start, gene.end)], contig)
    code, tag = gene.pieces[0].genetic_code, gene.locus_tag
    qualifiers: Qualifiers = [("codon_start", phase + 1), ("transl_table", code)]
    remarks = f"{_remarks(gene.id, gene)}; breaks={break_list(gene)}"
    if gene.is_programmed and (frames := _shifted_frames(gene)):
        location, _ = _coding_location(gene, frames, contig)
        qualifiers += [("ribosomal_slippage", None), ("product", PRODUCT), ("inference", INFERENCE)]
        cds = Entry("CDS", location, tag, qualifiers, remarks, gene.protein.removesuffix("*"))
        return [Entry("gene", whole, tag, []), cds]
    causes = "; ".join(sorted({_BREAK_NOTES[each.kind] for each in gene.breaks}))
    qualifiers += [("pseudo", None), ("product", PRODUCT), ("inference", INFERENCE)]
    return [
        Entry("gene", whole, tag, [("pseudo", None)]),
        Entry("CDS", whole, tag, [*qualifiers, ("note", causes)], remarks),
    ]


@_entries.register
def _(gene: SplicedGene, contig: _Contig) -> list[Entry]:
    """An mRNA is partial at an end that has no UTR, and the gene is where an outer mRNA is."""
    entries, mrnas = [], []
    for transcript in gene.transcripts:
        coding, phase = _coding_location(transcript, transcript.coding_spans, contig)
        exons = [(exon.start, exon.end) for exon in whole_exons(transcript)]
        exons[0] = min(exons[0][0], coding.spans[0][0]), exons[0][1]
        exons[-1] = exons[-1][0], max(exons[-1][1], coding.spans[-1][1])
        mrna = Location(exons, gene.strand, not transcript.left_utr, not transcript.right_utr)
        isoform = transcript.name.removeprefix(gene.id)
        cds = _cds(transcript, coding, phase, _listed(transcript.facts))._replace(isoform=isoform)
        qualifiers: Qualifiers = [("product", PRODUCT)]
        if len(gene.transcripts) > 1:
            for each in (qualifiers, cds.qualifiers):
                each.append(("note", f"alternatively spliced; isoform {transcript.number}"))
        entries += [Entry("mRNA", mrna, gene.locus_tag, qualifiers, isoform=isoform), cds]
        mrnas.append(mrna)
    start, closed_left = min((mrna.spans[0][0], not mrna.open_left) for mrna in mrnas)
    end, open_right = max((mrna.spans[-1][1], mrna.open_right) for mrna in mrnas)
    whole = Location([(start, end)], gene.strand, not closed_left, open_right)
    return [Entry("gene", whole, gene.locus_tag, []), *entries]


@_entries.register
def _(rna: RnaGene, contig: _Contig) -> list[Entry]:
    """NCBI takes a partial RNA gene only if it runs off the contig or into a gap."""
    stops_short_left = rna.partial_left and not contig.ends_at(rna.start, -1)
    if stops_short_left or (rna.partial_right and not contig.ends_at(rna.end, 1)):
        note: Qualifiers = [("inference", INFERENCE), ("note", f"fragment of {rna.product}")]
        place = contig.location([rna.span], rna.strand)
        return [Entry("misc_feature", place, None, note, _remarks(rna.id, rna))]
    ends = rna.strand, rna.partial_left, rna.partial_right
    product = _ODD_TRNAS.get(rna.product, rna.product)
    qualifiers: Qualifiers = [("product", product), ("inference", INFERENCE)]
    # NCBI's validator refuses the anticodon of an odd tRNA, and one that the origin divides.
    place = contig.location(rna.anticodon_spans, rna.strand)
    is_in_order = list(place.spans) == sorted(place.spans)
    is_odd = rna.product in _ODD_TRNAS or (rna.product, rna.anticodon) in _TGA_READERS
    if rna.anticodon and place.spans and is_in_order and not is_odd:
        amino_acid, letters = product.removeprefix("tRNA-"), rna.anticodon.lower()
        qualifiers.append(("anticodon", f"(pos:{place},aa:{amino_acid},seq:{letters})"))
    exons = contig.location([(part.start, part.end) for part in rna.parts], *ends)
    remarks = _remarks(rna.id, rna) + _listed(rna.attributes)
    return [
        Entry("gene", contig.location([rna.span], *ends), rna.locus_tag, []),
        Entry(rna.type, exons, rna.locus_tag, qualifiers, remarks),
    ]


@_entries.register
def _(region: Region, contig: _Contig) -> list[Entry]:
    """The table has fixed lists of keys and qualifiers, so everything else becomes a note."""
    key, others = "repeat_region", dict(region.attributes)
    qualifiers: Qualifiers = [("inference", INFERENCE)]
    if region.type == key:
        qualifiers += [
            (name, str(others.pop(name))) for name in _REPEAT_QUALIFIERS if name in others
        ]
    else:
        key = "misc_feature"
        qualifiers.append(("note", region.type))
    remarks = f"probability={region.probability:.4f}{_listed(others)}"
    return [Entry(key, contig.location([region.span], 1), None, qualifiers, remarks)]


def _coding_location(
    gene: Gene | BrokenGene | Transcript, spans: Spans, contig: _Contig
) -> tuple[Location, int]:
    """The location, and the bases before its first whole codon.

    An open end is moved out to the contig's end or to the gap, if that is less than a codon away.
    """
    phase = gene.exons[0 if gene.strand > 0 else -1].phase if isinstance(gene, Transcript) else 0
    if gene.partial_left or gene.partial_right:
        left = contig.slack(gene.start, -1) if gene.partial_left else 0
        left = left if left <= gene.start else 0  # not back across the origin
        right = contig.slack(gene.end, 1) if gene.partial_right else 0
        before, after = (left, right)[:: gene.strand]
        before = before if phase + before < _CODON else 0  # it must not gain a whole codon
        left, right = (before, after)[:: gene.strand]
        spans = [(spans[0][0] - left, spans[0][1]), *spans[1:]]
        spans[-1] = spans[-1][0], spans[-1][1] + right
        phase += before
    return contig.location(spans, gene.strand, gene.partial_left, gene.partial_right), phase


def _cds(gene: Gene | Transcript, location: Location, phase: int, more_remarks: str) -> Entry:
    qualifiers: Qualifiers = [
        ("codon_start", phase + 1),
        ("transl_table", gene.genetic_code),
        ("product", PRODUCT),
        ("inference", INFERENCE),
    ]
    remarks = _remarks(gene.name, gene) + more_remarks
    protein = gene.protein.removesuffix("*")
    return Entry("CDS", location, gene.locus_tag, qualifiers, remarks, protein)


def _remarks(name: str, gene: Gene | BrokenGene | Transcript | RnaGene) -> str:
    """The name leads to the same gene in the other files."""
    return f"ID={name}; probability={gene.probability:.4f}"


def _listed(attributes: Attributes) -> str:
    return "".join(f"; {key}={value}" for key, value in attributes.items())


def _shifted_frames(gene: BrokenGene) -> Spans:
    """The two stretches of whole codons that the ribosome reads, if it shifts frame once.

    The gene's ends fix both frames, and the length of the protein tells a step forward from a
    step back. Empty if no single shift explains that length.
    """
    has_stop = not (gene.partial_right if gene.strand > 0 else gene.partial_left)
    codons = len(gene.protein.removesuffix("*")) + has_stop
    skipped = gene.end - gene.start - _CODON * codons  # negative if bases are read twice
    if len(gene.breaks) != 1 or not 0 < abs(skipped) < _CODON:
        return []
    position = gene.breaks[0].position
    if gene.strand > 0:
        left_end = position - (position - gene.start) % _CODON
    else:
        left_end = position + (gene.end - position) % _CODON - skipped
    return [(gene.start, left_end), (left_end + skipped, gene.end)]
