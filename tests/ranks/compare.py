"""Run by a launcher: trains each case on all ranks and on one alone, and compares the two.

    compare.py DEVICE [CASE...]

Rank 0 prints a line of JSON: for each case, the largest relative difference or the error.
"""

import json
import re
import sys
import warnings

import numpy as np
from mpi4py import MPI

import jetfuse as jf

WORLD = MPI.COMM_WORLD
NET = "net = mlp([1, 4, 1], tanh)\n"
FIT = NET + "input x[N, 1]\ninput y[N, 1]\nr = net(x) - y\n"
DESCENT = "train adam(steps=4, lr=0.02, clip=0.5)\n"
SEARCH = "train lbfgs(steps=3)\ntrain lm(steps=3)\n"
ALL = DESCENT + "train sgd(steps=2, lr=0.01, momentum=0.5)\n" + SEARCH
MIXED = """
draw p[N, 1] = halton(0, 1)
term data = mean(r**2)
term pde = sum((d(net(p), p, p) + net(p))**2) weight 0.01
term penalty = sum(net_W0**2) weight 0.1
metric error = sqrt(sum(r**2) / sum(y**2)) every 2
metric worst = max(abs(net(p))) - min(r) every 3
metric first = r[0, 0] every 2
u = net(x)
output u, p
"""
BATCHES = """
input label[N]: int
draw xb[B, 1] = batch(x)
draw yb[B, 1] = batch(y)
draw lb[B] = batch(label)
minimize mean(((net(xb) - yb)[:, 0] * (lb % 7))**2)
"""
WIDE = "net = mlp([1, 2, 20], tanh)\ninput x[N, 1]\nminimize mean((net(x) - sin(x))**2)\n"

# By name: the graph, and its sizes. The network has 13 parameters, so lm takes its dual form with
# fewer residuals than that.
CASES = {
    "kernels": (  # few and small, for a device that compiles them
        "input x[N, 1]\nparam a = 1\nminimize mean((a * x - 1)**2) + max(a * x)\n"
        "train sgd(steps=3)",
        {"N": 2},
    ),
    "uneven": (FIT + MIXED + ALL, {"N": 20}),
    "dual": (FIT + MIXED + ALL, {"N": 4}),
    "few_rows": (FIT + MIXED + ALL, {"N": 2}),
    "fixed_rows": (
        NET
        + """
        draw p[20, 1] = normal(0, 1) every 2
        input ends[2, 1] = [[0], [1]]
        input pair[2, 1] = [[0.5], [1.5]]
        input c[2] = [1, 2]
        term pde = mean((d(net(p), p) - c[0] * p - c[1])**2)
        term edge = mean(net(ends)**2)
        term flat = mean((reshape(ends * [1, 2, 3], [-1]) * net_b1 - 1)**2)
        term periodic = sum((net(pair)[0] - net(pair)[1])**2)
        metric top = max(net(ends)) every 1
        """
        + ALL,
        {},
    ),
    "soap": (
        "net = mlp([2, 2, 2], tanh)\ndraw p[N, 2] = uniform(-1, 1)\n"
        "minimize mean((net(p) - sin(3 * p))**2)\ntrain soap(steps=8, refresh=3, lr=0.01)\n",
        {"N": 20},
    ),
    "balanced": (
        FIT
        + """
        draw p[N, 1] = uniform(0, 1)
        pde = d(net(p), p) - cos(p)
        resample p by pde
        term data = mean(r**2) weight balanced(every=2)
        term slope = mean(pde**2) weight balanced(every=2)
        """
        + DESCENT * 2
        + SEARCH,
        {"N": 20},
    ),
    "functions_of_sums": (
        FIT + "minimize log(mean(r**2)) + max(abs(r)) + std(net(x)) * sum(y)\n"
        "train adam(steps=4)\ntrain lbfgs(steps=3)\n",
        {"N": 20},
    ),
    "residuals_of_sums": (
        FIT + "minimize mean((r - mean(r))**2) + (mean(net(x)**2) - 1)**2\n" + DESCENT + SEARCH,
        {"N": 20},
    ),
    "causal_windows": (
        NET
        + """
        t0, t1 = windows(2, 0, 2)
        draw t[N, 1] = halton(t0, t1)
        r = d(net(t), t) - net(t)
        term ode = mean(causal(r, t, epsilon=2, bins=4) * r**2)
        term join = mean((net([[t0]]) - previous(net([[t1]]), first=1))**2)
        """
        + DESCENT
        + SEARCH,
        {"N": 20},
    ),
    "batches": (FIT + BATCHES + DESCENT + SEARCH, {"N": 20, "B": 17}),
    "batches_of_few_rows": (FIT + BATCHES + DESCENT, {"N": 2, "B": 5}),
    "shapes": (
        """
        net = mlp([2, 3, 1], tanh)
        plate = box([-1, -1], [1, 1]) - ball([0, 0], 0.5)
        draw p[N, 2] = inside(plate)
        draw q[K, 2] = boundary(plate)
        minimize mean((laplacian(net(p), p) - 1)**2) + mean(net(q)**2)
        output p, q
        """
        + DESCENT,
        {"N": 10, "K": 7},
    ),
    "joined": (
        FIT
        + """
        draw p[20, 1] = uniform(0, 1)
        draw q[17, 1] = uniform(1, 2)
        both = net(concat([p, q], axis=0))
        minimize mean(concat([r, net(p) - 1], axis=0)**2) + mean(both[:20]**2) + sum(both[20:]**2)
        output both
        """
        + DESCENT
        + SEARCH,
        {"N": 8},
    ),
    "parameter_for_each_point": (
        FIT
        + "param shift[N, 1] = 0\nminimize mean((r + shift)**2) + sum(shift**2)\n"
        + DESCENT
        + SEARCH,
        {"N": 7},
    ),
    "tables": (
        """
        input x[N, 1]
        input knots[20] = linspace(-3, 3, 20)
        input centres[M, 1] = linspace(-1, 1, 18)[:, None]
        param heights[20] = uniform(0, 1)
        param w[18, 1] = normal(0, 0.1)
        u = interp(x, knots, heights) + exp(-(x - centres.T)**2) @ w
        minimize mean((u - sin(x))**2)
        """
        + DESCENT,
        {"N": 20},
    ),
    "two_point_sets": (
        """
        input x[N, 1]
        draw t[Q, 1] = uniform(0, 1)
        branch = mlp([1, 3], tanh)
        trunk = mlp([1, 2, 3], tanh)
        minimize mean((branch(x) @ trunk(t).T - x * t.T)**2)
        """
        + DESCENT
        + SEARCH,
        {"N": 7, "Q": 5},
    ),
    "many_directions": (
        "net = mlp([17, 2, 1], tanh)\ndraw p[N, 17] = uniform(0, 1)\n"
        "minimize mean((laplacian(net(p), p) - 1)**2)\n" + DESCENT + "train lm(steps=1)\n",
        {"N": 5},
    ),
    "slabs": (WIDE + SEARCH, {"N": 7}),
    "slabs_of_few_rows": (WIDE + SEARCH, {"N": 2}),
}

