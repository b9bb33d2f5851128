"""Graphs written in Python mean what NumPy means."""

import copy
import gc
import inspect
import math
import pickle
import weakref

import numpy as np
import pytest

import jetfuse as jf
from pages import ROOT

X = np.random.default_rng(0).uniform(0.2, 1, (5, 3, 4))


def evaluate(formula, x=X):
    g = jf.Graph()
    g.output(y=formula(g.input("x", ("N", *x.shape[1:]))))
    return jf.Program(g, "interpreter", dtype="f64").run("y", x=x)


FORMULAS = [
    lambda x: (1 + x) * (2 - x) / (3 * x) - 2 / x + x**2 + 2**x - abs(-x) + (+x),
    lambda x: (x < 0.5) * 1.0 + (x >= 0.7) * 2.0 + (x < 0.3) * 4.0 + (x == x) * 8.0 + (x != x),
    lambda x: np.arange(4.0) * x + x @ np.eye(4)[::-1] + np.ones((3, 3)) @ x - np.float32(2) * x,
    lambda x: x[1:-1, ::-1, 1] + x[0, :, -1] + x[2:, None, ..., 2][:, 0],
    lambda x: x[..., None, 1:3] * x[:, np.int64(1), None, None, : 10**30][..., :2],
    lambda x: x.sum(axis=(1, 2)) + x.mean(-1).max(1) + x.min() + x.sum(0, keepdims=True)[0, 0, 0],
    lambda x: x.reshape(-1, 12).T @ x.reshape((x.shape[0], -1)) + x.transpose(1, 2, 0).sum(),
    lambda x: np.sin(x) + np.maximum(x, 0.5) + np.sum(x, axis=1, keepdims=True),
    lambda x: np.concatenate([x, 2 * x]) + np.concatenate([x, x], 0) * np.where(x > 0, 1, 2).max(),
    lambda x: np.concatenate(list(x[0]), axis=0) * len(x[0]) / x.shape[0],
    lambda x: x.reshape(x.shape[0] * 3, 4),
    lambda x: x[:, [[0], [-1]], [3, 1, 1], None] + x[[1, 0], 2, [0, 3]].sum() + x[0, [2], :1],
    lambda x: 7 * x % 2 + 7 * x // 2 + 3 % x + ((x > 0.5) & (x < 0.8) | ~(x > 0.3)),
    lambda x: x[:, 0] @ np.linspace(0, 1, 20000).reshape(5000, 4).T,
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_formulas_give_what_they_give_on_arrays(formula):
    expected = formula(X)
    actual = evaluate(formula)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=1e-13)


def test_functions_take_numbers_lists_and_keywords():
    def formula(x):
        return jf.concat([x[:, 0], jf.sin(x[:, 1]) * jf.exp([0, 1, 2, 3])[1:].sum()], axis=0)

    expected = np.concatenate([X[:, 0], np.sin(X[:, 1]) * np.exp([1, 2, 3]).sum()])
    np.testing.assert_allclose(evaluate(formula), expected)
    stacked = evaluate(lambda x: [jf.columns(x[:, 0])[1], x[:, 1, :1]])
    np.testing.assert_array_equal(stacked, [X[:, 0, 1:2], X[:, 1, :1]])
    assert [2, *jf.repeat(20, 2), 1] == [2, 20, 20, 1]
    assert float(jf.sqrt(2) * 2) == 2 * math.sqrt(2)
    assert list(inspect.signature(jf.mean).parameters) == ["x", "axis", "keepdims"]


def test_a_value_without_a_graph_serves_several_and_keeps_its_numbers():
    numbers = np.ones(4)
    scale = jf.exp(numbers)
    numbers[:] = 0
    for _ in range(2):
        np.testing.assert_allclose(evaluate(lambda x: x * scale), X * math.e)


