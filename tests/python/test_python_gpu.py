"""Arrays of PyTorch, JAX and CuPy on a GPU: no copy, and the caller's stream order."""

import os

import numpy as np
import pytest

import jetfuse as jf

if "\ncuda:0" not in "\n" + jf.info() or os.environ.get("JETFUSE_CUDA_DRIVER"):
    pytestmark = pytest.mark.skip("there is no GPU")
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

ROWS = 1 << 22
DELAY = 200_000_000  # cycles: long enough for work that is out of order to show


@pytest.fixture
def program():
    return jf.Program(jf.parse("input x[N]\ny = 2 * x\noutput y"), "cuda")


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    return torch


def test_torch_runs_on_the_current_stream_without_a_wait(program, torch):
    program.run("y", x=torch.zeros(ROWS, device="cuda"))
    for value, stream in enumerate((torch.cuda.Stream(), torch.cuda.default_stream()), 1):
        with torch.cuda.stream(stream):
            x, waits = torch.zeros(ROWS, device="cuda"), program.device.counters["waits"]
            torch.cuda._sleep(DELAY)
            y = program.run("y", x=x.fill_(value))
            assert program.device.counters["waits"] == waits
            assert y.is_cuda and (y == 2 * value).all()
            assert torch.from_dlpack(program.view("x")).data_ptr() == x.data_ptr()
    assert program.run("y", x=torch.ones(4, 2, device="cuda").double()[:, 0]).tolist() == [2] * 4
    assert program.run("y", x=torch.ones(2)).device.type == "cpu"


def test_a_consumer_waits_for_jetfuses_stream(program, torch):
    x = torch.zeros(ROWS, device="cuda")
    program.run("y", x=x)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(DELAY)
        program["x"] = x.fill_(1)
    with torch.cuda.stream(torch.cuda.Stream()):
        assert (torch.from_dlpack(program.view("x")) == 1).all()


def test_jax(program):
    jnp = pytest.importorskip("jax.numpy")
    square = jnp.ones((8192, 8192))
    for value in (1, 2, 3):
        x = (value * square @ square).ravel()[:ROWS] / 8192
        y = program.run("y", x=x)
        assert (
            jnp.from_dlpack(program.view("x")).unsafe_buffer_pointer() == x.unsafe_buffer_pointer()
        )
        assert y.devices() == x.devices() and (y == 2 * value).all()


def test_cupy(program):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        square = cupy.ones((8192, 8192), "f")
        y = program.run("y", x=(square @ square).ravel()[:ROWS])
        assert isinstance(y, cupy.ndarray) and (y == 2 * 8192).all()
        assert program.run("y", x=cupy.arange(4)[::2]).tolist() == [0, 4]
    assert isinstance(program.run("y", x=np.ones(2)), np.ndarray)


@pytest.mark.parametrize("formula", ["d(net(x), x)", "mean(d(net(x), x)**2)"])
def test_a_module_trains_as_on_the_cpu_also_in_a_cuda_graph(torch, formula):
    import jetfuse.torch

    graph = jf.parse(f"input x[N, 1]\nnet = mlp([1, 32, 32, 1], tanh)\ny = {formula}\noutput y")

    def trainer(device):
        module = jetfuse.torch.Module(graph).to(device)
        sgd = torch.optim.SGD(module.parameters(), 0.05)
        x = torch.linspace(-1, 1, 999, device=device)[:, None]

        def step():
            sgd.zero_grad()
            (module(x) - 1).square().mean().backward()
            sgd.step()

        return module, step

    (expected, on_cpu), (found, on_gpu) = trainer("cpu"), trainer("cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda.current_stream().wait_stream(torch.cuda.default_stream())
        on_gpu()
    torch.cuda.synchronize()
    with torch.cuda.graph(captured := torch.cuda.CUDAGraph()):
        on_gpu()
    for step in (captured.replay, on_gpu, captured.replay, on_cpu, on_cpu, on_cpu, on_cpu):
        step()
    torch.testing.assert_close(
        found.cpu().state_dict(), expected.state_dict(), rtol=1e-4, atol=1e-5
    )
