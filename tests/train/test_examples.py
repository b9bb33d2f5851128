"""Shortened runs of the examples. bench/examples.py runs them in full."""

import importlib.util
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("JETFUSE_BUILD", ROOT / "build"))
COMMAND = os.environ.get("JETFUSE", str(BUILD / "jetfuse"))
DATA = ROOT.parent / "shared/data"

spec = importlib.util.spec_from_file_location("examples", ROOT / "bench/examples.py")
examples = importlib.util.module_from_spec(spec)
spec.loader.exec_module(examples)


@pytest.mark.parametrize(
    ("name", "flags", "allowed"),
    [
        ("burgers", "--steps 45 N=768", 2e-2),
        ("allen_cahn", "--steps 30 N=512 K=128", 0.1),
        ("helmholtz_2d", "--steps 35 N=1536", 5e-3),
        ("cavity", "--steps 30 N=384", 0.1),
        ("burgers_inverse", "--steps 80 N=512", 0.3),
    ],
)
def test_shortened_example(name, flags, allowed):
    try:
        case = examples.EXAMPLES[name](DATA, 0)
    except FileNotFoundError:
        pytest.skip(f"the reference for {name} is not in {DATA}")
    if name == "allen_cahn":  # a short run has not opened up the later times yet
        early = case.given["t_eval"][:, 0] <= 0.4
        case = examples.Case(
            *({k: v[early] for k, v in arrays.items()} for arrays in (case.given, case.expected))
        )
    command = [COMMAND, "train", str(ROOT / f"examples/{name}.jf"), *flags.split()]
    _, error = examples.train(command, case, cache=str(BUILD / "tests/cache"))
    assert error < allowed


def test_mre_helmholtz_recovers_its_modulus():
    variables = os.environ | {"JETFUSE_CACHE_DIR": str(BUILD / "tests/cache")}
    printed = subprocess.check_output([BUILD / "examples/mre_helmholtz"], env=variables, text=True)
    found = complex(re.search(r"recovered modulus: (\S+)i Pa", printed)[1] + "j")
    assert np.abs(found / (3000 + 600j) - 1) < 0.01
