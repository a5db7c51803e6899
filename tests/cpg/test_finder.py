import json

import numpy as np
import pytest
from Bio.Seq import Seq, reverse_complement
from Bio.SeqRecord import SeqRecord

from hmmgene import find_cpg_islands
from hmmgene.annotators.cpg import model
from hmmgene.io.model_file import STORED_MODELS


@pytest.fixture(scope="module")
def found(human_dna):
    return find_cpg_islands(human_dna, tracks=True)


@pytest.fixture(scope="module")
def surest(found):
    return max(found, key=lambda island: island.probability)


def calls(islands):
    return [(island.start, island.end, island.probability) for island in islands]


def assert_mirrored(text, given):
    mirrored = find_cpg_islands(reverse_complement(text), tracks=True)
    flipped = [(len(text) - i.end, len(text) - i.start) for i in mirrored][::-1]
    assert flipped == [(island.start, island.end) for island in given]
    assert np.array_equal(mirrored.posterior()[::-1], given.posterior())


def test_human_dna_gets_the_human_model_and_a_plausible_number_of_islands(found):
    assert (found.summary["model"], found.summary["cpg_depleted"]) == ("human", True)
    assert 25 <= len(found) <= 45  # the UCSC track has 32 here


def test_columns_describe_each_island(found, human_dna):
    track = found.posterior()
    for island in found:
        text = human_dna[island.start : island.end]
        ratio = text.count("CG") * len(text) / (text.count("C") * text.count("G"))
        assert island.attributes == {
            "length": len(text),
            "cpg_count": text.count("CG"),
            "gc_percent": round(100 * (text.count("C") + text.count("G")) / len(text), 1),
            "observed_expected": round(ratio, 2),
        }
        assert text[:2] == text[-2:] == "CG" and len(text) >= 200 and ratio >= 0.6
        assert island.probability == pytest.approx(
            track[island.start : island.end].mean(), abs=0.01
        )


def test_the_reverse_complement_gives_mirrored_islands(human_dna):
    letters = np.array(list(human_dna))
    letters[np.random.default_rng(0).integers(len(letters), size=3000)] = "N"
    text = "".join(letters)
    assert_mirrored(text, find_cpg_islands(text, tracks=True))


def test_soft_masking_changes_nothing(found, human_dna):
    assert calls(find_cpg_islands(human_dna[:500_000].lower() + human_dna[500_000:])) == calls(
        found
    )


def test_threads_and_job_sizes_change_nothing(found, human_dna, monkeypatch):
    monkeypatch.setattr(model, "_STEPS_PER_JOB", 333)
    for threads in (1, 3):
        assert calls(find_cpg_islands(human_dna, threads=threads)) == calls(found)


def test_a_contig_does_not_see_its_neighbours(human_dna, surest):
    middle = (surest.start + surest.end) // 2
    texts = human_dna[:middle], "CG", human_dna[middle:]
    records = [SeqRecord(Seq(text), f"c{number}") for number, text in enumerate(texts)]
    together = find_cpg_islands(records, model="human")
    alone = [island for record in records for island in find_cpg_islands(record, model="human")]
    assert list(together) == alone


def test_no_island_crosses_an_assembly_gap(human_dna, surest):
    middle = (surest.start + surest.end) // 2
    result = find_cpg_islands(human_dna[:middle] + "N" * 10 + human_dna[middle:], tracks=True)
    halves = [
        island for island in result if island.start < surest.end and island.end > surest.start
    ]
    assert len(halves) == 2 and halves[0].end <= middle < middle + 10 <= halves[1].start
    assert not result.posterior()[middle : middle + 10].any()


def test_a_cpg_rich_repeat_is_no_island(human_dna):
    """The stretches that the classical thresholds accept are mostly Alu repeats."""
    alus = [i for i in range(len(human_dna)) if human_dna.startswith("GCCTGTAATCCCAGCACTTTG", i)]
    track = find_cpg_islands(human_dna, tracks=True).posterior()
    assert len(alus) > 50 and track[np.array(alus) + 100].mean() < 0.03


@pytest.mark.parametrize("threshold", [0, 0.05, 0.5, 0.8])
def test_a_threshold_holds_for_every_base(human_dna, found, surest, threshold):
    islands = find_cpg_islands(human_dna, threshold=threshold)
    assert all(found.posterior()[i.start : i.end].min() >= threshold - 0.0051 for i in islands)
    assert all(island.attributes["observed_expected"] >= 0.6 for island in islands)
    assert any(island.start < surest.end and surest.start < island.end for island in islands)


