"""The kernel cache, as separate processes meet it."""

import os
import subprocess
import sys

import pytest

from hmmgene.compute import jit

CALLEE = """
from hmmgene.compute.jit import inline

@inline
def step(x):
    return x + {}
"""
CALLER = """
import logging
from callee import step
from hmmgene.compute.jit import kernel

@kernel
def twice(x):
    return step(step(x))

logging.basicConfig(level="INFO")
print(twice(1))
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    (tmp_path / "caller.py").write_text(CALLER)

    def launch(**variables):
        settings = {"HMMGENE_CACHE": tmp_path / "cache", "NUMBA_DISABLE_JIT": "0"} | variables
        return subprocess.Popen(
            [sys.executable, "-B", tmp_path / "caller.py"],
            env=os.environ | {name: str(value) for name, value in settings.items()},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    return launch


def outcome(process):
    """The result, and whether the process said that it was compiling."""
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, err
    return int(out), "compiling" in err


def test_first_runs_that_start_together_compile_once(start):
    processes = [start() for _ in range(3)]
    assert sorted(map(outcome, processes)) == [(3, False), (3, False), (3, True)]


def test_a_changed_callee_in_another_file_is_noticed(start, tmp_path):
    assert outcome(start()) == (3, True)
    (tmp_path / "callee.py").write_text(CALLEE.format(5))
    assert outcome(start()) == (11, True)


def test_a_damaged_cache_is_mended(start, tmp_path):
    outcome(start())
    for path in (tmp_path / "cache").iterdir():
        path.write_bytes(path.read_bytes()[:-20] + b"damage")
    assert [outcome(start()) for _ in range(2)] == [(3, True), (3, False)]


def test_an_unusable_home_falls_back_to_the_temporary_folder(start, tmp_path):
    blocked = tmp_path / "caller.py"  # even root cannot make a folder inside a file
    settings = {"HMMGENE_CACHE": "", "HOME": blocked, "XDG_CACHE_HOME": "", "TMPDIR": tmp_path}
    assert [outcome(start(**settings)) for _ in range(2)] == [(3, True), (3, False)]
    assert not list(tmp_path.rglob("__pycache__"))


def test_changed_fast_math_flags_change_the_fingerprint(monkeypatch):
    def total(values):
        return values.sum()

    before = jit.reducing_kernel(total).fingerprint
    monkeypatch.setattr(jit, "_FAST_MATH", {"contract"})
    assert jit.reducing_kernel(total).fingerprint != before


def test_code_without_bounds_checks_is_not_reused_for_a_run_with_them(start):
    outcome(start(NUMBA_BOUNDSCHECK=0))
    assert outcome(start(NUMBA_BOUNDSCHECK=1)) == (3, True)
