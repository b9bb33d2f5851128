"""train: recipes, results, checkpoints and interruptions."""

import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

LINE = """\
draw x[16, 1] = uniform(-1, 1)
param slope = 0
param shift = 0
term fit = mean((slope * x + shift - 3 * x - 1)**2)
input x_eval[M, 1]
y = slope * x_eval + shift
output y
"""
RECIPE = "train adam(steps=30, lr=0.1, schedule=cosine)\ntrain lm(steps=20)\n"


@pytest.fixture(autouse=True)
def files(jetfuse):
    Path("plain.jf").write_text(LINE)
    Path("line.jf").write_text(LINE + RECIPE)


def stages(done):
    """The optimiser and the steps of each stage that ran."""
    lines = [line.split() for line in done.stderr.splitlines() if ", loss " in line]
    return [(words[0].rstrip(":"), int(words[1])) for words in lines]


def assert_same_bits(first, second):
    first, second = dict(np.load(first)), dict(np.load(second))
    assert first.keys() == second.keys()
    assert all(np.array_equal(first[name], second[name]) for name in first)


def test_follows_the_recipe_in_the_widest_type(jetfuse):
    done = jetfuse("train", "line.jf", "x_eval=[0, 1]", "-o", "out.npz")
    assert [name for name, _ in stages(done)] == ["adam", "lm"]
    out = np.load("out.npz")
    assert set(out) == {"loss", "y", "slope", "shift"}
    assert out["slope"].dtype == np.float64
    assert out["y"] == pytest.approx(np.array([[1], [4]]), abs=1e-9)
    jetfuse("run", "line.jf", "out.npz", "x_eval=2", "--output", "y", "-o", "y.npy")
    assert np.load("y.npy") == pytest.approx(7)


def test_a_later_f64_stage_leaves_the_first_in_f32(jetfuse):
    jetfuse("train", "line.jf", "--history", "both.csv")
    jetfuse("train", "line.jf", "--history", "adam.csv", "--steps", "30,0")
    jetfuse("train", "line.jf", "--history", "wide.csv", "--dtype", "f64")
    both, adam, wide = (
        np.loadtxt(f"{name}.csv", delimiter=",", skiprows=1)[:30]
        for name in ["both", "adam", "wide"]
    )
    assert np.array_equal(both, adam)
    assert not np.array_equal(both, wide)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--steps", 2], [("adam", 2), ("lm", 2)]),
        (["--steps", "5,1"], [("adam", 5), ("lm", 1)]),
        (["--steps", "0,1"], [("lm", 1)]),
        (["--steps", 0], []),
        (["--optimizer", "adam"], [("adam", 30)]),
        (["--optimizer", "sgd"], [("sgd", 1000)]),
        (["--recipe", "sgd(steps=4); lbfgs(steps=1);"], [("sgd", 4), ("lbfgs", 1)]),
    ],
)
def test_options_override_the_recipe(jetfuse, flags, expected):
    assert stages(jetfuse("train", "line.jf", *flags)) == expected


def test_history_and_plot(jetfuse):
    flags = ["--optimizer", "adam", "--lr", 0.5, "--history", "h.csv", "--plot", "h.png"]
    jetfuse("train", "line.jf", "x_eval=[0, 1]", *flags)
    history = np.genfromtxt("h.csv", delimiter=",", names=True)
    assert history.dtype.names == ("step", "stage", "loss", "rate", "fit")
    assert list(history["step"]) == list(range(1, 31))
    assert history["rate"][0] == pytest.approx(0.5, rel=0.01)
    assert history["loss"][-1] < history["loss"][0] / 10
    assert Path("h.png").read_bytes().startswith(b"\x89PNG")


def test_without_a_file_it_prints_the_unknowns(jetfuse):
    done = jetfuse("train", "line.jf")
    printed = dict(line.split(" = ") for line in done.stdout.splitlines())
    assert float(printed["slope"]) == pytest.approx(3)
    assert "will not be saved" in done.stderr


def test_a_table_holds_the_outputs(jetfuse):
    done = jetfuse("train", "line.jf", "x_eval=[0, 1]", "-o", "y.csv")
    assert np.loadtxt("y.csv", skiprows=1) == pytest.approx([1, 4])
    assert done.stdout.startswith("loss = ")