def test_the_minimum_length_drops_short_islands(human_dna, found):
    longer = [call for call in calls(found) if call[1] - call[0] >= 1000]
    assert 0 < len(longer) < len(found)
    assert calls(find_cpg_islands(human_dna, min_length=1000)) == longer


@pytest.mark.parametrize("reach", [300, 1000, 10_000])
def test_a_promoter_alone_keeps_its_island(human_dna, surest, reach):
    middle = (surest.start + surest.end) // 2
    result = find_cpg_islands(human_dna[middle - reach : middle + reach])
    assert result.summary["model"] == "human"
    assert any(i.start < reach < i.end and i.probability > 0.4 for i in result)


def test_a_promoter_is_found_among_unknown_bases(human_dna, surest):
    assert len(find_cpg_islands("N" * 5_000_000 + human_dna[surest.start - 500 : surest.end + 500]))


def test_a_genome_without_depletion_is_said_to_be_one(
    hmmgene, write_fasta, bacterial_dna, tmp_path
):
    finished = hmmgene("cpg", write_fasta("b.fa", {"b": bacterial_dna}), "-o", tmp_path)
    summary = json.loads((tmp_path / "b.cpg.json").read_text())
    assert finished.status == 0 and "no CpG depletion" in finished.err
    assert "--definition ucsc" in finished.err
    assert (summary["model"], summary["cpg_depleted"]) == ("none", False)
    assert summary["counts"]["islands"] == 0


@pytest.mark.parametrize("name", ["human", str(STORED_MODELS / "cpg" / "human.npz")], ids=len)
def test_forcing_a_human_model_on_a_bacterium_warns(bacterial_dna, caplog, name):
    assert find_cpg_islands(bacterial_dna[:50_000], model=name).summary["model"] == name
    assert "no CpG depletion" in caplog.text


@pytest.mark.parametrize(
    ("length", "background", "island", "name"),
    [
        (200_000, (0.42, 0.2), (0.65, 0.9), "human"),
        (1_100_000, (0.42, 0.2), (0.65, 0.9), "human, adapted"),
        (200_000, (0.38, 0.45), (0.58, 1.0), "human, adapted"),
        (1_100_000, (0.38, 0.45), (0.5, 1.0), "self-trained"),
    ],
)
def test_other_genomes_get_a_fitting_model(
    planted, base_f1, tmp_path, length, background, island, name
):
    text, spans = planted(length, background, island)
    result = find_cpg_islands(text, tracks=True)
    assert result.summary["model"] == name and base_f1(result, spans) > 0.8
    assert_mirrored(text, result)
    result.save_model(tmp_path / "used.npz")
    assert calls(find_cpg_islands(text, model=tmp_path / "used.npz")) == calls(result)


def test_adapting_learns_the_repeats_of_the_genome(planted):
    text, spans = planted(1_100_000, (0.42, 0.2))
    unit = text[spans[0][0] :][:400]
    pieces = [text[start : start + 20_000] for start in range(20_000, len(text), 30_000)]
    genome = unit.join(pieces + [piece[::-1].replace("CG", "CA") for piece in pieces])

    def copies_called(**options):
        return sum(
            unit[150:250] in genome[i.start : i.end] for i in find_cpg_islands(genome, **options)
        )

    assert copies_called(model="human") > 50 and copies_called() <= 1


def test_self_training_invents_no_islands(planted):
    result = find_cpg_islands(planted(1_100_000, (0.4, 0.45), (0.4, 0.45))[0])
    assert (result.summary["model"], len(result)) == ("self-trained", 0)


@pytest.mark.parametrize("name", [None, "human"])
@pytest.mark.parametrize(
    "text", ["A", "CG", "N" * 5000, "A" * 5000, "CG" * 5000, "N" * 50 + "CGN" * 99]
)
def test_awkward_sequences_give_valid_results(text, name):
    result = find_cpg_islands(text, model=name, tracks=True)
    assert len(result) <= 1 and 0 <= result.posterior().min() <= result.posterior().max() <= 1
    json.dumps(result.summary, allow_nan=False)


def test_mouse_repeats_choose_the_mouse_model(planted):
    human, mouse = (model.load_model(name).repeats for name in ("human", "mouse"))
    # A repeat's code holds the bases on its left and its right, each from the CpG outwards.
    digits = np.setdiff1d(mouse, human)[::20, None] >> np.arange(30, -1, -2) & 3
    flanks = ["".join("ACGT"[digit] for digit in row) for row in digits]
    text = planted(200_000, (0.42, 0.2))[0]
    pieces = (text[500 * n :][:500] + f"{f[7::-1]}CG{f[8:]}" for n, f in enumerate(flanks))
    assert find_cpg_islands("".join(pieces)).summary["model"] == "mouse"
