"""The options that concern kernels. The stand-in driver serves as the GPU."""

import os
from pathlib import Path

import pytest

BUILD = Path(os.environ.get("JETFUSE_BUILD", Path(__file__).resolve().parents[2] / "build"))
MODEL = """\
draw x[64, 1] = uniform(0, 1)
param w = 2
y = tanh(w * x + 1)
minimize mean(y**2)
output y
"""


@pytest.fixture(autouse=True)
def files(jetfuse):
    Path("m.jf").write_text(MODEL)


@pytest.fixture(params=["cpu", "cuda"])
def device(request, monkeypatch):
    for name in ["JETFUSE_CUDA_DRIVER", "JETFUSE_NVRTC"]:
        monkeypatch.setenv(name, str(BUILD / "tests/standin/libstandin.so"))
    return ["--device", request.param]


def launches(done):
    """The column of that name in the profile."""
    lines = done.stderr.splitlines()
    header = next(i for i, line in enumerate(lines) if line.startswith("kernel "))
    assert "registers" in lines[header]
    return [int(line.split()[1]) for line in lines[header + 1 : -1]]


def test_the_profile_shows_fusion(jetfuse, device):
    Path("y.jf").write_text("input x[4] = [1, 2, 3, 4]\ny = tanh(2 * x + 1)\noutput y")
    fused = jetfuse("run", "y.jf", "--profile", *device)
    unfused = jetfuse("run", "y.jf", "--profile", "--unfused", *device)
    assert launches(fused) == [1]
    assert launches(unfused) == [1, 1, 1]
    assert fused.stdout == unfused.stdout


def test_the_profile_of_training_counts_its_steps(jetfuse, device):
    assert 7 in launches(jetfuse("train", "m.jf", "--steps", 7, "--profile", *device))


def test_the_thread_count_changes_no_result(jetfuse):
    Path("wide.jf").write_text(MODEL.replace("64", "100000"))
    call = ["train", "wide.jf", "--steps", 3, "--output", "loss", "--device", "cpu", "--threads"]
    assert jetfuse(*call, 1).stdout == jetfuse(*call, 3).stdout
    assert "3 threads" in jetfuse("info", "--threads", 3).stdout


def test_clearing_the_cache(jetfuse, device, monkeypatch):
    monkeypatch.setenv("JETFUSE_CACHE_DIR", str(Path("kernels").resolve()))
    jetfuse("run", "m.jf", *device)
    assert float(jetfuse("cache", "clear").stdout.split()[1]) > 0
    assert float(jetfuse("cache", "clear").stdout.split()[1]) == 0


@pytest.mark.parametrize(
    ("stage", "word"), [("plan", "sm_86"), ("dot", "digraph"), ("cuda", "__global__")]
)
def test_dumps_need_no_gpu(jetfuse, stage, word):
    call = ["dump", "m.jf", "--stage", stage, "--arch", "sm_86"]
    run, step = jetfuse(*call).stdout, jetfuse(*call, "--train").stdout
    assert word in run
    assert word in step
    assert run != step


def test_dump_of_the_kernels_for_the_cpu(jetfuse):
    assert "tanh" in jetfuse("dump", "m.jf", "--stage", "c").stdout


def dump(jetfuse, device, *arguments):
    stage = "c" if "cpu" in device else "cuda"
    return jetfuse("dump", *arguments, "--stage", stage, *device).stdout


def test_an_edited_dump_runs_in_place_of_its_kernels(jetfuse, device):
    Path("e.jf").write_text("input x[N]\ny = sum(exp(x - 0.125 * sum(x))) * 1234.5\noutput y")
    text = dump(jetfuse, device, "e.jf", "N=3")
    Path("edit").write_text(text.replace("1234.5", "1000.5"))
    assert "2001" in jetfuse("run", "e.jf", "x=[0, 0]", "--kernels", "edit", *device).stdout
    assert "2469" in jetfuse("run", "e.jf", "x=[0, 0]", *device).stdout

    Path("edit").write_text(text + "\nnot a declaration;\n")
    done = jetfuse("run", "e.jf", "x=[0, 0]", "--kernels", "edit", *device, status=1)
    assert "edit: " in done.stderr and "not a declaration" in done.stderr

    Path("edit").write_text(text)
    Path("e.jf").write_text(Path("e.jf").read_text().replace("exp", "cos"))
    done = jetfuse("run", "e.jf", "x=[0, 0]", "--kernels", "edit", *device, status=1)
    assert done.stderr.count("no longer fits") == 1 and not done.stdout