def test_derivatives():
    x = X[:, 0, :2].copy()
    actual = evaluate(
        lambda p: jf.laplacian(u := jf.sin(p[:, :1] * p[:, 1:]), p) + jf.d(u, p[:, :1]), x
    )
    a, b = x[:, :1], x[:, 1:]
    np.testing.assert_allclose(actual, -(a**2 + b**2) * np.sin(a * b) + b * np.cos(a * b))


def test_shapes():
    plate = jf.box([0, 0], [2, 1]) - jf.ball([1, 0.5], 0.25) | jf.polygon(
        np.array([[0, 0], [-1, 0], [0, 1]])
    )
    g = jf.Graph()
    q = g.draw("q", (50, 2), jf.boundary(plate, where=lambda p: abs(p[:, 1] - 0.5) < 0.3))
    hole = jf.sum((q - [1, 0.5]) ** 2, axis=1) < 0.1
    g.output(points=q, hole=hole, normal=jf.outward(plate, q), distance=jf.distance(plate, q))
    found = jf.Program(g, "interpreter", dtype="f64")()
    on_hole = found["hole"] == 1
    assert 0 < on_hole.sum() < 50
    assert np.abs(found["points"][:, 1] - 0.5).max() < 0.3
    np.testing.assert_allclose(found["distance"], 0, atol=1e-6)
    inwards = 4 * ([1, 0.5] - found["points"])
    np.testing.assert_allclose(found["normal"][on_hole], inwards[on_hole], atol=1e-6)


def test_a_graph_is_the_one_that_its_file_describes():
    text = """size B = 4
    input data[K, 2]
    input k = 3
    draw p[8, 2] = halton([0, 0], [1, 2]) every 5
    draw some[B, 2] = batch(data)
    f = fourier(2, 3, std=2)
    swish(z) = z * sigmoid(z)
    net = mlp([6, 5, 1], swish)
    net2 = siren([2, 4, 1])
    param c[2] = normal(1, 0.1)
    freeze net2
    r = k * net(f(p)) + net2(p * c)
    resample p by r
    term pde = mean(r**2) weight balanced()
    minimize mean(net2(some)**2) * minimum(step / 2, 1)
    train adam(steps=7, lr=0.01, schedule=cosine, freeze=[c], weights=[pde=2])
    train sgd(steps=3, freeze=[net])"""
    g = jf.Graph()
    data, k = g.input("data", ("K", 2)), g.input("k", default=3)
    p = g.draw("p", (8, 2), jf.halton([0, 0], [1, 2]), every=5)
    some = g.batch("some", data, g.size("B", 4))
    f, net = jf.fourier(2, 3, std=2, name="f"), jf.mlp([6, 5, 1], lambda z: z * jf.sigmoid(z))
    net2 = jf.siren([2, 4, 1])
    r = k * net(f(p)) + net2(p * g.param("c", 2, jf.normal(1, 0.1)))
    g.freeze(net2)
    g.resample(p, by=r)
    g.term("pde", jf.mean(r**2), weight=jf.balanced())
    g.minimize(jf.mean(net2(some) ** 2) * jf.minimum(g.step / 2, 1))
    g.train(jf.adam(steps=7, lr=0.01, schedule="cosine", freeze=["c"], weights={"pde": 2}))
    g.train(jf.sgd(steps=3, freeze=net))

    losses = []
    for graph in (jf.parse(text), g, pickle.loads(pickle.dumps(g)), copy.deepcopy(g)):
        program = jf.Program(graph, "interpreter", dtype="f64")
        program["data"] = X[:, 0, :2]
        losses.append(program.train(progress=False)["loss"])
    assert len(losses[0]) == 10
    np.testing.assert_allclose(losses[1:], [losses[0]] * 3, rtol=1e-12)


def test_a_file_can_be_extended_and_a_copy_is_apart():
    g = jf.load(ROOT / "examples/burgers.jf")
    extended = g.copy()
    extended.output(slope=jf.d(extended["u_eval"], extended["x_eval"]))
    assert "slope" not in g
    assert (g.inputs, g["x_eval"].shape) == (("nu", "x_eval", "t_eval"), ("M", 1))
    assert "rows: " + g["x_eval"].shape[0] + "." == "rows: M."
    slope = jf.Program(extended, "interpreter").run("slope", x_eval=[0.0], t_eval=[0.0])
    assert slope.item() == pytest.approx(-math.pi)


