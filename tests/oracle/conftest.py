"""Drives the command. The environment chooses what is tested:

JETFUSE               the command (default: build/jetfuse)
JETFUSE_TEST_DEVICES  devices, parted by commas (default: the file's HOST or cpu, and any cuda)
JETFUSE_TEST_ROWS     row counts for the workloads, parted by commas (default: 37)
JETFUSE_TEST_FLAGS    more options, such as --unfused
JETFUSE_TEST_WRAPPER  a program to run the command under, such as compute-sanitizer
"""

import functools
import os
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
COMMAND = str(Path(os.environ.get("JETFUSE", ROOT / "build/jetfuse")).resolve())
TOLERANCES = {"f32": 2e-5, "f64": 1e-10}


@functools.cache
def devices(host):
    if chosen := os.environ.get("JETFUSE_TEST_DEVICES"):
        return chosen.split(",")
    probe = [COMMAND, "run", "/dev/stdin", "--device", "cuda"]
    tried = subprocess.run(probe, input=b"input x = 1\noutput x", capture_output=True, check=False)
    return [host, "cuda"] if tried.returncode == 0 else [host]


def pytest_generate_tests(metafunc):
    if "rows" in metafunc.fixturenames:
        rows = os.environ.get("JETFUSE_TEST_ROWS", "37")
        metafunc.parametrize("rows", [int(count) for count in rows.split(",")])
    if "engine" in metafunc.fixturenames:
        metafunc.parametrize("device", devices(getattr(metafunc.module, "HOST", "cpu")))
        metafunc.parametrize("dtype", TOLERANCES)


class Engine:
    def __init__(self, folder, device, dtype):
        self.folder, self.device, self.dtype = folder, device, dtype
        self.tolerance = TOLERANCES[dtype]

    def __call__(self, verb, text, arrays, *flags):
        (self.folder / "graph.jf").write_text(text)
        np.savez(self.folder / "data.npz", **arrays)
        call = [
            *shlex.split(os.environ.get("JETFUSE_TEST_WRAPPER", "")),
            *[COMMAND, verb, "graph.jf", "data.npz", "-o", "out.npz", *flags],
            *["--device", self.device, "--dtype", self.dtype],
            *shlex.split(os.environ.get("JETFUSE_TEST_FLAGS", "")),
        ]
        done = subprocess.run(call, cwd=self.folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        assert "using the interpreter" not in done.stderr  # in place of a compiler
        with np.load(self.folder / "out.npz") as results:
            return dict(results)

    def assert_agrees(self, actual, expected, factor=1):
        """Each expected array, by its relative L2 error. With pytest -s, shows the worst."""
        errors = {}
        for name, wanted in expected.items():
            assert actual[name].shape == wanted.shape, name
            errors[name] = np.linalg.norm(actual[name] - wanted) / (np.linalg.norm(wanted) or 1)
        allowed = factor * self.tolerance
        worst = max(errors, key=errors.get)
        print(f" {worst}: {errors[worst]:.1e} of {allowed:.0e} ", end="")
        assert not {name: error for name, error in errors.items() if not error <= allowed}


@pytest.fixture
def engine(tmp_path, device, dtype):
    return Engine(tmp_path, device, dtype)
