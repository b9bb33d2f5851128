"""pip builds a wheel from a repository, as on a machine with nothing but a C compiler."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

from pages import ROOT, blocks

BUILD = Path(os.environ["JETFUSE_BUILD"])
SOURCES = ("CMakeLists.txt", "LICENSE", "README.md", "pyproject.toml", "cmake", "include", "src")


def run(*command, folder, check=True, **variables):
    kept = {name: text for name, text in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=folder, env=kept | variables, capture_output=True, text=True)
    assert not check or done.returncode == 0, f"{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    source = folder / "source"
    source.mkdir()
    run("cp", "-r", *SOURCES, "python", source, folder=ROOT)
    commit = "git -c user.name=test -c user.email=test@localhost commit -q -m source"
    run("sh", "-ec", f"git init -q -b main; git add .; {commit}", folder=source)
    run(sys.executable, "-m", "venv", "venv", folder=folder)
    # CMake finds nothing on the system but the libraries of some formats, which it is told of.
    cache = (BUILD / "CMakeCache.txt").read_text()
    told = re.findall(r"^JETFUSE_(?:LIBRARY_\w+|(?:LIBZIP|CAIRO)_INCLUDE_DIR):.*", cache, re.M)
    told += ["CMAKE_IGNORE_PREFIX_PATH=/usr;/usr/local;/", "CMAKE_C_FLAGS_RELEASE=-O0"]
    options = " ".join(f"-D{setting}" for setting in told)
    pip = (folder / "venv/bin/pip", "--quiet", "--disable-pip-version-check")
    run(*pip, "wheel", "--no-deps", f"git+file://{source}", folder=folder, CMAKE_ARGS=options)
    run(*pip, "install", "--no-compile", *folder.glob("*.whl"), folder=folder)
    shutil.rmtree(source)
    return folder


def test_the_wheel_serves_any_python_and_has_its_types(home):
    (wheel,) = home.glob("jetfuse-*-py3-none-linux_*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {"jetfuse/py.typed", "jetfuse/_operations.pyi"} < set(names)
    assert all(name.startswith(("jetfuse/", "jetfuse-")) for name in names)


def test_the_first_program_of_the_readme(home):
    program = next(code for language, code in blocks(ROOT / "README.md") if language == "python")
    done = run("venv/bin/python", "-c", program, folder=home)
    assert float(done.stdout.removeprefix("largest error:")) < 1e-3
    assert "adam: 100%" in done.stderr


def test_the_command_works_and_names_the_library_that_the_build_or_the_machine_lacks(home):
    (home / "twice.jf").write_text("input x\ny = 2 * x\noutput y\n")
    command = ("venv/bin/jetfuse", "run", "twice.jf", "x=4", "--device", "interpreter")
    assert run(*command, folder=home).stdout == "y = 8\n"
    (module,) = home.glob("venv/lib/python*/site-packages/jetfuse/lib/*cairo.so")
    module.write_bytes(module.read_bytes().replace(b"libcairo.so", b"libcairo.no"))
    for words, lacking in ((("-o", "y.mat"), "matio"), (("--plot", "y.png"), "libcairo.no")):
        refused = run(*command, *words, folder=home, check=False)
        assert (refused.returncode, lacking in refused.stderr) == (1, True)
    run(*command, "-o", "y.npz", folder=home)
    assert np.load(home / "y.npz")["y"] == 8


def test_nvidias_wheels_are_found_in_an_environment_that_is_not_active(home):
    standin = BUILD / "tests/standin/libstandin.so"
    (packages,) = home.glob("venv/lib/python*/site-packages")
    (packages / "nvidia/cu13/lib").mkdir(parents=True)
    shutil.copy(standin, packages / "nvidia/cu13/lib/libnvrtc.so.13")
    variables = {"JETFUSE_CUDA_DRIVER": str(standin), "JETFUSE_NVRTC": ""}
    in_python = ("venv/bin/python", "-c", "import jetfuse; print(jetfuse.info())")
    for command in (("venv/bin/jetfuse", "info"), in_python):
        assert f"{packages}/nvidia/cu13" in run(*command, folder=home, **variables).stdout
