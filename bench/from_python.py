"""Times a call from Python, and a Burgers step in PyTorch with and without jetfuse.torch.

PYTHONPATH=build/python python bench/from_python.py [--points 8192]

Every step is zero_grad(), the loss of workloads/burgers.jf, backward() and PyTorch's fused Adam.
A figure is the median of five runs that wait only at their end.
"""

import argparse
import copy
import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import jetfuse as jf
import jetfuse.torch
from jetfuse import _c
from peers import by_autograd
from workloads import BURGERS, WORKLOADS, Arrays, burgers, by_hand

ON_GPU = torch.cuda.is_available()
DEVICE = "cuda" if ON_GPU else "cpu"


def microseconds(work: Callable[[], object], seconds: float = 0.2) -> float:
    def mean_time(count: int) -> float:
        start = time.perf_counter()
        for _ in range(count):
            work()
        if ON_GPU:
            torch.cuda.synchronize()
        return (time.perf_counter() - start) / count

    mean_time(3)
    count = math.ceil(seconds / mean_time(10))
    return 1e6 * statistics.median(mean_time(count) for _ in range(5))


def time_call(library: str, x: Any, device: str) -> None:
    """Beside jf_program_run_outputs() alone, less what ctypes takes to call an empty function."""
    program = jf.Program(jf.parse("input x[N, 2]\ny = tanh(x)\noutput y"), device)
    whole = microseconds(lambda: program.run("y", x=x))
    bare = microseconds(lambda: _c.slow.jf_program_run_outputs(program._handle, b"y"))
    in_c = bare - microseconds(lambda: _c.slow.jf_program_destroy(None))
    print(f"a call with {library} on {device}: {whole:.1f} us, against {in_c:.1f} us in C")


class Network(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, weights: Arrays) -> None:
        super().__init__()
        self.weights = torch.nn.ParameterDict({k: torch.tensor(a) for k, a in weights.items()})

    def forward(self, x: Any) -> Any:
        return BURGERS(torch, self.weights, x)


Loss = Callable[[], Any]


def in_torch(net: Network, data: Arrays, compiled: bool) -> Loss:
    arrays = dict(net.weights) | data
    if compiled:  # it cannot compile a backward pass through torch.autograd.grad
        loss: Loss = torch.compile(lambda: burgers(torch, arrays, by_hand), dynamic=False)
        return loss
    return lambda: burgers(torch, arrays, by_autograd)


def in_jetfuse(net: Network, data: Arrays, share: str) -> Loss:
    g, model = jf.Graph(), jf.from_torch(net)
    p = g.input("x", ("N", 2))
    (x, t), u = jf.columns(p), model(p)
    residual = jf.d(u, t) + u * jf.d(u, x) - 0.01 / math.pi * jf.d(u, x, x)
    edge = model(g.input("xb", ("M", 2)))
    if share == "loss":
        g.minimize(jf.mean(residual**2) + jf.mean((edge - g.input("yb", ("M", 1))) ** 2))
        fused = jetfuse.torch.Module(g)
        return lambda: fused(data["x"], data["xb"], data["yb"])
    if share == "networks":
        g.output(residual=residual, edge=edge)
        both = jetfuse.torch.Module(g)

        def loss() -> Any:
            inside, outside = both(data["x"], data["xb"])
            return (inside**2).mean() + ((outside - data["yb"]) ** 2).mean()

        return loss
    g.output(residual=residual)
    fused = jetfuse.torch.Module(g)
    return lambda: (fused(data["x"]) ** 2).mean() + ((net(data["xb"]) - data["yb"]) ** 2).mean()


def time_step(net: Network, loss: Loss) -> list[float]:
    """As a plain loop, and on a GPU also as a CUDA graph."""
    adam = torch.optim.Adam(net.parameters(), 1e-3, fused=True, capturable=ON_GPU)

    def step() -> None:
        adam.zero_grad()
        loss().backward()
        adam.step()

    times = [microseconds(step)]
    if ON_GPU:
        with torch.cuda.stream(torch.cuda.Stream()):
            step()
        torch.cuda.synchronize()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            step()
        times.append(microseconds(graph.replay))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--points", type=int, default=8192)
    weights, fixed = WORKLOADS["burgers"].init(parser.parse_args().points)
    time_call("NumPy", np.ones((8, 2), np.float32), "cpu")
    time_call("PyTorch", torch.ones(8, 2, device=DEVICE), DEVICE)

    start = Network(weights).to(DEVICE)
    data = {name: torch.tensor(array, device=DEVICE) for name, array in fixed.items()}
    expected = torch.autograd.grad(in_torch(start, data, False)(), list(start.parameters()))
    print(f"Burgers step on {DEVICE}, us{'; then in a CUDA graph' if ON_GPU else ''}")
    ways: dict[str, Callable[[Network], Loss]] = {
        "eager PyTorch": lambda net: in_torch(net, data, compiled=False),
        "torch.compile": lambda net: in_torch(net, data, compiled=True),
        "jetfuse.torch, the residual": lambda net: in_jetfuse(net, data, "residual"),
        "jetfuse.torch, both networks": lambda net: in_jetfuse(net, data, "networks"),
        "jetfuse.torch, the loss": lambda net: in_jetfuse(net, data, "loss"),
    }
    for name, make in ways.items():
        net = copy.deepcopy(start)
        loss = make(net)
        found = torch.autograd.grad(loss(), list(net.parameters()))
        torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-5)
        print(f"{name:30}", *(f"{each:10.0f}" for each in time_step(net, loss)), flush=True)


if __name__ == "__main__":
    main()