def test_the_sync_interval_changes_no_result(jetfuse):
    for interval in [1, 7]:
        jetfuse(
            "train",
            "line.jf",
            "--steps",
            "30,0",
            "--sync-interval",
            interval,
            "-o",
            f"{interval}.npz",
        )
    assert_same_bits("1.npz", "7.npz")


@pytest.mark.parametrize(
    "flags", [["--output", "y"], ["-o", "gone/out.npz"], ["-o", "a.npz", "--checkpoint", "a.npz"]]
)
def test_mistakes_show_before_training(jetfuse, flags):
    assert stages(jetfuse("train", "line.jf", *flags, status=1)) == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["points.csv", "-o", "points.csv"],
        ["x_eval=points.csv:x_eval", "--history", "./points.csv"],
        ["x_eval=bare.csv", "-o", "bare.csv"],
        ["points.npz", "--checkpoint", "points.npz"],
        ["--resume", "saved.npz", "-o", "saved.npz"],
    ],
)
def test_no_result_replaces_the_data(jetfuse, arguments):
    Path("points.csv").write_text("x_eval\n1\n2\n")
    Path("bare.csv").write_text("1\n2\n")
    np.savez("points.npz", x_eval=[1, 2], slope=1)
    jetfuse("train", "plain.jf", "--steps", 1, "--checkpoint", "saved.npz")
    before = Path(arguments[-1]).read_bytes()
    assert "would be lost" in jetfuse("train", "plain.jf", *arguments, status=1).stderr
    assert Path(arguments[-1]).read_bytes() == before


def test_an_output_that_is_left_out_stays_in_its_file(jetfuse):
    jetfuse("train", "plain.jf", "x_eval=[1, 2]", "--steps", 1, "-o", "out.npz")
    done = jetfuse("train", "plain.jf", "out.npz", "--steps", 1, "-o", "out.npz", status=1)
    assert "y would be lost" in done.stderr
    assert "--resume plain.checkpoint.npz" in done.stderr
    assert "y" in np.load("out.npz")


def test_parameters_and_checkpoints_can_be_renewed_in_place(jetfuse):
    saving = ["train", "plain.jf", "--steps", 1, "-o", "out.npz", "--checkpoint", "saved.npz"]
    jetfuse(*saving)
    jetfuse(*saving, "out.npz", "--resume", "saved.npz")
    assert np.load("saved.npz")["train.step"] == 2
    assert np.load("out.npz")["slope"] == pytest.approx(2e-3, rel=0.1)


def test_results_that_cannot_be_written_are_rescued(jetfuse):
    Path("two.jf").write_text(LINE + "output x\n")
    done = jetfuse("train", "two.jf", "x_eval=[0, 1]", "--steps", 5, "-o", "one.npy", status=1)
    assert "--resume two.checkpoint.npz" in done.stderr
    assert np.load("two.checkpoint.npz")["slope"] > 0


def test_a_loss_that_turns_nan_keeps_the_last_good_parameters(jetfuse):
    Path("root.jf").write_text("param p = 1\nminimize sqrt(p)\ntrain sgd(lr=0.3)")
    done = jetfuse("train", "root.jf", "-o", "out.npz", status=1)
    assert "step" in done.stderr
    assert 0 < np.load("out.npz")["p"] < 0.3


def test_more_steps_from_a_checkpoint(jetfuse):
    jetfuse("train", "plain.jf", "--steps", 200, "-o", "whole.npz")
    jetfuse("train", "plain.jf", "--steps", 100, "--checkpoint", "half.npz")
    jetfuse("train", "plain.jf", "--steps", 100, "--resume", "half.npz", "-o", "resumed.npz")
    assert_same_bits("whole.npz", "resumed.npz")


def test_a_finished_recipe_is_not_run_again(jetfuse):
    jetfuse("train", "line.jf", "--checkpoint", "end.npz", "-o", "first.npz")
    done = jetfuse("train", "line.jf", "--resume", "end.npz", "-o", "second.npz")
    assert stages(done) == []
    assert_same_bits("first.npz", "second.npz")


