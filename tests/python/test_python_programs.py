"""Running and training from Python, with NumPy's arrays and with those of any other library."""

import _thread
import ctypes
import gc
import os
import signal
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import jetfuse as jf

BUILD = Path(os.environ["JETFUSE_BUILD"])
AFFINE = """input x[N, 1]
input other[M]
input shift = 0
param scale[1] = 2
y = scale * x + shift
total = sum(other)
output y, total"""
FIT = """draw x[16, 1] = uniform(-1, 1)
net = mlp([1, 4, 1], tanh)
term fit = mean((net(x) - x**2)**2)
input at[N, 1]
u = net(at)
output u
train adam(steps=30, lr=0.01)
train sgd(steps=30)"""


def column(*numbers):
    return np.array(numbers, np.float32)[:, None]


def address(array):
    return np.from_dlpack(array).ctypes.data


@pytest.fixture
def program():
    return jf.Program(jf.parse(AFFINE), "cpu")


def fitter(**options):
    return jf.Program(jf.parse(FIT), "interpreter", **options)


def test_integers_keep_every_bit():
    g = jf.Graph()
    k = g.input("k", "N", integer=True)
    g.output(moved=k + (2**60 + 1), picked=g.constant([0.5, 1.5])[k % 2])
    program = jf.Program(g, "interpreter")
    given = np.array([2**53 + 1, 4])
    moved, picked = program.run("moved", "picked", k=given)
    assert address(program.view("k")) == given.ctypes.data
    assert (moved.tolist(), picked.tolist()) == ([2**60 + 2**53 + 2, 2**60 + 5], [1.5, 0.5])
    assert program.run("moved", k=[2**53 + 1]).tolist() == [2**60 + 2**53 + 2]
    assert program.run("picked", k=np.int32([3])).tolist() == [1.5]
    with pytest.raises(jf.ArgumentError, match=r"0\.5"):
        program.run(k=[0.5])


def test_inputs_are_not_copied_and_results_are_new(program):
    x = column(1, 2, 3)
    first = program.run("y", x=x)
    assert address(program.view("x")) == x.ctypes.data
    x += 1
    before = program.device.counters
    second = program()
    assert program.device.counters["allocations"] == before["allocations"]
    assert list(second) == ["y"]
    assert (first.ravel().tolist(), second["y"].ravel().tolist()) == ([2, 4, 6], [4, 6, 8])
    assert first.flags.writeable


@pytest.mark.parametrize(
    "x",
    [
        [[1], [2]],
        (1.0, 2.0),
        np.array([1, 2]),
        np.array([1, 2], np.float32),
        np.array([[1, 9], [2, 9]], np.float32)[:, :1],
        np.array([[1], [2]], ">f4"),
        np.array([[1], [2]], np.float16),
        np.frombuffer(column(1, 2).tobytes(), np.float32).reshape(2, 1),
        np.frombuffer(b"\0" + column(1, 2).tobytes(), np.float32, offset=1).reshape(2, 1),
    ],
)
def test_other_types_and_layouts_are_converted(program, x):
    assert program.run("y", x=x, shift=1).tolist() == [[3], [5]]


def test_row_counts_and_choices_of_outputs_may_change(program):
    for rows in (3, 0, 40, 3):
        x = np.arange(rows, dtype=np.float32)[:, None]
        total, y = program.run("total", "y", x=x, other=x[:, 0], shift=0.5)
        np.testing.assert_array_equal(y, 2 * x + 0.5)
        assert (total.shape, total, program["total"]) == ((), x.sum(), x.sum())


def test_an_input_or_a_parameter_may_be_an_output():
    program = jf.Program(
        jf.parse("input x[N]\nparam k = 3\ny = k * x\noutput x, k, y"), "interpreter"
    )
    earlier = program.run("y", x=np.ones(2, np.float32))
    results = program(x=np.full(2, 2, np.float32))
    assert {name: array.tolist() for name, array in results.items()} == {
        "x": [2, 2],
        "k": 3,
        "y": [6, 6],
    }
    assert earlier.tolist() == [3, 3]


