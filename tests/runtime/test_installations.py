"""CUDA's libraries as they are installed in the wild, with stand-ins for their code."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

STANDINS = Path(os.environ["JETFUSE_BUILD"]) / "tests"
STANDIN = STANDINS / "standin/libstandin.so"
ALGEBRA = STANDINS / "train/libstandin_algebra.so"


def make_library(path, code, *flags):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", "-o", path, f"-Wl,-soname,{path.name},--no-as-needed"]
    subprocess.run([*command, *flags, "-xc", "-"], input=code, text=True, check=True)
    return path


def forwarder(path, target, *needs):
    """dlsym() finds the target's functions through it. It knows no path to its other needs."""
    return make_library(path, "", target, *needs)


def jetfuse(nvrtc, *words, **variables):
    variables |= {"JETFUSE_CUDA_DRIVER": str(STANDIN), "JETFUSE_NVRTC": str(nvrtc)}
    command = [os.environ["JETFUSE"], *words, "--device", "cuda"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture
def wheels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.jf").write_text("param a = 0\nminimize (a - 2)**2\ntrain lm(steps=20)\n")
    folder = tmp_path / "env [1]/lib/python3.12/site-packages/nvidia"
    forwarder(folder / "cuda_nvrtc/lib/libnvrtc.so.12", STANDIN)
    return folder


@pytest.mark.skipif(not ALGEBRA.exists(), reason="the stand-in needs cuSOLVER's header")
@pytest.mark.parametrize("nvrtc_is_a_wheel", [True, False])
def test_cublas_and_cusolver_of_cuda_12_wheels(wheels, nvrtc_is_a_wheel):
    link = make_library(wheels / "nvjitlink/lib/libnvJitLink.so.12", "")
    sparse = make_library(wheels / "cusparse/lib/libcusparse.so.12", "", link)
    light = make_library(wheels / "cublas/lib/libcublasLt.so.12", "")
    blas = forwarder(wheels / "cublas/lib/libcublas.so.12", ALGEBRA, light)
    forwarder(wheels / "cusolver/lib/libcusolver.so.11", ALGEBRA, blas, sparse, link)
    nvrtc, variables = wheels / "cuda_nvrtc/lib", {}
    if not nvrtc_is_a_wheel:
        nvrtc = shutil.move(nvrtc, "toolkit")
        variables = {"VIRTUAL_ENV": str(wheels.parents[3]), "STANDIN_DRIVER_VERSION": "12040"}
        variables |= {"LD_LIBRARY_PATH": "", "CONDA_PREFIX": ""}
    printed = jetfuse(nvrtc, "train", "m.jf", **variables).stdout
    assert float(printed.split("a = ")[1].split()[0]) == pytest.approx(2)


def test_nvtx_of_a_cuda_12_wheel(wheels):
    make_library(
        wheels / "nvtx/lib/libnvToolsExt.so.1",
        """#include <stdio.h>
        int nvtxRangePushA(const char *name) { return printf("range %s\\n", name); }
        int nvtxRangePop(void) { return 0; }""",
    )
    done = jetfuse(wheels / "cuda_nvrtc/lib", "run", "m.jf", NVTX_INJECTION64_PATH="profiler")
    assert "range " in done.stdout
