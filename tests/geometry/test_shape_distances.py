"""The distance has the right sign, a unit slope on the boundary, and no kinks."""

from pathlib import Path

import numpy as np
import pytest

from surfaces import binary_stl, cube, torus

RIM = [[1, 0], [-1, 1], [-1, -1]]
FAN = " | ".join(f"polygon([[0, 0], {RIM[i - 1]}, {RIM[i]}])" for i in range(3))
HOLES = "".join(f" - ball([{i % 3 + 0.5}, {i // 3 + 0.5}], 0.2)" for i in range(9))

# A shape; a point inside where parts meet, and one outside.
SHAPES = {
    "plate": ("box(-1, [1, 1]) - ball([0, 0], 0.25)", [0.5, 0.5], [0, 0]),
    "sieve": ("box(0, [3, 3])" + HOLES, [1, 1], [1.5, 1.5]),
    "seam": ("box(0, [1, 1]) | box([1, 0], [2, 1])", [1, 0.5], [3, 1]),
    "four boxes": (
        "box(0, [1, 1]) | box(-1, [0, 0]) | box([-1, 0], [0, 1]) | box([0, -1], [1, 0])",
        [0, 0],
        [0, 1.5],
    ),
    "step": ("box(0, [4, 2]) - box([0, 1], [2, 2])", [2, 0.5], [1, 2]),
    "house": ("box(0, [1, 1]) | polygon([[0, 1], [1, 1], [0.5, 1.6]])", [0.5, 1], [1.5, 1]),
    "fan": (FAN, [0, 0], [2, 0]),
    "three discs": (
        "ball([-0.6, 0], 1) | ball([0.6, 0], 1) | ball([0, 1], 0.7)",
        [0, 0.8],
        [0, -0.9],
    ),
    "dome on a seam": (
        "box([-1, -1], [0, 0]) | box([0, -1], [1, 0]) | ball([0, 0], 0.5)",
        [0, -0.5],
        [1, 1],
    ),
    "plug": ("(box(-1, [1, 1]) - ball([1, 0], 0.5)) | ball([1, 0], 0.5)", [0.5, 0], [2, 0]),
    "post": (
        "box([-1, -1, -1], [1, 1, 0]) | cylinder([0, 0, 0], [0, 0, 1], 0.5)",
        [0, 0, 0],
        [0.7, 0, 1],
    ),
    "tilted pipe": (
        "cylinder([0, 0, 0], [1, 1, 1], 0.6) | cylinder([1, 1, 1], [2, 2, 2], 0.4)",
        [1, 1, 1],
        [3, 3, 3],
    ),
    "surface on a box": (
        'stl("cube.stl") | box([1, 0, 0], [2, 2, 1])',
        [1, 0.5, 0.5],
        [0.5, 1.5, 1],
    ),
    "torus": ('stl("torus.stl") - ball([1, 0, 0.4], 0.3)', [-1, 0, 0], [1, 0, 0.4]),
    "five dimensions": (
        "(box(0, [1, 1, 1, 1, 1]) | box([1, 0, 0, 0, 0], [2, 1, 1, 1, 2]))"
        " - ball([0, 0, 0, 0, 0], 0.5)",
        [1, 0.5, 0.5, 0.5, 0.5],
        [0, 0.1, 0.1, 0.1, 0.1],
    ),
    "line": ("interval(0, 1) | interval(1, 3)", [1], [4]),
}


@pytest.fixture(params=SHAPES)
def shape(request, evaluate):
    Path("cube.stl").write_bytes(binary_stl(cube()))
    Path("torus.stl").write_bytes(binary_stl(torus(6, 4)))
    return SHAPES[request.param]


def slopes(value, points, dimension):
    return f"concat([d({value}, {points}[:, i:i + 1]) for i in range({dimension})])"


