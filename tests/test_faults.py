"""Whole processes that are killed, or that cannot write."""

import os
import pty
import resource
import signal
import subprocess
import sys
import termios

import pytest

# The command stops with its files half written, and says so.
STALLING = """
import sys, time
from hmmgene.cli import main as cli
from hmmgene.running import statistics
statistics.Statistics.add = lambda *_: (print(flush=True), time.sleep(20))
sys.exit(cli.main())
"""


@pytest.fixture
def earlier(hmmgene, write_fasta, human_dna, tmp_path, contents):
    """A command's arguments, once it has succeeded, and a check that its results are intact."""
    out = tmp_path / "out"
    arguments = ["cpg", str(write_fasta("s.fa", {"a": human_dna})), "-o", str(out)]
    assert hmmgene(*arguments).status == 0
    results = contents(out)

    def intact():
        return {p.name: p.read_bytes() for p in out.rglob("s.*") if p.suffix != ".part"} == results

    return [*arguments, "--min-length", "400"], intact


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_kill_harms_nothing(number, earlier, tmp_path):
    arguments, intact = earlier
    with subprocess.Popen(
        [sys.executable, "-c", STALLING, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        assert list(tmp_path.rglob("*.part"))
        process.send_signal(number)
        err = process.stderr.read()
    assert intact()
    if number != signal.SIGKILL:
        assert err == b"hmmgene: error: interrupted\n"
        assert process.returncode in (-number, 128 + number)
        assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize("share", [0.02, 0.5, 0.9, 0.9999])
def test_a_full_disk_harms_nothing(share, earlier, tmp_path):
    arguments, intact = earlier
    room = int(share * (tmp_path / "out" / "s.cpg.bw").stat().st_size)
    finished = subprocess.run(
        [sys.executable, "-B", "-m", "hmmgene", *arguments],  # or Python would cut its bytecode
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert finished.returncode == 1
    assert finished.stderr.startswith(f"hmmgene: error: {tmp_path / 'out'}: cannot write here")
    assert finished.stderr.count("\n") == 1
    assert intact() and not list(tmp_path.rglob(".*"))


def test_standard_input_leaves_nothing_behind(tmp_path, human_dna):
    (scratch := tmp_path / "scratch").mkdir()
    for text, status in [(f">a\n{human_dna}", 0), (">a\nEEE", 1)]:
        command = [sys.executable, "-m", "hmmgene", "cpg", "-", "-o", tmp_path]
        settings = os.environ | {"TMPDIR": str(scratch)}
        assert subprocess.run(command, input=text.encode(), env=settings).returncode == status
        assert "CpG_island" in (tmp_path / "stdin.cpg.gff3").read_text()
        assert not list(scratch.iterdir())


def test_a_folder_that_cannot_be_made(hmmgene, write_fasta):
    path = write_fasta("s.fa", {"a": "ACGT"})
    for folder in (path, path / "out"):
        message = f"hmmgene: error: {folder}: cannot write here: not a directory\n"
        assert hmmgene("cpg", path, "-o", folder) == (1, "", message)


def test_progress_shows_on_a_terminal(earlier):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, (24, 80))
    shown = b""
    command = [sys.executable, "-c", STALLING, *earlier[0]]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs) as process:
        os.close(theirs)
        while b"1.0 Mb annotated" not in shown:
            shown += os.read(ours, 1000)
        process.terminate()
    os.close(ours)
    assert b"\r" in shown
