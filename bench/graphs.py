"""The graphs of bench/graphs for PyTorch and JAX, with their arrays under the same names.

Derivatives are pushed forward by hand. Where JAX's own transformations may be faster, it is timed
both ways.
"""

import math
from collections.abc import Callable
from typing import Any

from workloads import Array, Arrays, Derive, Net, Workload


def softmax(xp: Any, v: Arrays, _: Derive) -> Array:
    if xp.__name__ == "torch":
        return v["x"].softmax(1)
    import jax

    return jax.nn.softmax(v["x"])


def normalised(x: Array) -> tuple[Array, Array]:
    """The rows with mean 0 and variance 1, and the factor that took."""
    centred = x - x.mean(1, keepdims=True)
    scale = ((centred**2).mean(1, keepdims=True) + 1e-5) ** -0.5
    return centred * scale, scale


def layer_norm(_xp: Any, v: Arrays, _: Derive) -> Array:
    (unit, scale), g = normalised(v["x"]), v["dy"] * v["gain"]
    dx = scale * (g - g.mean(1, keepdims=True) - unit * (g * unit).mean(1, keepdims=True))
    return v["gain"] * unit, dx, (v["dy"] * unit).sum(0)


def layer_norm_by_vjp(_xp: Any, v: Arrays, _: Derive) -> Array:
    import jax

    y, back = jax.vjp(lambda x, gain: gain * normalised(x)[0], v["x"], v["gain"])
    return y, *back(v["dy"])


def pair_sum(xp: Any, v: Arrays, _: Derive) -> Array:
    squares = sum((v["x"][..., k, None] - v["centres"][:, k]) ** 2 for k in range(3))
    return (v["w"] * xp.exp(-squares)).sum(-1)


def pair_sum_in_batches(xp: Any, v: Arrays, derive: Derive) -> Array:
    """XLA would store the whole table."""
    import jax

    return jax.lax.map(lambda x: pair_sum(xp, v | {"x": x}, derive), v["x"], batch_size=64)


def along(f: Callable[[Array], Array], x: Array, column: int) -> tuple[Array, Array, Array]:
    """f, and its first and second derivative by a column of x, in JAX."""
    import jax

    seed = jax.numpy.zeros_like(x).at[:, column].set(1)
    (u, first), (_, second) = jax.jvp(lambda x: jax.jvp(f, (x,), (seed,)), (x,), (seed,))
    return u, first, second


def ensemble(xp: Any, v: Arrays, _: Derive) -> Array:
    x, rows = v["x"], len(v["x"])
    h = xp.tanh(x * v["W0"] + v["b0"])
    h_x = (1 - h * h) * v["W0"]
    z = xp.concatenate([h, h_x, -2 * h * h_x * v["W0"]], 1) @ v["W1"]
    h, z_x, z_xx = xp.tanh(z[:, :rows] + v["b1"]), z[:, rows : 2 * rows], z[:, 2 * rows :]
    u_xx = ((1 - h * h) * (z_xx - 2 * h * z_x**2) * v["W2"][:, None, :, 0]).sum(2, keepdims=True)
    return ((u_xx + xp.sin(math.pi * x)) ** 2).mean()


def ensemble_by_jvp(xp: Any, v: Arrays, _: Derive) -> Array:
    def u(x: Array) -> Array:
        return xp.tanh(xp.tanh(x @ v["W0"] + v["b0"]) @ v["W1"] + v["b1"]) @ v["W2"]

    return ((along(u, v["x"], 0)[2] + xp.sin(math.pi * v["x"])) ** 2).mean()


def poisson100(xp: Any, v: Arrays, _: Derive) -> Array:
    x, w0, w1 = v["x"], v["u_W0"], v["u_W1"]
    h = xp.tanh(x @ w0 + v["u_b0"])
    lap, slopes = -2 * h * (1 - h * h) * (w0**2).sum(0), (1 - h * h)[:, None] * w0
    h = xp.tanh(h @ w1 + v["u_b1"])
    lap = (1 - h * h) * (lap @ w1 - 2 * h * ((slopes @ w1) ** 2).sum(1))
    return ((lap @ v["u_W2"] + xp.sin(x).sum(1, keepdims=True)) ** 2).mean()


def allen_cahn_loss(u: Array, u_t: Array, u_xx: Array) -> Array:
    return ((u_t - 1e-4 * u_xx + 5 * u**3 - 5 * u) ** 2).mean()


