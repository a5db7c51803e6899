import logging
from dataclasses import replace

import numpy as np
import pytest

from hmmgene.annotators.eukaryote.model import GENERAL, KIND, load_model
from hmmgene.errors import InputError
from hmmgene.io.model_file import open_model, stored_model_names
from hmmgene.sequence.genetic_codes import CODONS, genetic_code


@pytest.mark.parametrize("name", stored_model_names(KIND))
def test_every_stored_model_finds_a_long_gene_like_its_own(find, name):
    rng = np.random.default_rng(0)
    usage = load_model(name).tables.coding[2].reshape(64, 64).sum(0) * ~genetic_code(1).is_stop[:64]
    codons = "".join(rng.choice(CODONS, 1500, p=usage / usage.sum()))
    left, right = ("".join(rng.choice(list("AACGTT"), 2000)) for _ in range(2))
    genes = find(f"{left}CAAAATG{codons}TAA{right}", model=name, threshold=0)
    assert max(len(gene.protein) for gene in genes) > 1200


def test_a_model_survives_its_file(trained, tmp_path):
    assert load_model(trained[0]).to_bytes() == trained[0].read_bytes()


def _with_nan(array):
    damaged = array.copy()
    damaged.flat[0] = np.nan
    return damaged


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("content", lambda array: array[:2]),
        ("signal_odds", _with_nan),
        ("lengths", np.negative),
        ("screen_donor.hidden", _with_nan),
        ("network.exon_layer", _with_nan),
        ("network.end_layers", lambda array: array[:, 1:]),
        ("repeats.copies", lambda array: np.append(array, array.dtype.type(3))),
    ],
)
def test_a_damaged_array_is_refused(trained, tmp_path, name, damage):
    with open_model(trained[0], KIND) as file:
        arrays = {**file.arrays, name: damage(file.arrays[name])}
    (tmp_path / "model.npz").write_bytes(file._replace(arrays=arrays).to_bytes())
    with pytest.raises(InputError, match=f"damaged eukaryote model: {name}"):
        load_model(tmp_path / "model.npz")


@pytest.mark.parametrize("network", ["exon", "screen_exon"])
def test_an_unknown_input_is_refused(trained, tmp_path, network):
    with open_model(trained[0], KIND) as file:
        file = file._replace(arrays=dict(file.arrays))
    file.header["inputs"][network][0] = "moon_phase"
    (tmp_path / "model.npz").write_bytes(file.to_bytes())
    with pytest.raises(InputError, match="moon_phase"):
        load_model(tmp_path / "model.npz")


def test_a_calibration_with_a_nan_is_refused(tmp_path):
    model = load_model(GENERAL)
    damaged = replace(model, calibration=model.calibration._replace(genes=(np.nan, 1, 1, 0)))
    (tmp_path / "model.npz").write_bytes(damaged.to_bytes())
    with pytest.raises(InputError, match="calibration"):
        load_model(tmp_path / "model.npz")


@pytest.mark.parametrize(("model", "fits"), [("cerevisiae", False), ("arabidopsis", True)])
def test_a_model_of_another_species_gets_a_warning(find, arabidopsis_dna, caplog, model, fits):
    with caplog.at_level(logging.WARNING, "hmmgene"):
        find(arabidopsis_dna, model=model)
    assert ("does not fit" not in caplog.text) == fits
    assert fits or "exons each of mean probability" in caplog.text
