"""Contigs and their features as GenBank records, through Biopython."""

import io
import warnings

from Bio import BiopythonWarning
from Bio.SeqFeature import SeqFeature, SimpleLocation
from Bio.SeqIO.InsdcIO import GenBankWriter

from hmmgene._version import __version__
from hmmgene.features import Annotation, AnyTranscript, Region
from hmmgene.io.writers.seqfeatures import to_seqrecords

_STANDARD_QUALIFIERS = {"locus_tag", "codon_start", "transl_table", "translation"}
_AROUND_A_TAG = GenBankWriter.QUALIFIER_INDENT + len('/locus_tag=""')


def format_genbank(annotation: Annotation) -> str:
    text = io.StringIO()
    writer = GenBankWriter(text)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", BiopythonWarning)  # long names widen the LOCUS line
        shown: list[Region | AnyTranscript] = []
        for feature in annotation.features:
            shown += [feature] if isinstance(feature, Region) else feature.transcripts
        for record in to_seqrecords(annotation.contigs, shown):
            # A tag that is wrapped would be read back with a space in it.
            longest_tag = max((len(f.id) + f.id.count('"') for f in record.features), default=0)
            writer.MAX_WIDTH = max(GenBankWriter.MAX_WIDTH, _AROUND_A_TAG + longest_tag)
            source = SeqFeature(SimpleLocation(0, len(record), 1), type="source")
            source.qualifiers["mol_type"] = ["genomic DNA"]
            record.features = [source, *map(_in_standard_terms, record.features)]
            writer.write_record(record)
    return text.getvalue()


def _in_standard_terms(feature: SeqFeature) -> SeqFeature:
    """The format has fixed lists of keys and qualifiers, so everything else becomes a note."""
    given = feature.qualifiers
    notes = [f"{key}={given[key][0]}" for key in given if key not in _STANDARD_QUALIFIERS]
    if feature.type != "CDS":
        notes.insert(0, feature.type)
        feature.type = "misc_feature"
    feature.qualifiers = {
        "inference": [f"ab initio prediction:hmmgene:{__version__}"],
        "note": ["; ".join(notes)],
    } | {key: values for key, values in given.items() if key in _STANDARD_QUALIFIERS}
    return feature