SCALING = ("uneven", "balanced", "causal_windows", "batches", "joined", "slabs")


def load(text, sizes, device):
    graph = jf.parse("\n".join(line.strip() for line in text.splitlines()))
    random = np.random.default_rng(1)
    rows = sizes.get("N", 0)
    data = {name: random.normal(size=(rows, 1)) for name in ("x", "y")}
    data["label"] = random.integers(2**60, size=rows)
    program = jf.Program(graph, device, dtype="f64", seed=3, sync_interval=3)
    program.set(sizes | {name: array for name, array in data.items() if name in graph.inputs})
    return program, [name for name in data if name in graph.inputs]


def train(text, sizes, device):
    program, names = load(text, sizes, device)
    history = program.train(progress=False)
    inputs = {name: program[name] for name in names}
    return history | program.params | program() | inputs


def sends_rows(text, sizes, device):
    """Whether what a step of Adam and one of lm sum grows with the points."""
    summed = []
    for rows in (200, 400):
        program, _ = load(re.sub("(metric|train) .*", "", text), sizes | {"N": rows}, device)
        before = device.counters["bytes_summed"]
        program.train(jf.adam(steps=1), jf.lm(steps=1, damping=1e6), progress=False)
        summed.append(device.counters["bytes_summed"] - before)
    return summed[0] != summed[1]


def difference(results, expected):
    assert results.keys() == expected.keys()
    worst = 0.0
    for name, array in expected.items():
        assert np.array_equal(np.isnan(results[name]), np.isnan(array)), name
        if not np.array_equal(results[name], array, equal_nan=True):
            worst = max(worst, np.nanmax(abs(results[name] - array)) / np.nanmax(abs(array)))
    return worst


def main(device_name, *names):
    warnings.simplefilter("ignore")
    together, alone = jf.Device(device_name, communicator=WORLD), jf.Device("interpreter")
    report = {}
    for name in names or CASES:
        summed = together.counters["bytes_summed"]
        try:
            results = train(*CASES[name], together)
        except jf.Error as error:
            report[name] = str(error)
            continue
        expected = WORLD.bcast(train(*CASES[name], alone) if WORLD.rank == 0 else None)
        report[name] = WORLD.allreduce(difference(results, expected), op=MPI.MAX)
        if together.counters["bytes_summed"] == summed:
            report[name] = "nothing was split"
        if name in SCALING and sends_rows(*CASES[name], together):
            report[name] = "rows were sent"
    if WORLD.rank == 0:
        print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
