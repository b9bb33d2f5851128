"""Kernels compile to machine code with the oldest NVRTC that the README names.

scripts/test installs it, and gives its path as $JETFUSE_OLDEST_NVRTC.
"""

import ctypes
import os
import subprocess
from pathlib import Path

import pytest

OLDEST = (12, 0)
GRAPH = """draw x[N, 2] = uniform(0, 1)
net = mlp([2, 40, 40, 1], tanh)
y = net(x)
minimize mean((d(net(x), x[:, 0:1]) - sin(x[:, 1:2]))**2)
"""


@pytest.fixture(scope="module")
def nvrtc():
    if not os.environ.get("JETFUSE_OLDEST_NVRTC"):
        pytest.skip("JETFUSE_OLDEST_NVRTC is not set")
    path = Path(os.environ["JETFUSE_OLDEST_NVRTC"])
    ctypes.CDLL(str(path.with_name("libnvrtc-builtins.so.{}.{}".format(*OLDEST))))
    library, major, minor = ctypes.CDLL(str(path)), ctypes.c_int(), ctypes.c_int()
    library.nvrtcVersion(ctypes.byref(major), ctypes.byref(minor))
    assert (major.value, minor.value) == OLDEST
    return library


@pytest.mark.parametrize(
    ("arch", "options"),
    [
        ("sm_75", "N=1024"),
        ("sm_86", "N=100000 --precision f16"),
        ("sm_90", "N=100000"),
        ("sm_90", "N=100000 --schedule halves.txt"),
        ("sm_90", "N=1024 --optimizer lm"),
        ("sm_86", "N=1024 --dtype f64"),
        ("sm_90", "N=1024 --dtype f64"),
        ("sm_90", "N=1024 --unfused"),
        ("sm_90", "N=100000 --output y --precision f16"),
    ],
)
def test_kernels_compile(nvrtc, tmp_path, arch, options):
    (tmp_path / "m.jf").write_text(GRAPH)
    (tmp_path / "halves.txt").write_text("tile: instruction=wgmma_f16x3 rows=16")
    options += "" if "--output" in options else " --train"
    words = f"dump m.jf --stage cuda --device interpreter --arch {arch} {options}"
    source = subprocess.check_output([os.environ["JETFUSE"], *words.split()], cwd=tmp_path)
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    assert nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"step.cu", 0, None, None) == 0
    arch += "a" if arch == "sm_90" else ""
    flags = (ctypes.c_char_p * 2)(f"--gpu-architecture={arch}".encode(), b"--std=c++17")
    result = nvrtc.nvrtcCompileProgram(program, len(flags), flags)
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    nvrtc.nvrtcGetProgramLog(program, log)
    assert result == 0, log.value.decode()
    nvrtc.nvrtcGetCUBINSize(program, ctypes.byref(size))
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    assert size.value > 0
