"""Shortened runs of the examples. bench/examples.py runs them in full."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from cavity_flow import converged_velocity
from examples import read_choice, train
from references import CASES, Case, grid

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("JETFUSE_BUILD", ROOT / "build"))
COMMAND = os.environ.get("JETFUSE", str(BUILD / "jetfuse"))
DATA = ROOT.parent / "shared/data"


def read_case(name):
    try:
        return CASES[name](DATA, 0)
    except FileNotFoundError:
        pytest.skip(f"the reference for {name} is not in {DATA}")


def rows_of(case, rows):
    given = {name: array[rows] if array.ndim else array for name, array in case.given.items()}
    return Case(given, {name: array[rows] for name, array in case.expected.items()})


def error_of(choice, case):
    command = [COMMAND, "train", *read_choice(choice)[1]]
    return train(command, case, cache=str(BUILD / "tests/cache")).error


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
    case = read_case(name)
    if name == "allen_cahn":  # a short run has not opened up the later times yet
        case = rows_of(case, case.given["t_eval"][:, 0] <= 0.4)
    assert error_of(f"{name} {flags}", case) < allowed


@pytest.mark.parametrize(
    ("name", "end", "allowed"), [("kdv", 0.25, 1e-2), ("kuramoto_sivashinsky", 1 / 16, 3e-2)]
)
def test_the_first_window(name, end, allowed):
    case = read_case(name)
    case = rows_of(case, np.flatnonzero(case.given["t_eval"] < end)[::37])
    one_look = "--time-limit 1e-9 --sync-interval 16"
    assert error_of(f"{name} N=192 K=48 {one_look} --device interpreter", case) < allowed


def test_fast_cavity_agrees_with_finite_differences_in_a_slow_flow():
    x, y = grid(np.linspace(0, 1, 17), np.linspace(0, 1, 17))
    u, v = converged_velocity(100, 17, cells=24).reshape(2, -1, 1)
    case = Case({"x_eval": x, "y_eval": y}, {"u_eval": u, "v_eval": v})
    assert error_of("fast_cavity nu=0.01 N=160 --steps 16 --device interpreter", case) < 0.25


@pytest.mark.parametrize(
    "name",
    [
        "poisson_holes",
        "poisson_boltzmann",
        "backward_step",
        "heat_ball",
        "poisson_100d",
        "allen_cahn_wide",
    ],
)
def test_the_benchmark_can_score(name):
    case = rows_of(read_case(name), slice(20))
    sizes = "N=16" if name == "allen_cahn_wide" else "N=16 K=8"
    assert np.isfinite(error_of(f"{name} {sizes} --steps 1 --device interpreter", case))


def jetfuse(*words):
    variables = os.environ | {"JETFUSE_CACHE_DIR": str(BUILD / "tests/cache")}
    subprocess.run([COMMAND, *map(str, words)], env=variables, check=True, capture_output=True)


def test_a_hash_grid_learns_fine_rings(tmp_path):
    flags = ("--steps", "100", "N=2048", "--output", "u_eval,at", "-o", tmp_path / "fit.npz")
    jetfuse("train", ROOT / "examples/hash_grid_fit.jf", *flags)
    found = np.load(tmp_path / "fit.npz")
    rings = np.sin(60 * (found["at"] ** 2).sum(1, keepdims=True))
    assert np.linalg.norm(found["u_eval"] - rings) < 0.1 * np.linalg.norm(rings)


def test_the_stars_take_a_step(tmp_path):
    random = np.random.default_rng(0)
    x, v, mass = random.normal(size=(70, 3)), random.normal(size=(70, 3)), random.random((70, 1))
    np.savez(tmp_path / "stars.npz", x=x, v=v, mass=mass)
    jetfuse("run", ROOT / "examples/nbody.jf", tmp_path / "stars.npz", "-o", tmp_path / "next.npz")
    apart = (x + 0.005 * v)[None] - (x + 0.005 * v)[:, None]
    pull = mass * apart / ((apart**2).sum(2, keepdims=True) + 0.05**2) ** 1.5
    found = np.load(tmp_path / "next.npz")["v_next"]
    np.testing.assert_allclose(found, v + 0.01 * pull.sum(1), atol=1e-5)


def test_mre_helmholtz_recovers_its_modulus():
    variables = os.environ | {"JETFUSE_CACHE_DIR": str(BUILD / "tests/cache")}
    printed = subprocess.check_output([BUILD / "examples/mre_helmholtz"], env=variables, text=True)
    found = complex(re.search(r"recovered modulus: (\S+)i Pa", printed)[1] + "j")
    assert np.abs(found / (3000 + 600j) - 1) < 0.01