def gated256(xp: Any, v: Arrays, _: Derive) -> Array:
    """A jet is the value and its derivatives by t, by x, and twice by x, stacked."""

    def chain(z: Any, f: Array, f1: Array, f2: Array) -> Array:
        return xp.stack([f, f1 * z[1], f1 * z[2], f1 * z[3] + f2 * z[2] ** 2])

    def layer(name: str, jet: Array) -> Array:
        z = jet @ v[f"{name}_W0"]
        h = xp.tanh(z[0] + v[f"{name}_b0"])
        return chain(z, h, 1 - h * h, -2 * h * (1 - h * h))

    def mix(a: Array) -> Array:
        b = gate_u - gate_v
        slopes = (a[i] * b[0] + a[0] * b[i] for i in (1, 2))
        second = a[3] * b[0] + 2 * a[2] * b[2] + a[0] * b[3]
        return gate_v + xp.stack([a[0] * b[0], *slopes, second])

    z = (v["x"] @ v["B"], v["B"][1], v["B"][0], 0)
    s, c = xp.sin(z[0]), xp.cos(z[0])
    h = xp.concatenate([chain(z, s, c, -s), chain(z, c, -s, -c)], -1)
    gate_u, gate_v = layer("gate_u", h), layer("gate_v", h)
    for block, share in (("a", v["alpha"]), ("b", v["beta"])):
        inner = mix(layer(f"{block}2", mix(layer(f"{block}1", h))))
        h = share * layer(f"{block}3", inner) + (1 - share) * h
    u, u_t, _u_x, u_xx = h @ v["head_W0"]
    return allen_cahn_loss(u + v["head_b0"], u_t, u_xx)


def gated256_by_jvp(xp: Any, v: Arrays, _: Derive) -> Array:
    def layer(name: str, h: Array) -> Array:
        return xp.tanh(h @ v[f"{name}_W0"] + v[f"{name}_b0"])

    def net(x: Array) -> Array:
        h = xp.concatenate([xp.sin(x @ v["B"]), xp.cos(x @ v["B"])], 1)
        gate_u, gate_v = layer("gate_u", h), layer("gate_v", h)
        for block, share in (("a", v["alpha"]), ("b", v["beta"])):
            f = layer(f"{block}1", h)
            g = layer(f"{block}2", f * gate_u + (1 - f) * gate_v)
            h = share * layer(f"{block}3", g * gate_u + (1 - g) * gate_v) + (1 - share) * h
        return h @ v["head_W0"] + v["head_b0"]

    u, _u_x, u_xx = along(net, v["x"], 0)
    return allen_cahn_loss(u, along(net, v["x"], 1)[1], u_xx)


def burgers_of_width(width: int, sizes: tuple[int, ...]) -> Workload:
    net = Net("u", 2, (*[width] * 4, 1), "tanh")

    def loss(xp: Any, v: Arrays, derive: Derive) -> Array:
        u, (u_x, u_t), u_xx = derive(xp, net, v, v["x"], (0,))
        return ((u_t + u * u_x - 0.01 / math.pi * u_xx) ** 2).mean()

    return Workload(loss, (net,), {"x": (None, 2)}, sizes, True)


_GATED_LAYERS = ("gate_u", "gate_v", "a1", "a2", "a3", "b1", "b2", "b3")

GRAPHS = {
    "softmax": Workload(softmax, (), {"x": (None, 1024)}, (65536,), False),
    "layer_norm": Workload(
        layer_norm,
        (),
        {"x": (None, 1024), "dy": (None, 1024), "gain": (1024,)},
        (65536,),
        False,
        for_jax=(layer_norm, layer_norm_by_vjp),
    ),
    "pair_sum": Workload(
        pair_sum,
        (),
        {"x": (None, 3), "centres": (32768, 3), "w": (32768,)},
        (32768,),
        False,
        for_jax=(pair_sum_in_batches,),
    ),
    "ensemble": Workload(
        ensemble,
        (),
        {"x": (None, 1)},
        (4096,),
        True,
        params={
            "W0": (16, 1, 32),
            "b0": (16, 1, 32),
            "W1": (16, 32, 32),
            "b1": (16, 1, 32),
            "W2": (16, 32, 1),
        },
        for_jax=(ensemble, ensemble_by_jvp),
    ),
    "poisson100": Workload(
        poisson100, (Net("u", 100, (64, 64, 1), "tanh"),), {"x": (None, 100)}, (1024,), True
    ),
    "gated256": Workload(
        gated256,
        (*(Net(name, 256, (256,), "tanh") for name in _GATED_LAYERS), Net("head", 256, (1,), "")),
        {"x": (None, 2), "B": (2, 128)},
        (8192,),
        True,
        params={"alpha": (), "beta": ()},
        for_jax=(gated256, gated256_by_jvp),
    ),
    "width512": burgers_of_width(512, (8192,)),
    "width64": burgers_of_width(64, (8192, 100000)),
}
