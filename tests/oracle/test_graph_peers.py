"""The peers of bench/graphs compute what the .jf files do."""

import importlib
from pathlib import Path

import numpy as np
import pytest
import torch

import oracle

BENCH = Path(__file__).resolve().parents[2] / "bench"


@pytest.mark.parametrize("path", sorted(BENCH.glob("graphs/*.jf")), ids=lambda path: path.stem)
def test_the_peer_computes_the_graph(path, monkeypatch):
    monkeypatch.syspath_prepend(BENCH)
    work = importlib.import_module("graphs").GRAPHS[path.stem]
    params, fixed = work.init(5)
    arrays = {name: array.astype(np.float64) for name, array in (params | fixed).items()}
    tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
    results = work.function(torch, tensors, importlib.import_module("workloads").by_hand)
    expected, _ = oracle.evaluate(path.read_text(), arrays)
    results = results if isinstance(results, tuple) else (results,)
    for actual, wanted in zip(results, expected.values(), strict=True):
        np.testing.assert_allclose(actual, wanted.detach(), rtol=1e-9, atol=1e-12)
