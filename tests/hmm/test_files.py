import re

import numpy as np
import pytest

from hmmgene import hmm
from hmmgene.errors import InputError

TEXT = """\
format = "hmmgene-hmm"
version = 1
emission = "categorical"
symbols = ["H", "T"]

[states.fair]  # a comment
start = 1
transitions = { fair = 0.9, loaded = 0.1 }
probabilities = [0.5, 0.5]

[states.loaded]
transitions = [0.2, 0.8]
probabilities = { H = 1 }
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_written_by_hand(tmp_path, encoding, newline):
    (path := tmp_path / "coin.toml").write_text(TEXT, encoding, newline=newline)
    model = hmm.load(path)
    assert (model.states, model.start.tolist()) == (("fair", "loaded"), [1, 0])
    assert model.transitions.tolist() == [[0.9, 0.1], [0.2, 0.8]]
    assert model.emission.probabilities.tolist() == [[0.5, 0.5], [1, 0]]


@pytest.mark.parametrize(
    "emission",
    [
        hmm.Categorical([[1 / 3, 2 / 3], [1e-300, 1]], [1, 6]),
        hmm.Categorical([[0.5, 0.5], [0.1, 0.9]]),
        hmm.DnaContext(np.random.default_rng(0).dirichlet(np.ones(4), 2)),
        hmm.DnaContext(np.random.default_rng(0).dirichlet(np.ones(4), (2, 16))),
        hmm.Gaussian([0, 1], [1, 2]),
        hmm.Gaussian(np.eye(2), [np.eye(2) + 0.1] * 2),
        hmm.GaussianMixture([[0.5, 0.5]] * 2, [[0, 1], [2, 3]], np.ones((2, 2))),
        hmm.Poisson([1, 2]),
        hmm.LogLikelihoods(2),
    ],
)
@pytest.mark.parametrize("states", [None, ['a "b".c', "é\n\x7f"]])
def test_a_saved_model_loads_unchanged(tmp_path, emission, states):
    parts = [1 / 3, 2 / 3], [[0, 1], [1 / 7, 6 / 7]], emission
    for model in hmm.HMM(*parts, states), hmm.HSMM(*parts, [[0, 1], [1]], states, censored=False):
        hmm.save(model, tmp_path / "model.toml")
        loaded = hmm.load(tmp_path / "model.toml")
        assert type(loaded) is type(model)
        for name in "states", "start", "transitions", "durations", "censored":
            assert np.array_equal(getattr(loaded, name, 0), getattr(model, name, 0))
        for name in *emission.per_state, *emission.shared:
            assert np.array_equal(getattr(loaded.emission, name), getattr(emission, name))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "version = 2", "needs a newer hmmgene"),
        ('format = "hmmgene-hmm"', "", "not a model file"),
        ('"categorical"', '"categoricl"', "did you mean 'categorical'"),
        ("loaded = 0.1", "laoded = 0.1", "state 'fair': transitions: unknown state 'laoded'"),
        ("loaded = 0.1", "loaded = 0.2", "state 'fair': transitions sums to 1.1"),
        ("[0.5, 0.5]", "[0.5, 0.25, 0.25]", "3 numbers for 2 symbols"),
        ("[0.5, 0.5]", "[.5, .5]", ":9: not valid TOML"),
        ("[0.5, 0.5]", "[0,5, 0,5]", "sums to 10"),
        ("[0.5, 0.5]", "[nan, 1]", "is NaN"),
        ("probabilities = { H = 1 }", "", "state 'loaded': the key 'probabilities' is missing"),
        ("start = 1", "strat = 1", "did you mean 'start'"),
        ("start = 1", "durations = [1]", "'durations' is missing"),
        ("[states.loaded]", "[states.fair]", "twice"),
    ],
)
def test_a_faulty_file_names_the_place_and_the_cause(tmp_path, old, new, message):
    (path := tmp_path / "coin.toml").write_text(TEXT.replace(old, new))
    with pytest.raises(InputError, match=r"coin\.toml.*" + re.escape(message)):
        hmm.load(path)


def test_damage_never_escapes_as_another_exception(tmp_path):
    rng, path, refused = np.random.default_rng(0), tmp_path / "model.toml", 0
    values = ["1", '"x"', "[]", "{}", "[[1]]", "true", "1979-05-27", "{ a = [1] }", "[{}]", "1e999"]
    for _ in range(300):
        lines = TEXT.replace("categorical", rng.choice(["categorical", "dna"])).splitlines()
        lines[3] *= "categorical" in lines[2]
        index = rng.integers(len(lines))
        lines[index] = f"{lines[index].split('=')[0]}= {rng.choice(values)}"
        path.write_text("\n".join(lines))
        try:
            hmm.load(path)
        except InputError as error:
            refused += "\n" not in str(error)
    assert refused > 270


def many_states(header, state, count):
    tables = (f"[states.s{n}]\ntransitions = {{ s0 = 1 }}\n{state}\n" for n in range(count))
    return f'format = "hmmgene-hmm"\nversion = 1\n{header}\n' + "".join(tables)


HUGE = {
    "key": lambda: TEXT + "a." * 20_000 + "a = 1",
    "quoted key": lambda: TEXT + "\"a#\" . 'b'." * 10_000 + "a = 1",
    "header": lambda: TEXT + "[" + "a." * 20_000 + "a]",
    "inline key": lambda: TEXT + 'x = { y = """\n""", ' + "a." * 20_000 + "a = 1 }",
    "covariances": lambda: many_states(
        'emission = "gaussian"', f"means = {[0] * 20_000}\ncovariances = 1", 1
    ),
    "symbols": lambda: many_states(
        f'emission = "categorical"\nsymbols = {list(range(40_000))}',
        "probabilities = { 0 = 1 }",
        900,
    ),
    "durations": lambda: many_states(
        'emission = "poisson"', "rates = 1\ndurations = [1]", 900
    ).replace("[1]", str([0] * 40_000 + [1]), 1),
}


@pytest.mark.parametrize("kind", HUGE)
def test_a_small_file_cannot_ask_for_gigabytes(tmp_path, kind):
    (path := tmp_path / "model.toml").write_text(HUGE[kind]())
    with pytest.raises(InputError, match=r"dotted parts|limit"):
        hmm.load(path)


def test_dots_in_text_and_comments_are_no_key(tmp_path):
    dotted = "a." * 50
    text = TEXT.replace("symbols", f'description = "{dotted}"  # {dotted}\nsymbols')
    (path := tmp_path / "model.toml").write_text(text)
    assert hmm.load(path).states == ("fair", "loaded")
