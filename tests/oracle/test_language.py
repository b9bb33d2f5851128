"""The core of the language against Python's own parser and PyTorch's operations."""

import numpy as np
import pytest

import oracle

DECLARATIONS = """
input x[N, 3]
input t[N, 1]
input many[N, 20]
input cube[2, 3, 4]
input grid[N, 17, 3]
input c[3] = [1, 2, 3]
input nu = 0.01 / pi
param W[3, 2] = glorot()
param shift[2] = 0.5
swish(z) = z * sigmoid(z)
mix(a, b) = (2 * a -
             b / 3)  # goes on while a bracket is open
net = mlp([4, 5, 2], swish)
u = net(concat([x, t]))
pair = [x, t]
param mixing[20, 4] = glorot()
"""

POINTWISE = "abs sign floor ceil exp expm1 sin cos tan arctan sinh cosh tanh erf sigmoid softplus"

EXPRESSIONS = {
    "precedence": [
        "-x**2",
        "2**-x",
        "2**t**2",
        "(2**t)**2",
        "x - t - c",
        "x - (t - c)",
        "x / 2 / c * t",
        "-x @ W * 2 + shift",
        "2 * x @ W / 3",
        "- - x + +t",
        "x + 1 < 2 * t",
        "(x <= t) + 2 * (x > t) + 4 * (x >= c - 2) + 8 * (x == x) + 16 * (x != t)",
        "x[:, 0:2]**2",
        "1e-3 + .5 + 2. + 1_0 + 1E+1 + nu * x",
        "[[1, 2], [3, 4],] * shift",
    ],
    "pointwise": [
        *(f"{name}(x)" for name in POINTWISE.split()),
        "sqrt(x**2 + 1) + log(x + 2) + log1p(t)",
        "relu(x) + 2 * gelu(x) + 4 * silu(x)",
        "arctan2(x, t)",
        "minimum(x, t) + 3 * maximum(x, 0.2)",
        "where(x > 0, t, c)",
        "mix(b=x, a=t)",
    ],
    "layout": [
        "x.T @ x",
        "x @ x.T",
        "c @ W",
        "W.T @ cube",
        "x[0] + x[-1]",
        "x[1:-1:2]",
        "x[:, 1]",
        "cube[1, :2, 1:]",
        "cube[..., 0]",
        "x[:, None, :] * x[:, :, None]",
        "(x[:, None, :] - x[None, :, :]) * (t - t.T)[..., None] + (x[:, None] * x)",
        "reshape(cube, [-1, 2])",
        "reshape(x, [x.shape[0], 1, 3])",
        "transpose(cube, [1, 2, 0])",
        "concat([x, 2 * x], axis=0)",
        "concat(pair)",
        "sum(x) + mean(x**2) + min(x) * max(x)",
        "sum(cube, axis=[0, 2])",
        "mean(x, axis=0, keepdims=True)",
        "max(cube, -1) + min(cube, axis=(1, 2), keepdims=True)[:, 0]",
    ],
    "rows_on_other_axes": [
        "net(concat([sin(grid), grid[..., :1]]))[..., 1:]",
        "tanh(grid @ W * u[:, None, :]) * grid[0, :, :1] + shift",
        "sum(exp(grid @ W), axis=[0, 1]) + max(grid @ W)",
        "sum(exp(grid @ W), axis=1) + min(grid @ W, axis=2)[:, :2]",
        "sin(transpose(grid @ W, [2, 0, 1]))[1] + sin(transpose(grid @ W, [1, 0, 2]))[..., 0].T",
        "transpose((grid @ W)[..., None] * c, [0, 1, 3, 2])",
        "grad(mean(tanh(grid @ W + shift)**2), W)",
        "net_W1.T @ tanh(net_W0.T @ concat([x.T, t.T], axis=0) + t[:, 0])",
        "sum(sin(W.T @ x.T), axis=0) * mean(W.T @ x.T, axis=1, keepdims=True)",
        "grad(sum(laplacian(tanh(W.T @ x.T).T, x)**2), W)",
        "transpose(concat([u[None], d(u, t)[None]], axis=0), [1, 2, 0])[..., ::2]",
        "u - net(concat([x, t])[:1])",
        "grad(sum(net(cube[0, :1])**2) + sum(u**2), net_W0)",
    ],
    "derivatives": [
        "d(u, t)",
        "d(u, x[:, 1:2], t, t)",
        "laplacian(u, x)",
        "laplacian(u, x[:, :2], t)",
        "d(u * stop_gradient(u), t)",
        "grad(mean(d(u, t)**2), net_W0)",
        "grad(sum(grad(sum(tanh(x @ W + shift)), x)**2), W)",
    ],
    "many_directions": [
        "laplacian(net(tanh(many @ mixing)) * (1 - many[:, 3:4]**2), many)",
        "grad(sum(laplacian(net(tanh(sin(many) @ mixing)), many)**2), mixing)",
        "d(laplacian(sin(t * sum(many**2, axis=1, keepdims=True)), many), t)",
    ],
}


@pytest.mark.parametrize("kind", EXPRESSIONS)
def test_expressions(engine, kind):
    shapes = {"x": (7, 3), "t": (7, 1), "cube": (2, 3, 4), "grid": (7, 17, 3), "W": (3, 2)}
    shapes |= {"net_W0": (4, 5), "net_W1": (5, 2), "many": (7, 20), "mixing": (20, 4)}
    rng = np.random.default_rng(1)
    arrays = {
        name: rng.uniform(-0.9, 0.9, shape).astype(np.float32).astype(np.float64)
        for name, shape in shapes.items()
    }
    lines = (f"e{i} = {source}\noutput e{i}\n" for i, source in enumerate(EXPRESSIONS[kind]))
    text = DECLARATIONS + "".join(lines)
    engine.assert_agrees(engine("run", text, arrays), oracle.solve(text, arrays))
