"""In the dumps of the examples, a name ends in a number only if the graph gave it that number."""

import os
import re
import subprocess
from pathlib import Path

import pytest

FILES = sorted((Path(__file__).resolve().parents[2] / "examples").glob("*.jf"))
EXAMPLES = [path for path in FILES if path.stem not in ("nbody", "hash_grid_fit")]  # not for lm
NUMBERED = re.compile(r"\b[A-Za-z_]*[A-Za-z]\d+\b")
TYPES_AND_INDICES = re.compile(r"(real|Arguments|i|Tf|F|(mma_)?f|(vec_)?atan)\d+")


def dump(example, *options):
    sizes = set(re.findall(r"^input \w+\[([A-Z])\b", example.read_text(), re.MULTILINE))
    words = [example, *(f"{size}=50" for size in sizes), "--device", "interpreter", "--train"]
    return subprocess.check_output([os.environ["JETFUSE"], "dump", *words, *options], text=True)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
@pytest.mark.parametrize(("optimizer", "stage"), [("adam", "cuda"), ("lm", "c")])
def test_no_value_is_known_by_a_number(example, optimizer, stage):
    given = set(NUMBERED.findall(dump(example, "--optimizer", optimizer, "--stage", "graph")))
    source = dump(example, "--optimizer", optimizer, "--stage", stage)
    kernels = source[source.index("// ---- Kernel 0") : source.index("// ---- Helpers")]
    names = set(NUMBERED.findall(re.sub("//.*", "", kernels)))
    assert names & given
    made_up = {name for name in names - given if not name.endswith(tuple(f"_{g}" for g in given))}
    assert not {name for name in made_up if not TYPES_AND_INDICES.fullmatch(name)}
