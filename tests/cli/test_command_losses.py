"""No result is lost with the terminal, or with another file."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

MODEL = """\
param a = 0
minimize (a - 3)**2
train adam(steps=20, lr=0.1)
train sgd(steps=20, lr=0.4)
"""
FILES = {"--checkpoint": "c.npz", "-o": "out.npz", "--history": "h.csv", "--plot": "p.png"}
ALL_FILES = [word for pair in FILES.items() for word in pair]
ENDLESS = ["train", "m.jf", "--recipe", "adam(steps=1e9)", "--checkpoint", "c.npz"]


@pytest.fixture(autouse=True)
def files(jetfuse):
    Path("m.jf").write_text(MODEL)


@pytest.fixture
def broken_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def wait_for(process, path):
    while process.poll() is None and not Path(path).exists():
        time.sleep(0.005)


def steps_in(path):
    return np.loadtxt(path, delimiter=",", skiprows=1)[:, 0]


@pytest.mark.parametrize("closed", [False, True])
def test_nobody_need_listen(jetfuse, broken_pipe, closed):
    words = jetfuse.words("train", "m.jf", *ALL_FILES)
    close = (lambda: os.closerange(0, 3)) if closed else None
    assert subprocess.call(words, stdout=broken_pipe, stderr=broken_pipe, preexec_fn=close) == 0
    assert np.load("out.npz")["a"] == pytest.approx(3)
    assert np.load("c.npz")["train.step"] == len(steps_in("h.csv")) == 40


def test_results_that_nobody_reads(jetfuse, broken_pipe):
    words = jetfuse.words("train", "m.jf")
    assert subprocess.call(words, stdout=broken_pipe) == -signal.SIGPIPE
    assert np.load("m.checkpoint.npz")["a"] == pytest.approx(3)
    Path("curve.jf").write_text("y = [1, 2]\noutput y")
    words = jetfuse.words("run", "curve.jf", "--plot", "p.png")
    done = subprocess.run(words, stdout=broken_pipe, stderr=subprocess.PIPE, check=False)
    assert (done.returncode, done.stderr) == (-signal.SIGPIPE, b"")
    assert Path("p.png").exists()


@pytest.mark.parametrize("under_nohup", [False, True])
def test_a_hang_up(jetfuse, under_nohup):
    words = jetfuse.words(*ENDLESS, "--checkpoint-every", 50, "--history", "h.csv")
    handler = signal.SIG_IGN if under_nohup else signal.SIG_DFL
    with subprocess.Popen(words, preexec_fn=lambda: signal.signal(signal.SIGHUP, handler)) as child:
        wait_for(child, "c.npz")
        child.send_signal(signal.SIGHUP)
        if under_nohup:
            child.send_signal(signal.SIGTERM)
    assert child.returncode == -(signal.SIGTERM if under_nohup else signal.SIGHUP)
    assert np.load("c.npz")["train.step"] == steps_in("h.csv")[-1]


@pytest.mark.parametrize("failing", FILES.values())
def test_one_file_that_fails_loses_no_other(jetfuse, failing):
    os.mkfifo("a.csv")  # which holds the command back once it has checked its destinations
    words = jetfuse.words("train", "m.jf", "a=a.csv", *ALL_FILES)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as child:
        with open("a.csv", "w") as data:
            os.mkdir(failing)
            data.write("0\n")
        assert f"cannot write {failing}" in child.communicate()[1]
    assert child.returncode == 1
    assert [path for path in FILES.values() if not Path(path).is_file()] == [failing]
    assert Path("m.checkpoint.npz").exists() == (failing == "c.npz")


def test_a_checkpoint_that_does_not_fit(jetfuse):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))

    words = jetfuse.words("train", "m.jf", "--checkpoint", "c.npz", "-o", "out.npz")
    assert subprocess.run(words, capture_output=True, preexec_fn=limit).returncode == 1
    assert sorted(os.listdir()) == ["m.jf", "out.npz"]
    assert np.load("out.npz")["a"] == pytest.approx(3)


def test_run_draws_what_it_cannot_write(jetfuse):
    Path("two.jf").write_text("a = [1, 2]\nb = [3, 4]\noutput a, b")
    jetfuse("run", "two.jf", "-o", "one.npy", "--plot", "p.png", status=1)
    assert Path("p.png").exists()


def test_a_long_history_is_written_once_and_outlives_a_kill(jetfuse):
    saving = [*ENDLESS, "--checkpoint-every", 3000, "--history", "h.csv"]
    Path("c.npz.history").write_bytes(b"jetfuse rows 1\n\0" + bytes(999))  # of another run
    with subprocess.Popen(jetfuse.words(*saving)) as child:
        wait_for(child, "c.npz")
        while child.poll() is None and np.load("c.npz")["train.step"] < 9000:
            time.sleep(0.005)
        child.kill()
    assert len(np.load("c.npz")["train.history"]) == 4096
    Path("moved.npz").write_bytes(Path("c.npz").read_bytes())

    jetfuse(*saving, "--resume", "c.npz", "--time-limit", 1e-9)
    steps = len(np.load("c.npz")["train.history"])
    jetfuse("train", "m.jf", "--recipe", f"adam(steps={steps})", "--history", "whole.csv")
    assert Path("h.csv").read_text() == Path("whole.csv").read_text()
    assert not Path("c.npz.history").exists()
    assert (
        "no history of the first"
        in jetfuse(*saving, "--resume", "moved.npz", "--time-limit", 1e-9).stderr
    )
