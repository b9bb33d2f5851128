"""Training on several ranks, under Open MPI and MPICH. compare.py has the graphs."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ["JETFUSE_BUILD"])
CUDA_HEADERS = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda")) / "include"
FAMILIES = ["openmpi", "mpich"]
PYTHON = [sys.executable, "-B", "-m", "mpi4py"]  # Debian builds it for Open MPI
MODEL = """
input x[N, 1]
input limit = inf
draw p[11, 1] = uniform(0, 1)
net = mlp([1, 4, 1], tanh)
pde = d(net(p), p) - cos(p)
resample p by pde
term data = mean((net(x) - sin(x))**2 + where(x * step > limit, nan, 0))
term slope = mean(pde**2) weight balanced(every=3)
u = net(x)
output u
train adam(steps=6, dtype=f64)
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe"):
        monkeypatch.setenv(f"OMPI_{name}", "1")
    monkeypatch.setenv("OMPI_MCA_odls_base_sigkill_timeout", "0")
    monkeypatch.setenv("OMPI_MCA_pml", "ob1")  # looking for a network takes longer than a test
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    Path("model.jf").write_text(MODEL)
    np.save("x.npy", np.linspace(0, 1, 10))


def tool(name, family):
    return shutil.which(f"{name}.{family}") or pytest.skip(f"there is no {name}.{family}")


def mpirun(family, count, *words):
    return [tool("mpirun", family), "-n", count, *words]


def run(words, status=0):
    words = list(map(str, words))
    done = subprocess.run(words, capture_output=True, text=True, check=False, timeout=300)
    assert done.returncode == status or (status is None and done.returncode), done.stderr
    return done


def train(*words):
    return [os.environ["JETFUSE"], "train", "model.jf", "--device", "interpreter", *words]


def together(family, count, *words):
    return mpirun(family, count, *train("--distributed", *words))


def assert_same_arrays(path, other):
    arrays, expected = np.load(path), np.load(other)
    assert arrays.files == expected.files
    for name in expected.files:
        np.testing.assert_allclose(arrays[name], expected[name], rtol=1e-9, err_msg=name)


# ---- Results ----


@pytest.mark.parametrize("words", [["interpreter"], ["cpu", "kernels"]], ids=lambda words: words[0])
def test_three_ranks_give_what_one_process_gives(words):
    report = json.loads(run(mpirun("openmpi", 3, *PYTHON, HERE / "compare.py", *words)).stdout)
    assert report
    assert not {name: it for name, it in report.items() if isinstance(it, str) or not it < 1e-9}


@pytest.mark.parametrize("family", FAMILIES)
def test_the_command_prints_and_writes_once(family):
    files = ["x=x.npy", "--history", "history.csv", "--plot", "u.png"]
    alone = run(train(*files, "-o", "alone.npz"))
    picture = Path("u.png").read_bytes()
    shared = run(together(family, 3, *files, "-o", "shared.npz"))
    assert_same_arrays("shared.npz", "alone.npz")
    assert Path("u.png").read_bytes() == picture
    assert shared.stdout.count("loss = ") == alone.stdout.count("loss = ") == 1
    note, stage = shared.stderr.splitlines()
    assert note == "note: 3 ranks, of which the first is on interpreter; sums go through MPI"
    assert stage.startswith("adam: 6 steps")


def test_a_checkpoint_resumes_on_any_number_of_ranks():
    more = ["x=x.npy", "--steps", 4, "--checkpoint", "state.npz"]
    run(train("x=x.npy", "--steps", 12, "-o", "straight.npz"))
    run(together("mpich", 3, *more))
    run(together("mpich", 2, *more, "--resume", "state.npz"))
    run(train(*more, "--resume", "state.npz", "-o", "resumed.npz"))
    assert_same_arrays("resumed.npz", "straight.npz")


@pytest.mark.parametrize("family", FAMILIES)
def test_a_host_passes_its_own_communicator(family):
    libraries = [f"-L{BUILD}/src", f"-Wl,-rpath,{BUILD}/src", "-ljetfuse", "-lm"]
    run([tool("mpicc", family), f"-I{ROOT}/include", HERE / "host.c", "-o", "host", *libraries])
    run(mpirun(family, 3, "./host"))


def test_gpus_sum_by_nccl_without_a_wait_or_else_by_mpi(monkeypatch):
    if not (CUDA_HEADERS / "nccl.h").exists():
        pytest.skip("there is no nccl.h")
    nccl = Path("libnccl.so").resolve()
    flags = ["-shared", "-fPIC", f"-I{CUDA_HEADERS}", "-o", nccl]
    run([tool("mpicc", "openmpi"), HERE / "standin_nccl.c", *flags])
    monkeypatch.setenv("STANDIN_NCCL", str(nccl))
    monkeypatch.setenv("STANDIN_OPTIMIZE", "-O0")
    for name in ("JETFUSE_CUDA_DRIVER", "JETFUSE_NVRTC"):
        monkeypatch.setenv(name, str(BUILD / "tests/standin/libstandin.so"))
    done = run(mpirun("openmpi", 2, *PYTHON, HERE / "on_gpus.py"), status=None)
    assert "NCCL failed: the stand-in was told to fail (on rank 1)" in done.stderr
    for name, ranks in json.loads(done.stdout).items():
        by_nccl = name == "own"
        for index, seen in enumerate(ranks):
            assert seen["agrees"], name
            assert seen["device"] == f"cuda:{0 if name == 'shared' else index}"
            assert seen["transport"] == ("NCCL" if by_nccl else "MPI")
            assert (seen["all_reduces_a_step"], seen["waits_a_step"]) == (by_nccl, not by_nccl)
            assert len(seen["warnings"]) == (name == "no_start")


