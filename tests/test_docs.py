"""The manual's `bash` and `python` blocks run as written, in order, in a new project."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

PAGES = [
    "commands",
    "auto",
    "rna",
    "broken-genes",
    "inputs",
    "outputs",
    "python",
    "cpg",
    "prokaryotes",
    "eukaryotes",
    "evaluate",
    "migrating",
    "report",
    "workflow",
]

DOCS = Path(__file__).parent.parent / "docs"
INTERPRETERS = {"bash": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


@pytest.mark.parametrize("page", PAGES)
def test_examples_run(page, hmmgene, tmp_path):
    text = (DOCS / f"{page}.md").read_text(encoding="utf-8")
    blocks = re.findall(r"^```(bash|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert blocks
    hmmgene("init", tmp_path)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, code in blocks:
        done = subprocess.run(
            [*INTERPRETERS[language], code],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"
