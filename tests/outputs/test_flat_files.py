"""GenBank and EMBL, read back by Biopython."""

import dataclasses

import numpy as np
import pytest
from Bio import SeqIO

from hmmgene.features import Annotation
from hmmgene.sequence.dna import Contigs, decode

pytestmark = [
    pytest.mark.filterwarnings("ignore:Attempting to parse malformed locus line"),
    pytest.mark.filterwarnings("ignore:Partial codon"),
]


@pytest.fixture(params=["genbank", "embl"])
def read_back(request, write):
    def read(annotation, **options):
        path = write(annotation, **options) / f"s.genes.{request.param.replace('genbank', 'gbk')}"
        return {record.id: record for record in SeqIO.parse(path, request.param)}

    return read


def features(record, type):
    return [feature for feature in record.features if feature.type == type]


def test_every_cds_translates_to_its_protein(made_up, read_back):
    records, checked = read_back(made_up()), 0
    for record in records.values():
        for cds in features(record, "CDS"):
            if "pseudo" not in cds.qualifiers:
                (protein,) = cds.qualifiers["translation"]
                found = cds.translate(record.seq, cds=False).removesuffix("*")
                assert found == protein.replace("U", "*")
                checked += 1
    assert checked == 16
    assert records["circle"].annotations["topology"] == "circular"


@pytest.mark.parametrize("contig", ["draft", "draft-"])
def test_partial_genes_and_pseudogenes_are_marked_as_by_ncbi(contig, made_up, read_back):
    record = read_back(made_up("draft"))[contig]
    for type in ("gene", "CDS"):
        first, *_, last = features(record, type)
        assert (str(first.location.start), str(last.location.end)) == ("<0", f">{len(record)}")
        (pseudo,) = [each for each in features(record, type) if "pseudo" in each.qualifiers]
        assert len(pseudo) == 313 and "translation" not in pseudo.qualifiers
    assert "frameshifted; internal stop" in pseudo.qualifiers["note"]
    (slipping,) = [each for each in record.features if "ribosomal_slippage" in each.qualifiers]
    assert len(slipping.location.parts) == 2
    trna = min(features(record, "tRNA"), key=len)
    assert len(trna) == 73 and trna.qualifiers["anticodon"][0].endswith(",aa:Ala,seq:tgc)")


def test_no_anticodon_is_stated_that_the_genetic_code_may_contradict(made_up, read_back):
    annotation = made_up("draft")
    trna = next(each for each in annotation.features if each.id.endswith("trna1"))
    glycine = dataclasses.replace(trna, product="tRNA-Gly", anticodon="TCA")
    record = read_back(Annotation(annotation.contigs, [glycine], {}))["draft"]
    (written,) = features(record, "tRNA")
    assert written.qualifiers["product"] == ["tRNA-Gly"] and "anticodon" not in written.qualifiers


def test_an_mrna_without_utrs_is_partial(made_up, read_back):
    record = read_back(made_up("spliced"), mode="eukaryote")["spliced"]
    with_utrs, without = (str(mrna.location) for mrna in features(record, "mRNA"))
    assert "<" not in with_utrs and ">" not in with_utrs
    assert without.startswith("join{[<182:") and ":>" in without
    assert len({each.qualifiers["locus_tag"][0] for each in record.features[1:]}) == 1


@pytest.mark.parametrize("prefix", ["a.b.", 'we"ird<name>', "é", "NODE_1_" + "length_" * 12])
def test_names_are_read_back_unchanged(prefix, made_up, read_back):
    organism = "Candidatus Longname " * 5 + 'sp. "x"'
    record = read_back(made_up("circle", prefix=prefix), organism=organism)[f"{prefix}circle"]
    source, _, cds = record.features
    assert source.qualifiers["organism"] == [organism]
    assert cds.qualifiers["note"][0].startswith(f"ID={prefix}circle_1; probability=0.9000")


def test_sequences_of_every_length_are_read_back(read_back):
    rng = np.random.default_rng(0)
    sequences = [rng.integers(5, size=length, dtype=np.uint8) for length in range(1, 130)]
    contigs = Contigs.from_arrays([f"NC_{len(each)}.3" for each in sequences], sequences)
    contigs.descriptions[0] = "a long description, " * 6 + "wrapped"
    records = read_back(Annotation(contigs, [], {}))
    assert list(records) == contigs.names
    assert [record.seq for record in records.values()] == list(map(decode, sequences))
    assert records["NC_1.3"].description == contigs.descriptions[0]
