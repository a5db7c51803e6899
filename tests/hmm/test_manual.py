"""The code of the library's pages runs in one session, and prints what they say."""

import re
import shlex
from pathlib import Path

import matplotlib
import numpy as np
import pytest

from hmmgene import hmm

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("page", ["tutorial", "hmm"])
def test_page(page, tmp_path, monkeypatch, capsys, hmmgene):
    text, session = (ROOT / f"docs/{page}.md").read_text(encoding="utf-8"), {}
    (tmp_path / "example").symlink_to(ROOT / "example")
    monkeypatch.chdir(tmp_path)
    with matplotlib.rc_context({"backend": "agg"}), np.printoptions():
        for language, block in re.findall(r"^```(\w+)\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
            if language == "python":
                exec(block, session)
            elif language == "text":
                assert capsys.readouterr().out == block
            elif language == "toml":
                Path("model.toml").write_text(block)
                assert hmm.load("model.toml").states
            else:
                for command in block.splitlines():
                    assert hmmgene(*shlex.split(command)[1:]).status == 0
    assert list(tmp_path.glob("segments/*.bw"))
    for image in re.findall(r"\(images/(.+?)\)", text):
        assert (tmp_path / image).stat().st_size and (ROOT / "docs/images" / image).exists()
