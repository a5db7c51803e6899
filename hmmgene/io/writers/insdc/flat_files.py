"""Contigs and their features as GenBank and EMBL records.

Biopython's writers take thirty times as long as the GFF3, and wrap a long name so that it is
read back with a space in it.
"""

import functools
import re
import textwrap
from collections.abc import Iterable

from hmmgene.features import Annotation
from hmmgene.io.writers.contig_table import contig_kinds
from hmmgene.io.writers.insdc.entries import Entry, entries_by_contig
from hmmgene.io.writers.layout import Sample
from hmmgene.io.writers.sequence_lines import EMBL, GENBANK, sequence_lines
from hmmgene.sequence.base_counts import base_counts

_WIDTH = 80
_VALUE_COLUMN = 21  # where locations and qualifiers begin
_ROOM = _WIDTH - _VALUE_COLUMN
_NAME_AND_LENGTH = 28  # columns that they share in the LOCUS line
_NO_DATE = "01-JAN-1980"  # so that the same input gives the same bytes
_UNQUOTED = {
    "anticodon",
    "codon_start",
    "rpt_type",
    "rpt_unit_range",
    "transl_except",
    "transl_table",
}
_VERSIONED = re.compile(r"([^.]+)\.(\d+)", re.ASCII)  # an accession such as NC_000913.3
# Lines end after a space, which is dropped, or after a comma in a location. No word is cut.
_WORDS = re.compile(rf"(.{{1,{_ROOM}}}|[^ ]+)(?: |$)")
_LOCATION_PIECES = re.compile(rf".{{1,{_ROOM - 1}}}(?:,|$)")


def format_genbank(annotation: Annotation, sample: Sample) -> str:
    contigs, table = annotation.contigs, _FeatureTable(" " * 5, sample)
    organism = _one_line(sample.organism or ".")
    source = (
        f"KEYWORDS    .\n{_field('SOURCE      ', organism)}{_field('  ORGANISM  ', organism)}"
        "            .\nFEATURES             Location/Qualifiers\n"
    )
    columns = (
        contigs.names,
        contigs.descriptions,
        contigs.lengths.tolist(),
        contigs.circular.tolist(),
        table.texts(annotation),
        sequence_lines(contigs, GENBANK),
    )
    texts: list[str] = []
    for name, description, length, circular, features, bases in zip(*columns, strict=True):
        size = f" {length}".rjust(_NAME_AND_LENGTH - len(name))
        versioned = _VERSIONED.fullmatch(name)
        texts += (
            f"LOCUS       {name}{size} bp    DNA     {'circular' if circular else 'linear  '} "
            f"UNK {_NO_DATE}\n{_field('DEFINITION  ', _one_line(description) + '.')}"
            f"ACCESSION   {versioned[1] if versioned else name}\nVERSION     {name}\n{source}",
            features,
            "ORIGIN\n",
            bases,
            "//\n",
        )
    return "".join(texts)


def format_embl(annotation: Annotation, sample: Sample) -> str:
    contigs, table = annotation.contigs, _FeatureTable("FT   ", sample)
    organism = _field("OS   ", _one_line(sample.organism or "."), "OS   ")
    source = f"{organism}OC   .\nXX\nFH   Key             Location/Qualifiers\nFH\n"
    columns = (
        contigs.names,
        contigs.descriptions,
        contigs.circular.tolist(),
        base_counts(contigs).tolist(),
        table.texts(annotation),
        sequence_lines(contigs, EMBL),
    )
    texts: list[str] = []
    for name, description, circular, counts, features, bases in zip(*columns, strict=True):
        name = name.replace(";", "%3B")  # which separates the fields of the ID line
        versioned = _VERSIONED.fullmatch(name)
        accession, version = (versioned[1], f"SV {versioned[2]}") if versioned else (name, "")
        length, (a, c, g, t, other) = sum(counts), counts
        texts += (
            f"ID   {accession}; {version}; {'circular' if circular else 'linear'}; genomic DNA; "
            f"STD; UNC; {length} BP.\nXX\nAC   {accession};\nXX\n"
            f"{_field('DE   ', _one_line(description) or '.', 'DE   ')}XX\n{source}",
            features,
            f"XX\nSQ   Sequence {length} BP; {a} A; {c} C; {g} G; {t} T; {other} other;\n",
            bases,
            "//\n",
        )
    return "".join(texts)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _field(keyword: str, text: str, indent: str = " " * 12) -> str:
    """A header field, on as many lines as it needs."""
    if len(keyword) + len(text) <= _WIDTH:
        return f"{keyword}{text}\n"
    lines = textwrap.wrap(
        text, _WIDTH - len(keyword), break_long_words=False, break_on_hyphens=False
    )
    return keyword + f"\n{indent}".join(lines) + "\n"


class _FeatureTable:
    """The two formats' tables differ only in the first five columns."""

    def __init__(self, margin: str, sample: Sample) -> None:
        self._margin, self._sample = margin, sample
        self._next_line = "\n" + margin.ljust(_VALUE_COLUMN)
        # Most genes, and most contigs, have the same qualifiers as others.
        self._qualifier = functools.cache(self._format_qualifier)
        self._source = functools.cache(self._format_source)

    def texts(self, annotation: Annotation) -> Iterable[str]:
        """Each contig's table."""
        kinds, lengths = contig_kinds(annotation, self._sample), annotation.contigs.lengths.tolist()
        for kind, length, entries in zip(
            kinds, lengths, entries_by_contig(annotation), strict=True
        ):
            source = f"{self._margin}source          1..{length}{self._source(kind.organelle)}\n"
            yield source + "".join(map(self._entry, entries))

    def _format_source(self, organelle: str | None) -> str:
        values = {"organism": self._sample.organism, "organelle": organelle}
        values["mol_type"] = "genomic DNA"
        return "".join(self._qualifier(key, _one_line(v)) for key, v in values.items() if v)

    def _entry(self, entry: Entry) -> str:
        key, location, locus_tag, qualifiers, remarks, translation, _ = entry
        next_line, place = self._next_line, str(location)
        if len(place) > _ROOM:
            place = next_line.join(_LOCATION_PIECES.findall(place))
        text = f"{self._margin}{key:16}{place}"
        if locus_tag:
            text += f'{next_line}/locus_tag="{locus_tag}"'
        for name, value in qualifiers:
            text += self._qualifier(name, value)
        if remarks:
            text += self._format_qualifier("note", remarks)
        if translation:
            whole = f'/translation="{translation}"'
            lines = [whole[start : start + _ROOM] for start in range(0, len(whole), _ROOM)]
            text += next_line + next_line.join(lines)
        return text + "\n"

    def _format_qualifier(self, name: str, value: str | int | None) -> str:
        if value is None:
            text = f"/{name}"
        elif name in _UNQUOTED:
            text = f"/{name}={value}"
        else:
            doubled = str(value).replace('"', '""')
            text = f'/{name}="{doubled}"'
        if len(text) > _ROOM:
            text = self._next_line.join(_WORDS.findall(text))
        return self._next_line + text
