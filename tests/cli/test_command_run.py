"""run, dump, info and cache; and how the command answers a wrong call."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io

MODEL = """\
input x[N, 1]
input t[M, 1]
input nu = 0.5
input c[2] = [1, 2]
h = nu * x
y = h * c
z = x + t
output y, z
"""
X = np.array([[1.0], [2.0], [4.0]])


@pytest.fixture(autouse=True)
def files(jetfuse):
    Path("m.jf").write_text(MODEL)
    np.save("x.npy", X)


def test_prints_outputs_and_notes_those_left_out(jetfuse):
    done = jetfuse("run", "m.jf", "x=x.npy", "nu=0.1")
    rows = [line.split() for line in done.stdout.splitlines()]
    assert rows == [["y[3,", "2]", "="], ["0.1", "0.2"], ["0.2", "0.4"], ["0.4", "0.8"]]
    assert "the input t[M, 1] has no value, so z is left out" in done.stderr
    assert not jetfuse("run", "m.jf", "x=x.npy", "--quiet").stderr


@pytest.mark.parametrize(
    "data",
    [
        "x=x.npy",
        "all.npz",
        "all.mat",
        "x=all.mat:x",
        "x=all.npz:x",
        "x=table.csv:place",
        "x=table.csv:2",
        "x=[1, 2, 4]",
        "lr=0.1.npz",
    ],
)
def test_forms_of_data(jetfuse, data):
    arrays = {"x": X, "unrelated": np.ones(5)}
    np.savez("all.npz", **arrays)
    np.savez("lr=0.1.npz", **arrays)
    scipy.io.savemat("all.mat", arrays)
    Path("table.csv").write_text("time,place\n7,1\n8,2\n9,4\n")
    jetfuse("run", "m.jf", data, "-o", "out.npz")
    assert np.array_equal(np.load("out.npz")["y"], 0.5 * X * [1, 2])


def test_named_data_overrides_a_file_wherever_it_stands(jetfuse):
    np.savez("all.npz", x=X, nu=7.0)
    jetfuse("run", "m.jf", "nu=1/pi", "c=[-1, 1e1]", "all.npz", "--dtype", "f64", "-o", "out.npz")
    assert np.array_equal(np.load("out.npz")["y"], 1 / np.pi * X * [-1, 10])


def test_formats_of_results(jetfuse):
    for name in ["h.npz", "h.npy", "h.CSV", "h.mat"]:
        jetfuse("run", "m.jf", "x=x.npy", "--output", "h", "-o", name)
    assert np.load("h.npy").dtype == np.float32
    assert np.array_equal(np.load("h.npy"), X / 2)
    assert list(np.load("h.npz")) == ["h"]
    assert np.array_equal(scipy.io.loadmat("h.mat")["h"], X / 2)
    assert Path("h.CSV").read_text().split() == ["h", "0.5", "1", "2"]


def test_sizes_and_seeds(jetfuse):
    Path("d.jf").write_text("size N = 2\ndraw p[N] = uniform(0, 1)\noutput p")
    first = jetfuse("run", "d.jf").stdout
    assert first.startswith("p[2]")
    assert jetfuse("run", "d.jf", "--seed", 0).stdout == first
    assert jetfuse("run", "d.jf", "--seed", 1).stdout != first
    assert len(jetfuse("run", "d.jf", "N=1e3").stdout.splitlines()) == 1001
    assert "p is a draw" in jetfuse("run", "d.jf", "p=x.npy", status=1).stderr


def test_plot(jetfuse):
    jetfuse("run", "m.jf", "x=x.npy", "--plot", "y.png")
    assert Path("y.png").read_bytes().startswith(b"\x89PNG")


def test_a_missing_input_gets_its_line_and_a_hint(jetfuse):
    assert jetfuse("run", "m.jf", "x=x.npy", "--output", "z", status=1).stderr == (
        "m.jf:2:7: z cannot be computed: the input t[M, 1] has no value\n"
        "    input t[M, 1]\n"
        "          ^\n"
        "hint: pass t=FILE, or a .npz or .mat file that holds t\n"
    )


def test_sizes_that_clash_get_their_line(jetfuse):
    lines = jetfuse("run", "m.jf", "x=x.npy", "t=[1, 2]", status=1).stderr.splitlines()
    assert lines[0].startswith("m.jf:7:7: add: [N=3, 1]")
    assert lines[1:] == ["    z = x + t", "          ^"]


def test_a_mistake_in_the_file_is_quoted_once(jetfuse):
    Path("bad.jf").write_text("input x\ny = x^2\n")
    error = jetfuse("run", "bad.jf", status=1).stderr
    assert error.startswith("bad.jf:2:6: ")
    assert error.count("y = x^2") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["x=gone.npy"], "gone.npy"),
        (["x.npy"], "NAME=x.npy"),
        (["q=1"], "no input or param named q"),
        (["nu=0,5"], "no constant such as"),
        (["nu="], "no constant such as"),
        (["c=x.npy"], "c is [2]"),
        (["x=x.npy", "N=5"], "the size N is 5"),
        (["x=x.npy", "N=-1"], "whole number"),
        (["x=x.npy", "--output", "w"], "no value named w"),
        (["x=x.npy", "-o", "gone/out.npz"], "gone"),
        (["x=x.npy", "-o", "out.xyz"], "out.xyz"),
        (["x=x.npy", "-o", "out.png"], "--plot"),
        (["x=x.npy", "--plot", "out.pdf"], ".png"),
    ],
)
def test_bad_input_exits_with_1(jetfuse, arguments, cause):
    done = jetfuse("run", "m.jf", *arguments, status=1)
    assert cause in done.stderr
    assert not done.stdout


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("", "Usage"),
        ("walk", "'walk' is no command"),
        ("run", "needs a .jf file"),
        ("run m.jf --fast", "unknown option --fast"),
        ("run m.jf --steps 3", "run does not take --steps"),
        ("run m.jf --dtype f16", "one of f32, f64"),
        ("run m.jf --device gpu7", "gpu7"),
        ("run m.jf --threads 0", "from 1"),
        ("run m.jf --unfused=yes", "takes no value"),
        ("run m.jf --output out.npz", "use -o"),
        ("train m.jf --lr nan", "above 0"),
        ("train m.jf --steps 1.5", "whole number"),
        ("train m.jf --steps 1,2", "each stage (1)"),
        ("train m.jf --optimizer lm --lr 1", "--lr is for adam, sgd and soap"),
        ("train m.jf --recipe adam(rate=1)", "no setting rate"),
        ("train m.jf --checkpoint-every 5", "needs --checkpoint"),
        ("dump m.jf", "needs --stage"),
        ("dump m.jf --stage", "--stage needs a value"),
        ("dump m.jf --stage ir --steps 1", "need --train"),
        ("info m.jf", "no file"),
        ("cache", "cache clear"),
    ],
)
def test_a_wrong_call_exits_with_2(jetfuse, call, cause):
    assert cause in jetfuse(*call.split(), status=2).stderr


def test_a_full_standard_output_is_a_failure(jetfuse):
    with open("/dev/full", "w") as full:
        words = jetfuse.words("run", "m.jf", "x=x.npy")
        done = subprocess.run(words, stdout=full, stderr=subprocess.PIPE, text=True, check=False)
    assert done.returncode == 1
    assert "No space left" in done.stderr


def test_every_option_is_in_the_manual(jetfuse):
    manual = (Path(__file__).resolve().parents[2] / "docs/command.md").read_text()
    for command in ["run", "train", "dump", "info", "cache"]:
        assert f"jetfuse {command}" in jetfuse("--help").stdout
        lines = jetfuse(command, "--help").stdout.splitlines()
        options = [line.split()[0] for line in lines if line.startswith("  -")]
        assert options
        assert [option for option in options if f"`{option}" not in manual] == []


def test_dump_needs_sizes_but_no_data(jetfuse):
    assert "output z" in jetfuse("dump", "m.jf", "N=3", "M=3", "--stage", "ir").stdout
    assert "hint: pass N=" in jetfuse("dump", "m.jf", "--stage", "ir", status=1).stderr


def test_dump_as_a_graph_file(jetfuse):
    Path("again.jf").write_text(jetfuse("dump", "m.jf", "--stage", "jf").stdout)
    assert jetfuse("run", "again.jf", "x=x.npy").stdout == jetfuse("run", "m.jf", "x=x.npy").stdout


def test_info_names_the_cache(jetfuse, monkeypatch):
    monkeypatch.setenv("JETFUSE_CACHE_DIR", str(Path("kernels").resolve()))
    text = jetfuse("info").stdout
    assert str(Path("kernels").resolve()) in text
    assert "npz" in text
    assert "removed 0.0 KiB" in jetfuse("cache", "clear").stdout
