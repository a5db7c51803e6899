"""Runs the `hmmgene` command from this copy of the package, installed or not.

A rule's conda environment holds only the dependencies, and the code always matches the rules.
"""

import importlib.machinery
import importlib.util
import runpy
import sys
from pathlib import Path

if __name__ == "__main__":
    spec = importlib.machinery.PathFinder.find_spec("hmmgene", [str(Path(__file__).parents[2])])
    assert spec and spec.loader
    sys.modules["hmmgene"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["hmmgene"])
    runpy.run_module("hmmgene", run_name="__main__")
