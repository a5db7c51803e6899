import io

import pytest
from Bio import SeqIO

from hmmgene.features import Annotation, Exon, Gene, Region, Transcript
from hmmgene.io.writers.genbank import format_genbank
from hmmgene.sequence.dna import Contigs, encode

pytestmark = pytest.mark.filterwarnings("ignore::Bio.BiopythonParserWarning")


def gene(contig, start, end, strand, called=True):
    place = f"{contig}_1", contig, start, end, strand
    return Gene(*place, 0.9, 0.8, False, False, "ATG", None, None, 11, 5, 1, "", "MKP*", (), called)


def round_trip(name, letters, features, circular=False):
    contigs = Contigs.from_arrays([name, "empty"], [encode(letters), encode("ACGTN")])
    contigs.circular[0] = circular
    text = format_genbank(Annotation(contigs, features, {}))
    record, empty = SeqIO.parse(io.StringIO(text), "genbank")
    assert (record.seq, empty.seq, len(empty.features)) == (letters, "ACGTN", 1)
    return record


@pytest.mark.parametrize(("letters", "strand"), [("CCCTAAGGATGAAA", 1), ("TTTCATGGTTAGGG", -1)])
def test_a_gene_across_the_origin_translates_to_its_protein(letters, strand):
    features = [gene("c", 0, 6, 1, called=False), gene("c", 8, 20, strand)]
    record = round_trip("c", letters, features, circular=True)
    _, cds = record.features
    assert record.annotations["topology"] == "circular"
    assert cds.translate(record.seq) == cds.qualifiers["translation"][0] == "MKP"
    assert cds.qualifiers["note"] == ["probability=0.9000; start_probability=0.8000"]


@pytest.mark.parametrize(
    "name", ["NC_000913.3", "a.b.1", 'we"ird;<name>', "é", "NODE_1_" + "length_" * 12]
)
def test_names_are_read_back_unchanged(name):
    record = round_trip(name, "ATGAAACCCTAA", [gene(name, 0, 12, 1)])
    assert record.name == name
    assert record.id == name
    assert record.features[1].qualifiers["locus_tag"] == [f"{name}_1"]


def test_spliced_genes_and_regions():
    exons = Exon(0, 4, 1, 0.9), Exon(10, 16, 0, 0.9)
    features = [
        Transcript("c_1", "c", 1, exons, 0.8, True, False, 1, "AAACCCTAA", "KP*"),
        Region("c_2", "c", 2, 9, "CpG_island", 0.7),
    ]
    record = round_trip("c", "GAAAGTCCAGCCCTAA", features)
    _, cds, island = record.features
    assert str(cds.location) == "join{[<0:4](+), [10:16](+)}"
    assert cds.translate(record.seq, cds=False) == "KP*"
    assert island.type == "misc_feature"
    assert island.qualifiers["note"] == ["CpG_island; probability=0.7000"]
