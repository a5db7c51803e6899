import os
import stat

import pytest

from hmmgene.errors import InputError
from hmmgene.io.atomic import atomic_open, draft, staged_folder


def test_files_appear_together_and_only_at_the_end(tmp_path, contents):
    with staged_folder(tmp_path) as stage:
        draft(stage, "a.txt").write_text("1")
        draft(stage, "b.txt").write_text("2")
        assert not list(tmp_path.rglob("*.txt"))
    assert contents(tmp_path) == {"a.txt": b"1", "b.txt": b"2"}


def test_a_failure_keeps_the_earlier_file(tmp_path, contents):
    (tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_open(tmp_path / "a") as file:
        file.write("new")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"a": b"old"}


def test_nothing_moves_if_one_name_is_taken_by_a_folder(tmp_path):
    (tmp_path / "b").mkdir()
    with pytest.raises(InputError, match="is a folder"), staged_folder(tmp_path) as stage:
        draft(stage, "a").touch()
        draft(stage, "b").touch()
    assert os.listdir(tmp_path) == ["b"]


def test_an_input_is_safe_under_any_name(tmp_path):
    (source := tmp_path / "genome.fa").write_text("bases")
    (tmp_path / "link").symlink_to(source)
    with (
        pytest.raises(InputError, match="is an input"),
        atomic_open(tmp_path / "link", "w", [source]),
    ):
        pass
    assert source.read_text() == "bases"


def test_permissions_are_those_of_any_new_file(tmp_path):
    (tmp_path / "plain").touch()
    with atomic_open(tmp_path / "ours"):
        pass
    assert len({stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()}) == 1


def test_a_redirected_stream_is_appended_to(tmp_path):
    (log := tmp_path / "all").write_text("old ")
    with open(log, "a") as stream, atomic_open(f"/dev/fd/{stream.fileno()}") as file:
        file.write("new")
    assert log.read_text() == "old new"
