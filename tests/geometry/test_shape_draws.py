"""Draws from shapes lie where they should, and evenly. Seeds are fixed."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from surfaces import binary_stl, cube, tilted_cone, torus

RARE = 1e-4  # the p-value below which a draw counts as uneven
L_SHAPE = [[0, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2]]


def radii(p, centre=0):
    return np.linalg.norm(p - centre, axis=1)


def turns(p):
    return np.arctan2(p[:, 1], p[:, 0]) / (2 * np.pi) % 1


def within(p, low, high, margin=0):
    return ((p > np.add(low, -margin)) & (p < np.add(high, margin))).all(axis=1)


def assert_uniform(*samples):
    for sample in samples:
        assert -1e-6 <= sample.min() <= sample.max() <= 1 + 1e-6
        assert stats.kstest(sample, "uniform").pvalue > RARE


def assert_shares(*parts):
    """Each point is in one of the (mask, measure) parts, and they have their shares."""
    masks, measures = map(np.array, zip(*parts, strict=True))
    assert (masks.sum(axis=0) == 1).all()
    expected = masks.shape[1] * measures / measures.sum()
    assert stats.chisquare(masks.sum(axis=1), expected).pvalue > RARE


def in_l_shape(p):
    return within(p, 0, 2) & (p.min(axis=1) < 1)


@pytest.mark.parametrize(
    ("shape", "dimension", "contains"),
    [
        ("box(0, [2, 2]) - ball([1, 1], 0.8)", 2, lambda p: within(p, 0, 2) & (radii(p, 1) > 0.8)),
        (
            "ball([0.7, 0.7], 0.7) | ball([1.2, 1.2], 0.8)",
            2,
            lambda p: (radii(p, 0.7) < 0.7) | (radii(p, 1.2) < 0.8),
        ),
        (f"polygon({L_SHAPE})", 2, in_l_shape),
        (f"polygon({[L_SHAPE[0], *L_SHAPE[::-1]]})", 2, in_l_shape),
        ("box(0, [2, 1]) | box(0, [1, 2])", 2, in_l_shape),
        (
            "ball([0, 0, 0], 2) & box(0, [inf, inf, inf])",
            3,
            lambda p: (radii(p) < 2) & (p.min(1) > 0),
        ),
        (
            "box(0, [2, 2, 2]) - cylinder([-1, -1, -1], [3, 3, 3], 0.7)",
            3,
            lambda p: within(p, 0, 2) & (radii(p, p.mean(axis=1, keepdims=True)) > 0.7),
        ),
        (
            "box(0, [2, 2, 2, 2]) - ball([0, 0, 0, 0], 2)",
            4,
            lambda p: within(p, 0, 2) & (radii(p) > 2),
        ),
    ],
)
def test_inside_agrees_with_plain_rejection(evaluate, shape, dimension, contains):
    p = evaluate.draw(f"inside({shape})", dimension)
    assert contains(p).all()
    reference = np.random.default_rng(0).uniform(0, 2, (400_000, dimension))
    reference = reference[contains(reference)]
    counts = [np.histogramdd(x, 3, [(0, 2)] * dimension)[0].ravel() for x in (p, reference)]
    assert stats.chi2_contingency(np.array(counts)[:, counts[1] > 500]).pvalue > RARE


@pytest.mark.parametrize(("dimension", "inner"), [(2, 0.9999), (3, 0.999), (5, 0.999), (100, 0.99)])
def test_a_thin_shell_is_filled_evenly(evaluate, dimension, inner):
    centre = [0] * dimension
    p = evaluate.draw(f"inside(ball({centre}, 1) - ball({centre}, {inner}))", dimension, rows=2000)
    hollow, half = inner**dimension, (dimension - 1) / 2
    latitude = stats.beta(half, half).cdf((p[:, -1] / radii(p) + 1) / 2)
    assert_uniform((radii(p) ** dimension - hollow) / (1 - hollow), turns(p), latitude)
    assert len(np.unique(p, axis=0)) == len(p)


def test_other_thin_shapes_are_filled_evenly(evaluate):
    p = evaluate.draw("inside(ball([0, 0], 1) - ball([0.001, 0], 0.999))", 2)
    angle = 2 * np.pi * turns(p)
    assert ((radii(p) < 1) & (radii(p, [0.001, 0]) > 0.999)).all()
    assert_uniform((angle - np.sin(angle)) / (2 * np.pi))

    p = evaluate.draw("inside(box(-1, [1, 1, 1]) - box(-0.9999, [0.9999, 0.9999, 0.9997]))", 3)
    assert_shares((p[:, 2] > 0.9997, 3), ((p[:, 2] < 0.9997) & (np.abs(p).max(axis=1) > 0.9999), 5))

    p = evaluate.draw("inside(polygon([[0, 0], [1, 1], [1, 1.001], [0, 0.001]]))", 2)
    assert_uniform(p[:, 0], 1000 * (p[:, 1] - p[:, 0]))

    p = evaluate.draw(
        "inside(cylinder([0, 0, 0], [0, 0, 9], 1) - cylinder([0, 0, -1], [0, 0, 10], 0.999))", 3
    )
    assert_uniform(turns(p), p[:, 2] / 9, 1000 * (1 - radii(p[:, :2])))


@pytest.mark.parametrize(
    "shape",
    [
        "box(0, [2, 1]) | box([0, 1], [1, 2])",  # a seam
        "box(0, [2, 1]) | box(0, [1, 2])",  # faces that coincide
        "box(0, [2, 2]) - box(1, [2, 2])",  # faces that are cut away
        "box(0, [2, 1]) | polygon([[0, 1], [1, 1], [0, 2]]) | polygon([[1, 1], [1, 2], [0, 2]])",
        f"polygon({L_SHAPE[::-1]}) & box(0, [2, 5])",
        f"(polygon({L_SHAPE}) - ball([0.5, 0.5], 0.3)) | ball([0.5, 0.5], 0.3)",
    ],
)
def test_an_l_has_the_same_boundary_however_it_is_made(evaluate, shape):
    found = evaluate(f"s = {shape}\ndraw q[4000, 2] = boundary(s)\nn = outward(s, q)\noutput q, n")
    q, parts = found["q"], []
    for start, end in zip(np.array(L_SHAPE), np.roll(L_SHAPE, -1, axis=0), strict=True):
        side, length = end - start, np.linalg.norm(end - start)
        on = within(q, np.minimum(start, end), np.maximum(start, end), 1e-12)
        parts.append((on, length))
        assert_uniform((q[on] - start) @ side / length**2)
        assert np.allclose(found["n"][on], [side[1] / length, -side[0] / length])
    assert_shares(*parts)


def test_the_boundary_of_a_post_on_a_block(evaluate):
    found = evaluate(
        "s = box([-1, -1, -1], [1, 1, 0]) | cylinder([0, 0, 0], [0, 0, 1], 0.8)"
        "    | cylinder([0, 0, 2], [0, 0, 1], 0.8)\n"
        "draw q[4000, 3] = boundary(s)\nn = outward(s, q)\noutput q, n"
    )
    q, n = found["q"], found["n"]
    ring, z = radii(q[:, :2]), q[:, 2]
    wall, disc = np.isclose(ring, 0.8, rtol=1e-12) & (z > 0) & (z < 2), np.pi * 0.64
    top, ledge = (z == 2) & (ring < 0.8), (z == 0) & (ring > 0.8)
    sides = (np.abs(q[:, :2]).max(axis=1) == 1) & (z < 0)
    assert_shares((wall, 3.2 * np.pi), (top, disc), (ledge, 4 - disc), (sides, 8), (z == -1, 4))
    assert_uniform(z[wall] / 2, turns(q[wall]), ring[top] ** 2 / 0.64)
    assert np.allclose(n[wall], q[wall] * [1, 1, 0] / 0.8)
    assert np.allclose(n[top | ledge], [0, 0, 1])


@pytest.mark.parametrize("dimension", [1, 3, 5])
def test_touching_boxes_have_no_seam(evaluate, dimension):
    rest = [1] * (dimension - 1)
    shape = f"box(0, {[1, *rest]}) | box({[1] + [0] * len(rest)}, {[3, *rest]})"
    q = evaluate.draw(f"boundary({shape})", dimension)
    walls = [((q[:, axis] == 0) | (q[:, axis] == 1), 6) for axis in range(1, dimension)]
    assert_shares((q[:, 0] == 0, 1), (q[:, 0] == 3, 1), *walls)


def test_balls_trim_one_another(evaluate):
    found = evaluate(
        "s = ball([0, 0, 0], 1) - ball([0, 0, 1], 1)\n"
        "draw q[4000, 3] = boundary(s)\nn = outward(s, q)\noutput q, n"
    )
    q = found["q"]
    outer, dent = (np.isclose(radii(q, [0, 0, z]), 1, rtol=1e-12) for z in (0, 1))
    assert_shares((outer, 3), (dent, 1))
    assert_uniform((q[outer, 2] + 1) / 1.5, 2 * q[dent, 2])
    assert np.allclose(found["n"], np.where(outer[:, None], q, [0, 0, 1] - q))


def test_a_test_picks_a_part_however_small(evaluate):
    def draw(test):
        shape = "box(0, [1000, 1]) - ball([500, 0.5], 0.25)"
        text = f"test(p) = {test}\ndraw q[2000, 2] = boundary({shape}, where=test)\noutput q"
        return evaluate(text)["q"]

    q = draw("p[:, 0] == 0")
    assert (q[:, 0] == 0).all()
    assert_uniform(q[:, 1])
    q = draw("(abs(p[:, 0:1] - 7) < 0.01) & (p[:, 1:2] > 0.5)")
    assert (q[:, 1] == 1).all()
    assert_uniform((q[:, 0] - 6.99) / 0.02)
    assert_uniform(turns(draw("sum((p - [500, 0.5])**2, axis=1) < 0.1") - [500, 0.5]))
    assert_uniform(draw("sin(p[:, 0]) > 0")[:, 0] % (2 * np.pi) / np.pi)


def test_an_interval_adds_a_column_but_no_boundary(evaluate):
    found = evaluate(
        "s = ball([0, 0], 1) * interval(2, 4) * interval(7, 7)\n"
        "draw p[2000, 4] = inside(s)\ndraw q[2000, 4] = boundary(s)\n"
        "n = outward(s, q)\nd = distance(s, q)\noutput p, q, n, d"
    )
    p, q = found["p"], found["q"]
    assert_uniform(radii(p[:, :2]) ** 2, p[:, 2] / 2 - 1, turns(q), q[:, 2] / 2 - 1)
    assert (p[:, 3] == 7).all()
    assert np.allclose(found["n"], q * [1, 1, 0, 0])
    assert np.allclose(found["d"], 0)


def test_an_interval_may_follow_an_input(evaluate):
    found = evaluate(
        "input end\ns = ball([0, 0], 1) * interval(end - 1, end) * interval(7, 8)\n"
        "draw q[2000, 4] = boundary(s, point(s)[:, 1] > 0)\nn = outward(s, q)\noutput q, n",
        "end=5",
    )
    q = found["q"]
    assert_uniform(2 * turns(q), q[:, 2] - 4, q[:, 3] - 7)
    assert np.abs(np.corrcoef(q[:, [0, 2, 3]].T) - np.eye(3)).max() < 0.08
    assert np.allclose(found["n"], q * [1, 1, 0, 0])


@pytest.mark.parametrize("size", [1e-6, 1e6])
def test_units_do_not_matter(evaluate, size):
    found = evaluate(
        f"s = box(0, [2, 1] * {size}) - ball([0, 0], {size / 2})\n"
        "draw q[500, 2] = boundary(s)\nd = distance(s, q)\n"
        "slope = concat([d(d, q[:, 0:1]), d(d, q[:, 1:2])]) - outward(s, q)\noutput d, slope",
        "--dtype",
        "f32",
    )
    assert np.abs(found["d"]).max() < 1e-6 * size
    assert np.abs(found["slope"]).max() < 1e-3


def test_a_slit_survives_far_from_the_origin(evaluate):
    far = "[500000, 4000000]"
    left = f"polygon({far} + [[0, 0], [1, 0], [1, 1], [0, 1]])"
    q = evaluate.draw(f"boundary({left} | box({far} + [1.001, 0], {far} + [2, 1]))", 2, rows=500)
    slit = np.abs(q[:, 0] - 500001.0005) < 0.00051
    assert_shares((slit, 2), (~slit, 6))


def test_a_surface_is_filled_and_covered_evenly(evaluate):
    triangles = torus(20, 12)
    Path("torus.stl").write_bytes(binary_stl(triangles))
    found = evaluate(
        's = stl("torus.stl")\ndraw p[1500, 3] = inside(s)\ndraw q[800, 3] = boundary(s)\n'
        "n = outward(s, q)\noutput p, q, n"
    )

    def from_core(x):
        return x - x * [1, 1, 0] / radii(x[:, :2])[:, None]

    p, q = found["p"], found["q"]
    assert radii(from_core(p)).max() < 0.41
    assert_uniform(turns(p), turns(q))
    assert_shares(
        (radii(p[:, :2]) > 0.994, 1 + 1.6 / (3 * np.pi)),
        (radii(p[:, :2]) <= 0.994, 1 - 1.6 / (3 * np.pi)),
    )
    assert_shares((radii(q[:, :2]) > 0.994, np.pi + 0.8), (radii(q[:, :2]) <= 0.994, np.pi - 0.8))
    assert (np.sum(found["n"] * from_core(q), axis=1) > 0.35).all()


def test_a_surface_of_needles_is_filled_and_cut_out_exactly(evaluate):
    triangles, holds = tilted_cone()
    Path("cone.stl").write_bytes(binary_stl(triangles))
    found = evaluate(
        'cone = stl("cone.stl")\ndraw p[3000, 3] = inside(cone)\n'
        "draw q[3000, 3] = inside(ball([0, 0, 0], 1) - cone)\noutput p, q",
        *("--dtype", "f32"),
    )
    assert holds(found["p"]).all()
    assert not holds(found["q"]).any()
    height = found["p"] @ triangles[0, 2]
    assert_uniform((1 - height) ** 3)


def test_a_surface_stands_on_the_floor_of_a_channel(evaluate):
    Path("fin.stl").write_bytes(binary_stl(cube([100, 100, 0], [700, 700, 300])))
    q = evaluate.draw('boundary(box(0, [1, 1, 1]) - stl("fin.stl", scale=1e-3))', 3)
    footprint = within(q[:, :2], 0.1, 0.7, 1e-6)
    floor, fin = q[:, 2] == 0, footprint & (q[:, 2] > 0) & (q[:, 2] < 0.31)
    assert_shares((floor & ~footprint, 0.64), (fin, 0.36 + 0.72), (~floor & ~fin, 5))


@pytest.mark.parametrize("distribution", ["inside", "boundary"])
@pytest.mark.parametrize(
    "shape",
    [
        "ball([0, 0], 1) - ball([0, 0], 1)",
        "ball([0.1, 0], 1) - ball([0, 0], 2)",
        "ball([0, 0], 1) & ball([1.5, 1.5], 1)",
        "ball([0, 0], 1) & ball([1.2, 1.6], 1)",
        "box(0, [1, 1]) & box([1, 0], [2, 1])",
        "box(0, [2, 1]) - box(0, [1, 1]) - box([1, 0], [2, 1])",
        "box(0, [1, 1]) - polygon([[0, 0], [1, 0], [1, 1], [0, 1]])",
        "polygon([[0, 0], [1, 1], [0, 1]]) & polygon([[0, 0], [1, 1], [1, 0]])",
        "polygon([[0, 0], [1, 1], [2, 2]])",
        "box([1, 0], [0, 1])",
        "ball([0, 0], 0)",
    ],
)
def test_an_empty_shape_is_an_error(evaluate, distribution, shape):
    assert "empty" in evaluate.error(f"draw p[8, 2] = {distribution}({shape})\noutput p")


def test_rows_do_not_depend_on_how_many_there_are(evaluate):
    shape = "inside(box(0, [2, 2]) - ball([1, 1], 0.8))"
    few, many = (evaluate.draw(shape, 2, rows=rows) for rows in (7, 100))
    assert (few == many[:7]).all()
    assert (few != evaluate.draw(shape, 2, "--seed", "1", rows=7)).all()
