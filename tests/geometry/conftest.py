"""Evaluates .jf texts with $JETFUSE, or build/jetfuse, in a folder of its own."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = str(Path(os.environ.get("JETFUSE", ROOT / "build/jetfuse")).resolve())


class Evaluator:
    """Uses the interpreter, in f64, unless the flags say otherwise."""

    def command(self, *arguments, status=0):
        done = subprocess.run([COMMAND, *arguments], capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stderr
        assert "Sanitizer" not in done.stderr
        assert "warning" not in done.stderr
        return done

    def run(self, text, *flags, status=0):
        Path("t.jf").write_text(text)
        defaults = ("--device", "interpreter", "--dtype", "f64")
        return self.command("run", "t.jf", *defaults, *flags, status=status)

    def __call__(self, text, *flags, **inputs):
        if inputs:
            np.savez("in.npz", **inputs)
        self.run(text, "-o", "out.npz", *flags, *(["in.npz"] if inputs else []))
        return dict(np.load("out.npz"))

    def error(self, text):
        return self.run(text, status=1).stderr

    def draw(self, distribution, dimension, *flags, rows=4000):
        return self(f"draw p[{rows}, {dimension}] = {distribution}\noutput p", *flags)["p"]


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Evaluator()