# ---- Failures ----


def only_line(done):
    (line,) = [line for line in done.stderr.splitlines() if not line.startswith(("note", " "))]
    return line


@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        ("mean((u[1:] - u[:-1])**2)", "`slice` mixes the rows of x"),
        ("mean(cumsum(u, axis=0)**2)", "`cumsum` mixes the rows of x"),
        ("mean((u - u.T)**2)", "`sub` pairs different rows of x"),
        ("mean(net(x[::2])**2)", "`slice` mixes the rows of x"),
    ],
)
def test_a_loss_that_mixes_rows_is_refused(loss, cause):
    graph = f"input x[N, 1]\nnet = mlp([1, 4, 1], tanh)\nu = net(x)\nminimize {loss}\n"
    Path("model.jf").write_text(graph)
    message = only_line(run(together("mpich", 2, "x=x.npy"), status=1))
    assert message.startswith("model.jf:4:")
    assert cause in message


def test_a_nan_on_one_rank_ends_all():
    words = ["x=x.npy", "limit=2.9", "--quiet"]  # only the last row passes that at step 3
    alone = run(train(*words, "-o", "alone.npz"), status=1)
    shared = run(together("mpich", 3, *words, "-o", "shared.npz"), status=1)
    assert "the loss is nan at step 4, in its term data" in only_line(shared) == only_line(alone)
    assert_same_arrays("shared.npz", "alone.npz")


def test_an_error_on_one_rank_ends_all():
    odd_one = ["-n", 1, *train("--distributed", "x=absent.npy")]
    message = only_line(run([*together("mpich", 2, "x=x.npy"), ":", *odd_one], status=1))
    assert "absent.npy" in message
    assert message.endswith("(on rank 2)")
    assert run(together("mpich", 2, "--nonsense"), status=2).stderr.count("unknown option") == 1


def test_an_error_in_a_step_of_one_rank_ends_all():
    Path("model.jf").write_text("input x[N]\nparam w[5] = 1\nminimize mean(w[int(x * step)]**2)\n")
    done = run(together("mpich", 3, "x=x.npy", "--quiet"), status=1)
    assert only_line(done).endswith("the index 5 is out of range for an axis of 5 (on rank 2)")


def test_the_lack_of_mpi_is_explained(monkeypatch):
    monkeypatch.setenv("JETFUSE_MPI", "/absent/libmpi.so")
    assert "needs MPI" in only_line(run(train("x=x.npy", "--distributed"), status=1))
    run(train("x=x.npy"))
    assert "libmpi" not in run(["ldd", BUILD / "src/libjetfuse.so"]).stdout
    monkeypatch.setenv("JETFUSE_MPI", "libmpich.so.12")
    done = run(together("openmpi", 2, "x=x.npy"), status=None)
    assert "2 processes were started, but MPICH sees only one" in done.stderr


def signal_one_rank(family, number):
    """Once training has saved a checkpoint. Returns what the job printed."""
    endless = ["x=x.npy", "--steps", "1e9", "--checkpoint", "state.npz", "--checkpoint-every", 10]
    noting_its_id = ["sh", "-c", 'echo $$ > "rank$PMI_RANK$OMPI_COMM_WORLD_RANK"; exec "$@"', "sh"]
    words = mpirun(family, 3, *noting_its_id, *train("--distributed", *endless))
    with subprocess.Popen(
        list(map(str, words)), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as job:
        try:
            while not Path("state.npz").exists() and job.poll() is None:
                time.sleep(0.01)
            os.kill(int(Path("rank2").read_text()), number)
            printed, _ = job.communicate(timeout=120)
        finally:
            job.terminate()
    assert job.returncode != 0
    return printed


def resume():
    step = int(np.load("state.npz")["train.step"])
    run(train("x=x.npy", "--resume", "state.npz", "--steps", 1, "--checkpoint", "state.npz"))
    assert np.load("state.npz")["train.step"] == step + 1
    return step


@pytest.mark.parametrize("family", FAMILIES)
def test_a_stop_signal_on_one_rank_ends_all(family):
    printed = signal_one_rank(family, signal.SIGTERM)
    assert printed.count("it was interrupted") == printed.count(f"saved step {resume()};") == 1


@pytest.mark.parametrize("family", FAMILIES)
def test_a_killed_rank_hangs_nothing_and_leaves_a_whole_checkpoint(family):
    signal_one_rank(family, signal.SIGKILL)
    assert resume() >= 10
