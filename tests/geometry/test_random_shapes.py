"""Random combinations of parts on a lattice, where faces often coincide, against plain tests of
being inside. $JETFUSE_RANDOM_SHAPES asks for more."""

import os

import numpy as np
import pytest


def turn(a, b):
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def random_triangle(random):
    v = random.integers(0, 4, (3, 2))
    if turn(v[1] - v[0], v[2] - v[0]) == 0:
        return random_triangle(random)

    def holds(p):
        return np.abs(sum(np.sign(turn(v[i] - v[i - 1], p - v[i])) for i in range(3))) == 3

    return f"polygon({v.tolist()})", holds


def random_part(random, dimension):
    kind, centre = random.integers(4), random.integers(1, 3, dimension)
    radius = random.choice([0.5, 1, 1.5])
    if kind < 2:
        low = random.integers(0, 3, dimension)
        high = low + random.integers(1, 3, dimension)
        return f"box({low.tolist()}, {high.tolist()})", lambda p: ((p > low) & (p < high)).all(-1)
    if kind == 2 or dimension > 3:
        text = f"ball({centre.tolist()}, {radius})"
        return text, lambda p: np.linalg.norm(p - centre, axis=-1) < radius
    if dimension == 2:
        return random_triangle(random)
    axis = random.permutation(random.choice([[-1, 0, 0], [1, 0, 0], [2, 0, 0], [1, 1, 0]]))

    def holds(p):
        along = (p - centre) @ axis / (axis @ axis)
        across = np.linalg.norm(p - centre - along[..., None] * axis, axis=-1)
        return (along > 0) & (along < 1) & (across < radius)

    return f"cylinder({centre.tolist()}, {(centre + axis).tolist()}, {radius})", holds


def random_shape(random, dimension, parts):
    if parts == 1:
        return random_part(random, dimension)
    left = random.integers(1, parts)
    (a, in_a), (b, in_b) = (random_shape(random, dimension, n) for n in (left, parts - left))
    mark = random.choice(list("|||--&"))
    combine = {"|": np.logical_or, "&": np.logical_and, "-": np.greater}[mark]
    return f"({a} {mark} {b})", lambda p: combine(in_a(p), in_b(p))


@pytest.mark.parametrize("seed", range(int(os.environ.get("JETFUSE_RANDOM_SHAPES", "15"))))
def test_points_normals_and_signs(evaluate, seed):
    random, dimension = np.random.default_rng(seed), 2 + seed % 3
    shape, holds = random_shape(random, dimension, random.integers(2, 6))
    marks = random.integers(0, 9, (100, dimension)) / 2
    text = (
        f"s = {shape}\ndraw p[100, {dimension}] = inside(s)\n"
        f"draw q[100, {dimension}] = boundary(s)\nn = outward(s, q)\non = distance(s, q)\n"
        f"marked = distance(s, {marks.tolist()})\noutput p, q, n, on, marked"
    )
    try:
        found = evaluate(text)
    except AssertionError as failure:
        if "empty" not in str(failure):
            raise
        assert not holds(random.uniform(-1, 4.5, (50_000, dimension))).any()
        return
    q, step = found["q"], 1e-7 * found["n"]
    assert holds(found["p"]).all()
    assert holds(q - step).all()
    assert not holds(q + step).any()
    assert np.abs(found["on"]).max() < 1e-9
    offsets = random.normal(size=(400, dimension)) * np.linspace(0.001, 0.1, 400)[:, None]
    around = holds(marks[:, None] + offsets)
    assert (found["marked"][around.all(axis=1)] < -1e-4).all()
    assert (found["marked"][~around.any(axis=1)] > 1e-4).all()
