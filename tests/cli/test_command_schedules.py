"""--schedule. The stand-in driver serves as the GPU."""

import os
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("JETFUSE_BUILD", Path(__file__).resolve().parents[2] / "build"))
MODEL = """\
draw x[200, 1] = uniform(0, 1)
net = mlp([1, 12, 12, 1], tanh)
y = net(x)
minimize mean((y - x)**2)
output y
"""
PLAN = ["dump", "m.jf", "--stage", "plan", "--arch", "sm_86", "--schedule", "s.txt"]


@pytest.fixture(autouse=True)
def files(jetfuse):
    Path("m.jf").write_text(MODEL)


def test_graph_is_another_name_for_ir(jetfuse):
    graph, ir = (jetfuse("dump", "m.jf", "--stage", name).stdout for name in ("graph", "ir"))
    assert graph == ir
    assert "matmul" in graph


@pytest.mark.parametrize("options", ["", "--train", "--train --optimizer lm"])
@pytest.mark.parametrize(("arch", "stage"), [("sm_86", "cuda"), ("cpu", "c")])
def test_a_printed_schedule_gives_the_same_kernels(jetfuse, options, arch, stage):
    dump = ["dump", "m.jf", *options.split(), "--arch", arch, "--stage"]
    Path("s.txt").write_text(jetfuse(*dump, "schedule").stdout)
    assert jetfuse(*dump, stage, "--schedule", "s.txt").stdout == jetfuse(*dump, stage).stdout


@pytest.mark.parametrize(
    ("call", "device"),
    [
        ("run", "cuda"),
        ("train --recipe adam(steps=2);lbfgs(steps=1)", "cpu"),
        ("train --optimizer lbfgs --steps 1", "cpu"),
        ("train --optimizer lm --steps 1", "cpu"),
    ],
)
def test_the_forced_kernels_run(jetfuse, monkeypatch, call, device):
    for name in ["JETFUSE_CUDA_DRIVER", "JETFUSE_NVRTC"]:
        monkeypatch.setenv(name, str(BUILD / "tests/standin/libstandin.so"))
    Path("s.txt").write_text("tile: blocks=5" + (" rows=8" if device == "cuda" else ""))
    done = jetfuse(*call.split(), "m.jf", "--device", device, "--profile", "--schedule", "s.txt")
    tiles = [line.split() for line in done.stderr.splitlines() if line.startswith("jetfuse_tile")]
    assert [5 <= int(tile[4]) <= 7 for tile in tiles].count(True) == 1  # maps may ride along


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbfTile 1 : Rows = 24, strategy=BLOCK\r\n\r\n",
        "# caf\u00e9\ntile:\trows=24".encode("utf-16"),
        b"# caf\xe9\rtile: rows=8\rkernel: warps=8; tile 1: rows=24 # wins\r",
    ],
)
def test_a_schedule_as_people_save_it(jetfuse, text):
    Path("s.txt").write_bytes(text)
    assert "tiles of 24 rows" in jetfuse(*PLAN).stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\r\n\r\ntile 0: height=8", 'line 3: a tile has no "height", only strategy, rows,'),
        ("tile 0: rows=many", "line 1: rows takes a whole number"),
        ("tile 0: strategy=1", "strategy takes one of block, warp"),
        ("rows=8", 'write it as "tile 0: rows=16"'),
        ("tile 7: rows=8", "this graph has no tile 7"),
        ("tile: rows=12", "rows are a multiple of 8"),
        ("tile: instruction=tf32", "must keep the precision"),
        ("tile: vector=2", 'a tile has no "vector"'),
        ("tile 0: rows=8", "region 0 is a map, not a tile"),
        ("kernel: warps=3", "warps"),
        ("tile 0:\0 rows=8", "s.txt is no text"),
        ("", "s.txt is empty"),
    ],
)
def test_a_schedule_that_does_not_fit_is_refused(jetfuse, text, cause):
    Path("s.txt").write_bytes(text.encode())
    assert cause in jetfuse(*PLAN, status=1).stderr


def test_training_stops_before_its_first_step(jetfuse):
    train = ["train", "m.jf", "--device", "cpu", "--schedule", "s.txt"]
    assert "cannot read s.txt: No such file" in jetfuse(*train, status=1).stderr
    Path("s.txt").write_text("tile: rows=3")
    assert "cannot have rows=3, only" in jetfuse(*train, status=1).stderr