@pytest.mark.parametrize("first", ["adam", "lbfgs", "lm"])
def test_a_dumped_step_is_the_one_that_trains(jetfuse, first):
    Path("n.jf").write_text(
        "draw x[64, 1] = uniform(0, 1)\nnet = mlp([1, 8, 1], tanh)\n"
        "minimize mean((net(x) - 1234.5 * x)**2)\n"
        f"train {first}(steps=1)\ntrain lm(steps=1, dtype=f32)\n"
    )
    cpu = ["--device", "cpu"]
    Path("edit").write_text(dump(jetfuse, cpu, "n.jf", "--train").replace("1234.5", "-1234.5"))
    plain, edited = (
        jetfuse("train", "n.jf", *cpu, *more).stdout for more in ([], ["--kernels", "edit"])
    )
    assert plain != edited


def test_the_dump_folder_can_be_edited_and_given_back(jetfuse, device, monkeypatch):
    Path("m.jf").write_text(MODEL.replace("+ 1", "+ 0.1875"))
    training = ["train", "m.jf", "--recipe", "adam(steps=2); lbfgs(steps=1, dtype=f64)", *device]
    with monkeypatch.context() as dumping:
        dumping.setenv("JETFUSE_DUMP_DIR", "kernels")
        plain = jetfuse(*training).stdout
    assert jetfuse(*training, "--kernels", "kernels").stdout == plain
    for path in Path("kernels").iterdir():
        path.write_text(path.read_text().replace("0.1875", "0.4375"))
    edited = jetfuse(*training, "--kernels", "kernels").stdout
    Path("m.jf").write_text(MODEL.replace("+ 1", "+ 0.4375"))
    assert plain != edited == jetfuse(*training).stdout
    done = jetfuse(*training, "--kernels", "kernels", status=1)
    assert "no longer fits" in done.stderr and "step" not in done.stderr


def test_the_dump_folder_may_hold_the_kernels_of_a_diagnosis(jetfuse, monkeypatch):
    Path("m.jf").write_text(MODEL.replace("y = ", "param k = 1\ny = floor(k) + 0 * k + "))
    training = ["train", "m.jf", "--steps", "10", "--device", "cpu"]
    monkeypatch.setenv("JETFUSE_DUMP_DIR", "kernels")
    first = jetfuse(*training)
    assert any("logged0" in path.read_text() for path in Path("kernels").iterdir())
    assert jetfuse(*training, "--kernels", "kernels").stdout == first.stdout


def test_files_that_hold_no_kernels_are_refused(jetfuse):
    cpu = ["--device", "cpu"]
    text = dump(jetfuse, cpu, "m.jf")
    files = {
        "bare.c": "int x;",
        "cut.c": text.replace("fingerprint ", "fingerprint x"),
        "renamed.c": text.replace(" of jetfuse_", " of other_"),
        "twice/a.c": text,
        "twice/b.c": text,
        "gpu/a.cu": text,
    }
    for name, content in files.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(content)
    causes = {
        "absent": "No such file",
        "bare.c": "holds no dumped kernel",
        "cut.c": "has been changed",
        "renamed.c": "other_",
        "twice": "replace the same kernel",
        "gpu": "no file ends in .c",
    }
    for path, cause in causes.items():
        status = 2 if path in ("twice", "gpu") else 1
        assert cause in jetfuse("run", "m.jf", "--kernels", path, *cpu, status=status).stderr
    assert "interpreter" in jetfuse("run", "m.jf", "--kernels", "twice/a.c", status=2).stderr
