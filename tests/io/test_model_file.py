"""The one loader of annotator models, on files that are old, damaged or oversized."""

import io
import tracemalloc
import zipfile

import numpy as np
import pytest

from hmmgene.compute.networks import NamedNetwork, Perceptron
from hmmgene.errors import InputError
from hmmgene.io.model_file import ModelFile, ModelFormat


def build(file):
    return file.array("table", np.float32, [None, 2]), file.network("net", ["a", "b", "c"])


def rename_table(file):
    return file._replace(arrays={**file.arrays, "table": file.arrays["old_table"]})


FORMAT = ModelFormat("toy", 2, build, {1: rename_table})


def toy(version=2, inputs=("b", "a"), **arrays):
    network = NamedNetwork(inputs, Perceptron.random(2, 16, np.random.default_rng(0)))
    file = ModelFile("toy", version, {}, arrays or {"table": np.ones((3, 2))})
    return file.with_networks({"net": network}).to_bytes()


@pytest.fixture
def load(tmp_path):
    def from_bytes(content):
        (tmp_path / "model.npz").write_bytes(content)
        return FORMAT.read(tmp_path / "model.npz")

    return from_bytes


def test_an_older_version_is_upgraded(load):
    table, network = load(toy(1, old_table=np.full((3, 2), 7)))
    assert table.tolist() == [[7, 7]] * 3
    assert network.inputs == ("b", "a")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (toy(table=np.array([[1, np.nan]])), "table holds a value that is not a finite number"),
        (toy(table=np.array([[1, 1e300]])), "not a finite number"),
        (toy(table=np.ones((2, 3))), "table has the wrong shape"),
        (toy(table=np.array([["a", "b"]])), "damaged toy model"),
        (toy(other=np.ones(1)), "it has no 'table'"),
        (toy(inputs=("a", "z")), "unknown input, 'z'"),
        (toy(inputs=("a",)), "net.hidden has the wrong shape"),
        (toy(3), "needs a newer hmmgene"),
        (b"", "damaged, or not a toy model"),
    ],
    ids=range(9),
)
def test_faults_are_named(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


def test_no_damaged_byte_gives_a_traceback_or_another_model(load):
    whole, refused = toy(), 0
    table, network = load(whole)
    for position in range(len(whole)):
        damaged = bytearray(whole)
        damaged[position] ^= 0xFF if position % 2 else 0x01
        try:
            found_table, found_network = load(bytes(damaged))
        except InputError:
            refused += 1
        else:
            assert np.array_equal(found_table, table)
            assert all(map(np.array_equal, found_network.perceptron, network.perceptron))
    assert refused > len(whole) // 2


def with_member(content, name, size):
    buffer = io.BytesIO(content)
    with zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, bytes(size))
    return buffer.getvalue()


def test_an_unused_member_is_not_read(load):
    content = with_member(toy(), "unused.npy", 30_000_000)
    tracemalloc.start()
    load(content)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000


def test_oversized_arrays_are_refused_unread(load, monkeypatch):
    monkeypatch.setattr("hmmgene.io.model_file.MOST_ARRAY_BYTES", 2_000_000)
    with pytest.raises(InputError, match="more than 2 MB"):
        load(with_member(toy(other=np.ones(1)), "table.npy", 3_000_000))


def test_a_model_is_read_again_only_when_its_file_changes(tmp_path):
    path = tmp_path / "model.npz"
    path.write_bytes(toy())
    assert FORMAT.load(path) is FORMAT.load(path)
    path.write_bytes(toy(table=np.zeros((40, 2))))
    assert len(FORMAT.load(path)[0]) == 40
