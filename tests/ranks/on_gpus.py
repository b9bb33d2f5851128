"""Run by a launcher on the stand-in driver. Rank 0 prints what each rank saw, as JSON."""

import ctypes
import json
import os
import warnings

import numpy as np
from mpi4py import MPI

import jetfuse as jf

WORLD, STEPS = MPI.COMM_WORLD, 20
GRAPH = jf.parse(
    "input x[N, 2]\nparam w[2] = [1, 2]\nparam b = 1\nminimize mean((x * w + b - sin(x))**2)"
)
X = np.random.default_rng(0).normal(size=(41, 2))


def train(device):
    """The losses, and what the steps after the first took."""
    program = jf.Program(GRAPH, device, sync_interval=STEPS)
    program.set(x=X)
    program.train(jf.adam(steps=1), progress=False)
    sums = ctypes.c_long.in_dll(ctypes.CDLL(os.environ["STANDIN_NCCL"]), "standin_sums")
    counts = [(device.counters["waits"], sums.value)]
    for steps in (STEPS // 2, STEPS):
        losses = program.train(jf.adam(steps=steps), progress=False)["loss"]
        counts.append((device.counters["waits"], sums.value))
    waits, all_reduces = np.diff(counts, 2, axis=0)[0] / (STEPS // 2)
    return losses, {"waits_a_step": waits, "all_reduces_a_step": all_reduces}


def attempt(**variables):
    os.environ.update(variables)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        device = jf.Device("cuda", communicator=WORLD)
    losses, costs = train(device)
    expected, _ = train(jf.Device("interpreter"))
    seen = {"device": device.name, "transport": device.transport, **costs}
    seen["agrees"] = np.allclose(losses, expected, rtol=1e-5, atol=0)
    seen["warnings"] = [str(warning.message) for warning in caught]
    return WORLD.gather(seen)


NCCL = os.environ["STANDIN_NCCL"]
report = {
    "own": attempt(STANDIN_GPUS="2", JETFUSE_NCCL=NCCL),
    "shared": attempt(STANDIN_GPUS="1"),
    "no_nccl": attempt(STANDIN_GPUS="2", JETFUSE_NCCL="none"),
    "no_start": attempt(JETFUSE_NCCL=NCCL, STANDIN_NCCL_FAILS="start"),
}
if WORLD.rank == 0:
    print(json.dumps(report), flush=True)
WORLD.barrier()
attempt(STANDIN_NCCL_FAILS="sum")
