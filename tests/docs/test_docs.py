"""Runs each page's code blocks in order, in a folder that mirrors the checkout.

A `c` block is a program, a `jf` block a graph file, and an `sh` block a script. A `c` or `jf` block
whose first line is a comment with a file name is saved under that name for later blocks. A page's
`python` blocks make one program, which runs last.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from pages import PAGES, ROOT, blocks

BUILD = Path(os.environ["JETFUSE_BUILD"])
LANGUAGES = ("c", "jf", "sh", "python", "text", "cmake", "cuda")
# Commands that fetch, build, install, test or benchmark the whole project have tests of their own.
PROJECT_COMMAND = re.compile(
    r"^(git|cd jetfuse|pip |cmake|cpack|ctest|sudo|scripts/|\.ci/|python3? bench/|build/bench/)"
    r"(.*\\\n)*.*$",
    re.MULTILINE,
)


def run(*command, folder, check=True):
    libraries = f"{BUILD}/src:{BUILD}/src/io"
    variables = {"PATH": f"{BUILD}:{BUILD}/examples:{os.environ['PATH']}"}
    variables |= {"CPATH": f"{ROOT}/include", "LIBRARY_PATH": libraries}
    variables |= {"PYTHONPATH": f"{BUILD}/python"}
    variables |= {"LD_LIBRARY_PATH": f"{libraries}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    done = subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert not check or done.returncode == 0, f"{command}\n{done.stdout[-2000:]}\n{done.stderr}"
    return done


def save(code, language, folder):
    named = re.search(rf"\b\w+\.{language}\b", code.splitlines()[0])
    path = folder / (named[0] if named else f"block.{language}")
    path.write_text(code)
    return path


def check_program(path):
    libraries = ("-ljetfuse_io", "-ljetfuse", "-lm")
    run("cc", "-Wall", "-Werror", path, "-o", path.stem, *libraries, folder=path.parent)
    run(path.with_suffix(""), folder=path.parent)


def check_graph(path):
    command = ["jetfuse", "dump", path, "--stage", "ir"]
    while (done := run(*command, folder=path.parent, check=False)).returncode:
        size = re.search(r"the size (\w+) has no value", done.stderr)
        assert size and f"{size[1]}=8" not in command, path.read_text() + done.stderr
        command.append(f"{size[1]}=8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_blocks_run(page, tmp_path):
    for name in ("bench", "docs", "examples", "include", "tests"):
        (tmp_path / name).symlink_to(ROOT / name)
    (tmp_path / "build").symlink_to(BUILD)
    for language, code in blocks(page):
        assert language in LANGUAGES, f"no language for:\n{code}"
        if language == "c":
            check_program(save(code, language, tmp_path))
        elif language == "jf":
            check_graph(save(code, language, tmp_path))
        elif language == "sh":
            run("bash", "-e", "-c", PROJECT_COMMAND.sub("", code), folder=tmp_path)
    if program := "".join(code for language, code in blocks(page) if language == "python"):
        run(sys.executable, "-B", save(program, "py", tmp_path), folder=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_names_exist(page):
    text = page.read_text()
    for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)[^)]*\)", text):
        assert (page.parent / target).exists(), target
    headers = "".join(header.read_text() for header in ROOT.glob("include/jetfuse/*.h"))
    for name in re.findall(r"`((?:jf|JF)_\w+)", text):
        assert name in headers, name


def test_first_kernel_prints_one_kernel_and_its_results(tmp_path):
    printed = run("first_kernel", folder=tmp_path).stdout
    assert printed.count("__global__") == 1
    assert "y(0.250) =  0.9051  0.4621  0.4621 -0.4621" in printed


def test_simulation_loop_conserves_energy_and_allocates_nothing(tmp_path):
    printed = run("simulation_loop", folder=tmp_path).stdout
    assert "made 0 allocations" in printed
    before, after = map(float, re.search(r"from (\S+) to (\S+)\.$", printed).groups())
    assert before == pytest.approx(1 / 6 + 1 / 8, abs=0.01)
    assert after == pytest.approx(before, abs=2e-4)


def test_the_benchmark_checks_and_times_a_case(tmp_path):
    cases = (
        "forward:20",
        "width20:33",
        "layer_norm:1024",
        "--folder",
        ROOT / "bench",
        "--json",
        "times.json",
    )
    run(BUILD / "bench/jetfuse_bench", *cases, folder=tmp_path)
    times = json.loads((tmp_path / "times.json").read_text())
    for case in ("forward 20", "width20 33", "layer_norm 1024"):
        assert times[f"{case} jetfuse"] > 0
        assert 0 < times[f"{case} jetfuse error"] < 2e-5
