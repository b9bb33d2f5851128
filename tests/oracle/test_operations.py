"""Statistics, indices, tables and vector calculus against PyTorch, with their derivatives."""

import numpy as np
import pytest

import oracle

HOST = "interpreter"  # these are about formulas; the random graphs compile the same operations

DECLARATIONS = """
input p[N, 3]
input q[N, 2]
input A[N, 3, 3]
input big[N, 5, 5]
input long[2100]
param W[3, 3] = glorot()
param volume[4, 3, 5] = 0
w = sin(p @ W)
u = sum(w**2, axis=1, keepdims=True) * p[:, 1:2]
M = A + w[:, :, None] * p[:, None, :]
i = int(3 * q[:, 0])
encode = hash_grid(3, 4, 2, 128, 2, 7)
curved(f) = laplacian(f, p)
trained(f) = grad(sum(curved(f)**2), W)
"""

ELASTICITY = """
F = eye(3) + 0.2 * jacobian(w, p)
energy = (trace(transpose(F, [0, 2, 1]) @ F) + log(det(F))**2)[:, None]
stress = gradient(energy, F)
h = tanh(p @ W)
g = -d(u, p[:, 0:1])
"""

EXPRESSIONS = {
    "functions": [
        "concat([arcsin(p), arccos(p), arcsinh(9 * p), arccosh(2 + p), arctanh(p)])",
        "concat([log2(1 + p), log10(1 + p), round(4 * p), fmod(p, 0.3), clip(p, -0.2, q[:, :1])])",
        "concat([p % 0.4, p % -q[:, :1], p // 0.4, 3 * p // q[:, 1:]])",
        "curved(arcsin(p) * arccos(p / 2) + arcsinh(w) * arccosh(2 + w) + arctanh(p))",
        "trained(log2(2 + w) * log10(2 + p) + (w % (2 + p))**2 + clip(w, a_max=0.5)**2)",
        "linspace(-1, 2, 7) + arange(7) + arange(0.5, 4, 0.5) + eye(3, 7, k=1)",
        "linspace([0, 1], 2, 5000, endpoint=False) * eye(5000, 2, k=-3)",
        "repeat(p, 2, axis=1)",
    ],
    "statistics": [
        "softmax(300 * p) + log_softmax(p, axis=0) + logsumexp(1000 * p, 1, keepdims=True) / 1000",
        "var(A, axis=1) + std(A, axis=0, ddof=1)[0] + var(p) + std(p, 1, keepdims=True)",
        "norm(p, axis=1) + norm(p, 1, 1) + norm(p, 3, -1) + norm(p, -inf, 1) + norm(p, 0, 1)",
        "norm(A, axis=(1, 2)) + norm(A, inf, (1, 2)) + norm(p, 1) + norm(p)",
        "trained(softmax(w) * logsumexp(w, axis=1, keepdims=True))",
        "trained(norm(w, axis=1) * std(w, axis=1))",
    ],
    "linear_algebra": [
        "cross(p, w) + vecdot(M, p[:, None, :]) + vecdot(M, A, axis=1) + cross(p, W[0])",
        "trace(M) + trace(M, 1) + det(M) + det(M[:, :2, :2]) + det(big[:, 1:, :4]) + det(big)",
        "inv(M) + solve(M, A) + inv(W)",
        "solve(M, w) + solve(M, W[0]) + solve(big, big[:, 0])[:, :3]",
        "d(solve(M, w), p[:, 0:1], p[:, 2:3])",
        "grad(sum(det(M)**2), W)",
    ],
    "indices_and_scans": [
        "W[i] * segment_sum(w, i, 7) + p[argmax(q, axis=0)][1] + p[:, [2, 0, 0]] * argmin(A)",
        "trained(W[i] * w) + grad(sum(segment_sum(w, i, 3)**3 * W[[0, 0, -1]]), W)",
        "grad(sum(grad(sum(w[int(arange(7)), i]**3), W) * M[:3, [[0], [2], [-1]], i][..., 0]), W)",
        "cumsum(p, 0) + cumsum(p, 1) + cumprod(p, 0) + prod(p, 0) + prod(big, 1)[:, :3]",
        "grad(sum(cumprod(1 + long / 50, 0) * cumsum(long, 0)) + prod(1 + long / 50, 0), long)",
        "grad(sum(grad(sum(recurrence(w, p)**2) + sum(prod(w * (p > -0.8), 0)), W)**2), W)",
        "trained(cumprod(1 + repeat(w, 6, axis=1) / 4, 1))",
    ],
    "tables": [
        "interp(w, cumsum(W[0]**2, 0) - 0.5, W[1]) + grid_sample(volume, p, -1, 0.8)",
        "grid_sample(volume, q, -0.8, 1, order=3) + grid_sample(volume, q, -1, 1)",
        "trained(interp(w, cumsum(W[0]**2, 0) - 0.5, W[1]))",
        "grad(sum(curved(grid_sample(volume, p, -1, 1, order=3))**2), volume)",
        "grad(sum(curved(sin(encode(p / 2 + 0.5)))**2), encode_table)",
    ],
    "vector_calculus": [
        "gradient(u, p) + curl(w, p) + divergence(w, p) + divergence(M, p)",
        "jacobian(w, p) + hessian(u, p)",
        "curl(sin(q[:, :1] * q), q)",
        "grad(sum(curl(curl(w, p), p)**2), W)",
    ],
    "by_computed_values": [
        "stress",
        "divergence(stress, p)",
        "grad(sum(stress**2), W) + grad(sum(energy), F)",
        "hessian(sum(exp(h * p), axis=1), h) + laplacian(sin(h**2), h)[:, None]",
        "d(d(sin(g * h), g), p[:, 1:2]) + d((1 + g)**3, g, g)",
    ],
}


@pytest.mark.parametrize("kind", EXPRESSIONS)
def test_operations(engine, kind):
    rng = np.random.default_rng(2)
    shapes = {"p": (7, 3), "q": (7, 2), "A": (7, 3, 3), "big": (7, 5, 5), "W": (3, 3)}
    shapes |= {"long": (2100,), "volume": (4, 3, 5), "encode_table": (445, 2)}
    arrays = {name: rng.uniform(-0.9, 0.9, shape) for name, shape in shapes.items()}
    for name in ("A", "big"):  # well conditioned, but with the large entries off the diagonal
        arrays[name] += 4 * np.array([rng.permutation(np.eye(shapes[name][1])) for _ in range(7)])
    arrays = {name: x.astype(np.float32).astype(np.float64) for name, x in arrays.items()}
    lines = (f"e{i} = {source}\noutput e{i}\n" for i, source in enumerate(EXPRESSIONS[kind]))
    text = DECLARATIONS + ELASTICITY + "".join(lines)
    engine.assert_agrees(engine("run", text, arrays), oracle.solve(text, arrays))