def test_a_time_limit_stops_where_resuming_goes_on(jetfuse):
    jetfuse("train", "line.jf", "-o", "whole.npz")
    done = jetfuse("train", "line.jf", "--time-limit", 1e-9, "--checkpoint", "c.npz")
    assert stages(done) == [("adam", 10)]
    assert "time limit" in done.stderr
    jetfuse("train", "line.jf", "--resume", "c.npz", "-o", "resumed.npz")
    assert_same_bits("whole.npz", "resumed.npz")


MARCH = """\
t0, t1 = windows(3, 0, 3)
param level = 0
term fit = (level - previous(level, 10) - t1)**2
metric miss = abs(fit) every 5
input at[M]
y = stitch(level, at)
output y
train sgd(lr=0.25, steps=5)
train sgd(lr=0.5, steps=10, best=miss)
"""


@pytest.mark.parametrize(("steps", "looks"), [("5,10", 6), ("0,10", 3), ("0,15", 6)])
def test_windows_march_and_resume_after_any_look(jetfuse, steps, looks):
    Path("march.jf").write_text(MARCH)
    command = ["train", "march.jf", "--steps", steps, "-o"]
    done = jetfuse(*command, "whole.npz", "--history", "whole.csv")
    assert "window 3/3, sgd" in done.stderr
    assert "kept the parameters of step" in done.stderr
    jetfuse("run", "march.jf", "whole.npz", "at=[0.5, 1.5, 2.5]", "--output", "y", "-o", "y.npy")
    assert list(np.load("y.npy")) == [11, 13, 16]

    brief = ["--time-limit", 1e-9, "--checkpoint", "c.npz", "--history", "parts.csv"]
    jetfuse(*command, "parts.npz", *brief)
    for _ in range(looks - 1):
        jetfuse(*command, "parts.npz", *brief, "--resume", "c.npz")
    assert_same_bits("whole.npz", "parts.npz")
    assert Path("parts.csv").read_text() == Path("whole.csv").read_text()


ENDLESS = ["train", "plain.jf", "--steps", "1e9", "-o", "out.npz"]


def test_ctrl_c_on_a_terminal(jetfuse):
    Path("plain.checkpoint.npz").write_text("an earlier one")
    screen, terminal = pty.openpty()
    with subprocess.Popen(jetfuse.words(*ENDLESS), stderr=terminal) as process:
        os.close(terminal)
        try:
            shown = b""
            while b"loss" not in shown:
                shown += os.read(screen, 4096)
        finally:
            process.send_signal(signal.SIGINT)
    os.close(screen)
    assert b"adam [...................." in shown
    assert process.returncode == -signal.SIGINT
    assert np.load("plain.checkpoint-2.npz")["slope"] > 0
    assert Path("plain.checkpoint.npz").read_text() == "an earlier one"
    assert not Path("out.npz").exists()


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_checkpoints_outlive_the_process(jetfuse, ending):
    words = jetfuse.words(*ENDLESS, "--checkpoint", "c.npz", "--checkpoint-every", 50)
    with subprocess.Popen(words) as process:
        while process.poll() is None and not Path("c.npz").exists():
            time.sleep(0.01)
        process.send_signal(ending)
    assert process.returncode == -ending
    done = jetfuse(*ENDLESS, "--resume", "c.npz", "--time-limit", 1e-9)
    assert stages(done)[0][1] > 50


def test_a_signal_that_comes_twice_still_saves(jetfuse):
    words = jetfuse.words(*ENDLESS, "--checkpoint", "c.npz", "--checkpoint-every", 50)
    with subprocess.Popen([*words, "--history", "h.csv"]) as process:
        while process.poll() is None and not Path("c.npz").exists():
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        process.send_signal(signal.SIGTERM)
    assert process.returncode in (-signal.SIGINT, -signal.SIGTERM)
    assert len(Path("h.csv").read_text().splitlines()) > 50


def test_dump_of_a_step(jetfuse):
    step = jetfuse("dump", "line.jf", "--stage", "ir", "--train").stdout
    assert "update slope" in step
    assert "update" not in jetfuse("dump", "line.jf", "--stage", "ir").stdout
    assert (
        jetfuse("dump", "line.jf", "--stage", "ir", "--train", "--optimizer", "sgd").stdout != step
    )