@pytest.mark.parametrize(
    ("use", "kind", "cause"),
    [
        (lambda p: p(z=1), jf.ArgumentError, "named z; its inputs are: x, other, shift"),
        (lambda p: p.run("z"), jf.ArgumentError, "no output named z"),
        (lambda p: p(), jf.UnboundError, r"the input x\[N, 1\] has no value"),
        (lambda p: p.run("total", x=[1]), jf.UnboundError, "other"),
        (
            lambda p: p(x=np.ones((2, 2), "f")),
            jf.ShapeError,
            r"\[N, 1\], but its array is \[2, 2\]",
        ),
        (lambda p: p(x=np.ones((2, 1), "F")), jf.ArgumentError, "x takes real numbers"),
        (lambda p: p(x=None), jf.ArgumentError, "x takes real numbers"),
        (lambda p: p(N=2**70), jf.LimitError, "64 bits"),
        (lambda p: p.bind("x", np.ones((2, 1))), jf.ArgumentError, "holds f64"),
        (lambda p: p.dump("source"), jf.ArgumentError, "one of ir, plan"),
        (lambda p: jf.Program(jf.Graph(), "cpu")(), jf.GraphError, "no output"),
        (lambda p: jf.Program(jf.Graph(), "tpu"), jf.ArgumentError, "tpu"),
        (lambda p: jf.Program(jf.Graph(), dtype=int), jf.ArgumentError, "f32 or f64"),
    ],
)
def test_wrong_calls_say_why(program, use, kind, cause):
    with pytest.raises(kind, match=cause):
        use(program)
    assert program.run("y", x=column(1)).item() == 2


def test_warnings_point_at_the_caller(program):
    with pytest.warns(RuntimeWarning, match="f32") as caught:
        program["x"] = np.array([[1e300]])
    assert caught[0].filename == __file__


def test_arrays_live_as_long_as_they_are_needed():
    program, x = jf.Program(jf.parse(AFFINE), "interpreter"), column(1)
    lent = weakref.ref(x)
    program["x"] = x
    scale = np.from_dlpack(program.view("scale"))
    program.view("scale").__dlpack__()  # a capsule that nobody takes
    del x
    assert lent() is not None
    device = program.device
    del program
    gc.collect()
    assert (lent(), scale.tolist()) == (None, [2])
    del scale
    assert device.counters["bytes_held"] == 0


def test_any_library_with_dlpack_gets_results_without_a_copy(program):
    source = jf.Program(jf.parse("param x[2, 1] = [[1], [2]]"), "interpreter").view("x")
    y = program.run("y", x=source)
    assert address(program.view("x")) == address(source)
    assert isinstance(y, jf.Array)
    assert np.asarray(program.run("y", x=y)).tolist() == [[4], [8]]
    assert np.from_dlpack(y).tolist() == [[2], [4]]


def test_threads_may_share_a_program(program):
    def work(rows):
        x = np.full((rows, 1), rows, np.float32)
        return all((program.run("y", x=x) == 2 * x).all() for _ in range(200))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(work, (2, 3, 4, 5)))


def test_a_parameter_is_copied_unless_it_is_bound():
    program, given, bound = fitter(), np.ones(4, np.float32), np.ones(1, np.float32)
    program["net_b0"] = given
    program.bind("net_b1", bound)
    program.train(progress=False)
    assert (given == 1).all()
    assert bound == program.params["net_b1"] != 1


def test_training_reports_to_the_callback_and_the_bar(capsys):
    program, seen = fitter(sync_interval=15), []
    assert program.progress is None
    history = program.train(callback=lambda now: seen.append((now, program.run("u", at=[0.5]))))
    assert [(now.step, now.optimizer, now.stage_step) for now, _ in seen] == [
        (15, "adam", 15),
        (30, "adam", 30),
        (45, "sgd", 15),
        (60, "sgd", 30),
    ]
    assert seen[-1][0] == program.progress
    assert seen[-1][0].terms == {"fit": history["fit"][-1]}
    assert seen[0][1] != seen[-1][1] == program.run("u")
    assert history["step"].tolist() == list(range(1, 61))
    printed = capsys.readouterr().err
    assert all(part in printed for part in ("adam: 100%", "sgd: 100%", "30/30", "loss "))


def fail():
    raise ZeroDivisionError


STAGES = (jf.adam(steps=30, lr=0.01), jf.sgd(steps=30))


@pytest.mark.parametrize("stages", [(), STAGES])
@pytest.mark.parametrize("at", [10, 30, 40])
@pytest.mark.parametrize(
    ("stop", "raised"),
    [
        (lambda: np.False_, ()),
        (fail, ZeroDivisionError),
        (lambda: signal.raise_signal(signal.SIGINT), KeyboardInterrupt),
    ],
)
def test_training_that_is_stopped_goes_on_to_the_same_bits(stages, at, stop, raised):
    whole, program = fitter(), fitter()
    try:
        program.train(*stages, callback=lambda now: now.step != at or stop(), progress=False)
        assert not raised
    except raised:
        pass
    assert program.progress.step == at
    history = program.train(*stages, progress=False)
    np.testing.assert_array_equal(history["loss"], whole.train(progress=False)["loss"])


