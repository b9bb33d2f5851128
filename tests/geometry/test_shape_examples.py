"""The examples on shapes. bench/examples.py trains them in full."""

from pathlib import Path

import numpy as np
import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("poisson_holes", 256**2 * (1 - 4 * np.pi * 0.1**2)),
        ("poisson_boltzmann", 256**2 * (1 - np.pi * 0.3 / 4)),
        ("backward_step", 320 * 160 * 0.75),
        ("heat_ball", 128 * 64),
        ("poisson_100d", 64**2),
    ],
)
def test_without_inputs_the_solution_covers_its_domain(evaluate, name, points):
    flags = ("--output", "u_eval", "--plot", "a.png", "-o", "a.npy", "--device", "interpreter")
    evaluate.command("run", EXAMPLES / f"{name}.jf", *flags)
    u = np.load("a.npy")
    assert len(u) == pytest.approx(points, rel=0.02)
    assert 0 < u.std() < np.inf