def test_sign_and_slope(evaluate, shape):
    text, inner, outer = shape
    dimension = len(inner)
    found = evaluate(
        f"s = {text}\ndraw p[200, {dimension}] = inside(s)\n"
        f"draw q[200, {dimension}] = boundary(s)\n"
        f"within = distance(s, p)\nbend = laplacian(within, p)\non = distance(s, q)\n"
        f"n = outward(s, q)\nslope = {slopes('on', 'q', dimension)}\n"
        "beyond = distance(s, q + 1e-4 * n) / 1e-4\nbehind = distance(s, q - 1e-4 * n) / 1e-4\n"
        f"marks = distance(s, [{inner}, {outer}])\n"
        "output within, bend, on, n, slope, beyond, behind, marks",
        *("--dtype", "f32"),
    )
    assert (found["within"] < 0).all()
    assert np.isfinite(found["bend"]).all()
    assert np.abs(found["on"]).max() < 1e-6
    assert np.allclose(np.linalg.norm(found["n"], axis=1), 1)
    assert np.allclose(found["slope"], found["n"], atol=3e-3)
    for ratio in (found["beyond"], -found["behind"]):  # which falls off near a corner
        assert np.quantile(np.abs(ratio - 1), 0.9) < 0.02
    assert found["marks"][0] < -0.01
    assert found["marks"][1] > 0.03


def test_two_derivatives_are_continuous(evaluate, shape):
    """Along lines through a point where parts meet, each derivative integrates to the one before.
    A jump in a slope or a curvature would leave a step that does not shrink with the spacing."""
    text, inner, _ = shape
    dimension, steps = len(inner), 401
    random = np.random.default_rng(0)
    directions = random.normal(size=(3, 1, dimension))
    directions /= np.linalg.norm(directions, axis=2, keepdims=True)
    along, spacing = np.linspace(-0.2, 0.2, steps, retstep=True)
    found = evaluate(
        f"s = {text}\ninput t[N, 1]\ninput way[N, {dimension}]\n"
        f"f = distance(s, {inner} + t * way)\n"
        "slope = d(f, t)\nbend = d(f, t, t)\noutput f, slope, bend",
        t=np.tile(along, 3),
        way=np.repeat(directions, steps, axis=1).reshape(-1, dimension),
    )
    f, slope, bend = (found[name].reshape(3, steps) for name in ("f", "slope", "bend"))
    assert (f < 0).all()
    for value, derivative in ((f, slope), (slope, bend)):
        middle = (derivative[:, 1:] + derivative[:, :-1]) / 2
        assert np.abs(np.diff(value) / spacing - middle).max() < 2e-3
    assert np.abs(np.diff(bend, 2)).max() < 1e-2


def test_corners_and_the_middles_of_faces_are_zero_with_finite_slopes(evaluate):
    Path("cube.stl").write_bytes(binary_stl(cube()))
    marks = [[0, 0, 0], [1, 1, 0.5], [0.5, 0.5, 1], [0, 0.5, 0.5]]
    for shape in ("box(0, [1, 1, 1])", 'stl("cube.stl")'):
        found = evaluate(
            f"input q[N, 3]\nf = distance({shape}, q)\nslope = {slopes('f', 'q', 3)}\n"
            "bend = laplacian(f, q)\noutput f, slope, bend",
            *("--dtype", "f32"),
            q=marks,
        )
        assert (found["f"] == 0).all()
        assert np.isfinite(found["slope"]).all()
        assert np.isfinite(found["bend"]).all()
        assert np.allclose(found["slope"][2:], [[0, 0, 1], [-1, 0, 0]])


def test_it_does_not_depend_on_how_a_side_is_cut(evaluate):
    along = np.linspace(0, 1, 50, endpoint=False)
    fine = [[x, 0] for x in along.tolist()] + [[1, 0], [1, 1], [0, 1]]
    found = evaluate(
        f"draw p[100, 2] = uniform(-1, 2)\na = distance(polygon({fine}), p)\n"
        "b = distance(polygon([[0, 0], [0, 1], [1, 1], [1, 0]]), p)\noutput a, b"
    )
    assert np.allclose(found["a"], found["b"], rtol=1e-10)