def test_other_threads_run_during_training_and_can_interrupt_it():
    """With one look, at the end of the stage, only a free GIL lets the other thread in before."""
    program = jf.Program(jf.parse(FIT), "cpu", sync_interval=65536)
    program.train(jf.adam(steps=1), progress=False)
    start = program.device.counters["launches"]
    midway = []

    def interrupt():
        while program.device.counters["launches"] == start:
            pass
        midway.append(program.device.counters["launches"])
        _thread.interrupt_main()

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        program.train(jf.adam(steps=10**9), progress=False)
    assert midway[0] < program.device.counters["launches"]
    assert len(program.history["loss"]) == program.progress.step > 1


@pytest.mark.parametrize("in_recipe", [False, True])
def test_windows_and_metrics(in_recipe):
    g, stages = jf.Graph(), [jf.sgd(lr=0.4, until="gap < 1e-3", best="gap")]
    a, (_, end) = g.param("a"), g.windows(3, 0, 6)
    g.minimize((a - end) ** 2)
    g.metric("gap", abs(a - end), every=10)
    g.output(field=jf.stitch(a + g.window, g.input("t", ("N", 1))))
    g.train(*stages if in_recipe else ())
    program, stages = jf.Program(g, "interpreter"), () if in_recipe else stages
    program.train(*stages, callback=lambda now: now.window < 1, progress=False)
    assert program.progress.metrics["gap"] < 1e-3
    assert len(program.train(*stages, progress=False)["gap"]) == 30
    np.testing.assert_allclose(program.run("field", t=[1, 3, 5]), column(2, 5, 8), atol=1e-3)


def test_a_loss_that_is_not_finite_is_an_exception():
    program = jf.Program(jf.parse("param a = 1\nminimize log(a)"), "interpreter")
    with pytest.raises(FloatingPointError, match="step"):
        program.train(jf.sgd(lr=0.6), progress=False)
    assert program["a"] > 0


def test_checkpoints_and_files(tmp_path):
    first, second, third = fitter(), fitter(), fitter(seed=1)
    first.train(callback=lambda now: now.step < 20, progress=False)
    first.save_checkpoint(tmp_path / "state.npz")
    third.load(tmp_path / "state.npz")
    assert third.run("u", at=[1]) == first.run("u", at=[1])
    second.load_checkpoint(tmp_path / "state.npz")
    assert second.train(progress=False)["loss"][-1] == first.train(progress=False)["loss"][-1]
    np.savez(tmp_path / "points.npz", at=np.zeros((7, 1)))
    first.load(tmp_path / "points.npz")
    assert first.run("u").shape == (7, 1)


def test_an_export_has_the_trained_weights_and_takes_the_points_of_a_run(tmp_path):
    program, at, u = fitter(), column(0.25, 0.5), column(0, 0)
    program.train(progress=False)
    program.run("u", at=[0.0])
    program.export(tmp_path, name="fit")
    subprocess.run(
        ["cc", "-shared", "-fPIC", "fit.c", "-lm", "-o", "fit.so"], cwd=tmp_path, check=True
    )
    ctypes.CDLL(str(tmp_path / "fit.so")).fit(ctypes.c_int64(2), at.ctypes, u.ctypes)
    np.testing.assert_allclose(u, program.run("u", at=at), atol=1e-6)
    program["at"] = at
    with pytest.warns(RuntimeWarning, match="field takes no input"):
        program.export(tmp_path)


def test_dumps():
    program = fitter()
    assert "__global__" in program.dump("cuda", arch="sm_86", train=jf.sgd())
    program.run("u", at=[1, 2])
    program["at"] = [1, 2, 3]
    assert "tanh" in program.dump("ir")


ON_A_GPU = f"""
import jetfuse as jf, numpy as np
graph = jf.parse({AFFINE!r})
first, second = jf.Program(graph, "cuda"), jf.Program(graph, "cuda")
assert first.run("y", x=np.ones((3, 1), "f")).tolist() == [[2]] * 3
x = first.view("x")
assert x.__dlpack_device__() == (2, 0) and first.device.stream != second.device.stream
before = second.device.counters["waits"]
y = second.run("y", x=x)
assert isinstance(y, jf.Array) and second.device.counters["waits"] == before
assert np.asarray(first.run("y", x=y)).tolist() == [[4]] * 3
assert first.run("y", x=np.ones((1, 1), "f")).tolist() == [[2]]
assert np.asarray(jf.Program(graph, "cpu").run("y", x=y)).tolist() == [[4]] * 3
"""


def test_arrays_pass_between_streams_of_the_standin():
    standin = str(BUILD / "tests/standin/libstandin.so")
    variables = {"JETFUSE_CUDA_DRIVER": standin, "JETFUSE_NVRTC": standin}
    variables |= {"PYTHONPATH": str(BUILD / "python"), "STANDIN_OPTIMIZE": "-O0"}
    subprocess.run([sys.executable, "-Bc", ON_A_GPU], env=os.environ | variables, check=True)