MISTAKES = [
    (lambda g, x: x @ np.eye(3), jf.ShapeError, r"matmul: \[N, 2\] by \[3, 3\]"),
    (lambda g, x: x[0, 0, 0], jf.ShapeError, "too many indices"),
    (lambda g, x: x[:, 2], jf.ShapeError, "2"),
    (lambda g, x: jf.sum(x, axes=0), jf.Error, "axes"),
    (lambda g, x: jf.d(jf.mean(x) * x, x[:, :1]), jf.GraphError, "rows"),
    (lambda g, x: x + jf.Graph().input("z"), jf.ArgumentError, "different graphs"),
    (lambda g, x: x[[0], None, 0], jf.ShapeError, "neighbours"),
    (lambda g, x: g.input("x"), jf.GraphError, "already taken"),
    (lambda g, x: g.param("w", 3, [1, 2]), jf.ShapeError, r"\[2\] does not fit \[3\]"),
    (lambda g, x: g.minimize(x), jf.ShapeError, "scalar"),
    (lambda g, x: g["nothing"], jf.ArgumentError, "nothing"),
    (lambda g, x: jf.mlp([2], jf.tanh), jf.GraphError, "two widths"),
    (lambda g, x: jf.mlp([3, 1], jf.tanh)(x), jf.ShapeError, "rows of 3"),
    (lambda g, x: jf.adam(momentum=0.5), jf.GraphError, "no setting momentum\nhint: it has steps"),
    (lambda g, x: jf.adam(lr=-1), jf.GraphError, "lr must be above 0"),
    (lambda g, x: jf.adam(freeze="a])\noutput x"), jf.ArgumentError, "no number, name, condition"),
    (lambda g, x: 0 < x < 1, TypeError, "no truth"),
    (lambda g, x: math.sin(x), TypeError, "jetfuse's functions"),
    (lambda g, x: x * 1j, TypeError, "real number"),
]


@pytest.mark.parametrize(("mistake", "kind", "cause"), MISTAKES)
def test_a_mistake_points_at_its_line_and_leaves_the_graph_sound(mistake, kind, cause):
    g = jf.Graph()
    x = g.input("x", ("N", 2))
    with pytest.raises(kind, match=cause) as caught:
        mistake(g, x)
    assert str(caught.value).startswith(f"{__file__}:{mistake.__code__.co_firstlineno}: ")
    g.output(y=x * g.param("w", 2, [1, 2]))
    assert "w" in g.params
    for graph in (g, jf.parse(str(g))):
        assert jf.Program(graph, "interpreter").run("y", x=[[3, 4]]).tolist() == [[3, 8]]


def test_sizes_that_clash_in_the_data_point_at_the_operation():
    g = jf.Graph()
    a, b = g.input("a", "N"), g.input("b", "M")
    line = inspect.currentframe().f_lineno + 1
    total = a + b
    g.output(y=jf.sin(total))
    with pytest.raises(jf.ShapeError, match=f"{__file__}:{line}: add"):
        jf.Program(g, "interpreter")(a=[1, 2], b=[1, 2, 3])


def test_mistakes_in_files_keep_their_place(tmp_path):
    with pytest.raises(jf.ParseError, match=r"model.jf:2:6: unexpected '\^'"):
        jf.parse("input x\ny = x^2", "model.jf")
    with pytest.raises(OSError, match=r"absent\.jf"):
        jf.load(tmp_path / "absent.jf")


def test_a_graph_is_freed_with_its_last_value():
    gc.disable()
    g, net, half = jf.Graph(), jf.mlp([1, 1], jf.tanh), jf.sqrt([0.25])
    g.output(y=net(g.input("x", ("N", 1))) * half)
    alive = weakref.ref(g)
    del g
    is_freed = alive() is None
    gc.enable()
    assert is_freed
