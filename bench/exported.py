"""Times exported C beside the JIT, both on one thread.

PYTHONPATH=build/python python bench/exported.py

The two take turns, and a figure is the least of twenty runs, in processor time.
"""

import ctypes
import functools
import subprocess
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

import jetfuse as jf

ROWS = 4096
RESIDUAL = "d(u, x[:, 1:2]) + u * d(u, x[:, 0:1]) - 0.01 * d(u, x[:, 0:1], x[:, 0:1])"
CASES = {
    "4 x 20": ("mlp([2, 20, 20, 20, 20, 1], tanh)", "u"),
    "4 x 20, residual": ("mlp([2, 20, 20, 20, 20, 1], tanh)", RESIDUAL),
    "4 x 64": ("mlp([2, 64, 64, 64, 64, 1], tanh)", "u"),
    "4 x 64, residual": ("mlp([2, 64, 64, 64, 64, 1], tanh)", RESIDUAL),
    "3 x 128 sines, Laplacian": ("siren([2, 128, 128, 128, 1])", "laplacian(u, x)"),
    "3 x 256": ("mlp([2, 256, 256, 256, 1], silu)", "u"),
}


def time_case(network: str, result: str, dtype: str, folder: Path) -> tuple[float, float]:
    graph = jf.parse(f"input x[N, 2]\nnet = {network}\nu = net(x)\ny = {result}\noutput y")
    program = jf.Program(graph, jf.Device("cpu", threads=1), dtype=dtype)
    x = np.random.default_rng(0).random((ROWS, 2)).astype(f"float{dtype[1:]}")
    expected = program.run("y", x=x)
    program.export(folder)
    command = "cc -std=c11 -O2 -march=native -fPIC -shared field.c -lm -o field.so"
    subprocess.run(command.split(), cwd=folder, check=True)
    y = np.empty_like(expected)
    field = ctypes.CDLL(str(folder / "field.so")).field
    exported = functools.partial(field, ctypes.c_int64(ROWS), x.ctypes, y.ctypes)
    exported()
    np.testing.assert_allclose(y, expected, rtol=0, atol=1e-5 * np.abs(expected).max())
    runs = (functools.partial(program.run, "y"), exported)
    timers = [timeit.Timer(run, timer=time.process_time) for run in runs]
    times = np.min([[timer.timeit(1) for timer in timers] for _ in range(20)], axis=0)
    return 1e9 * times[0] / ROWS, 1e9 * times[1] / ROWS


def main() -> None:
    print(f"{'ns for a row':30}     JIT  export   ratio")
    for dtype in ("f32", "f64"):
        for name, (network, result) in CASES.items():
            with tempfile.TemporaryDirectory() as folder:
                jit, exported = time_case(network, result, dtype, Path(folder))
            print(f"{dtype} {name:26}{jit:8.0f}{exported:8.0f}{exported / jit:8.2f}", flush=True)


if __name__ == "__main__":
    main()
