"""scripts/check-layers on small trees, each with one fault or none."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "check-layers"


def defines(name: str, calling: str = "elsewhere") -> str:
    return f"void {calling}(void);\nvoid {name}(void) {{ {calling}(); }}\n"


def check(root: Path, files: dict[str, str]) -> subprocess.CompletedProcess[str]:
    build = root / "build"
    (build / "src").mkdir(parents=True)
    entries = []
    for number, (name, text) in enumerate(files.items()):
        path = root / "src" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        if path.suffix == ".c":
            command = ["cc", "-o", f"src/{number}.o", "-c", str(path)]
            subprocess.run(command, cwd=build, check=True)
            entries.append(
                {"directory": str(build), "command": " ".join(command), "file": str(path)}
            )
    (build / "compile_commands.json").write_text(json.dumps(entries))
    return subprocess.run([sys.executable, SCRIPT], cwd=root, capture_output=True, text=True)


def test_uses_of_earlier_layers_pass(tmp_path: Path) -> None:
    files = {
        "ir/a.c": defines("a"),
        "ir/b.c": defines("b", "a"),
        "fuse/cuda/c.c": defines("c", "b"),
        "codegen/cpu/d.c": defines("d", "c"),
        "codegen/pipeline.c": defines("e", "d"),
    }
    result = check(tmp_path, files)
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(
    ("files", "complaint"),
    [
        (
            {"ir/a.h": '#include "model/b.h"\n', "model/b.h": ""},
            "src/ir/a includes model/b.h, but ir may not depend on api model",
        ),
        (
            {"fuse/a.c": defines("a", "b"), "fuse/tile/b.c": defines("b")},
            "src/fuse/a uses b, but fuse may not depend on fuse/tile",
        ),
        (
            {"fuse/cpu/a.c": defines("a", "b"), "fuse/cuda/b.c": defines("b")},
            "fuse/cpu may not depend on fuse/cuda",
        ),
        (
            {"io/a.c": defines("a", "b"), "io/b.c": defines("b", "c"), "io/c.c": defines("c", "a")},
            "src/io/b uses c",
        ),
        ({"new/a.c": defines("a", "b"), "ir/b.c": defines("b")}, "src/new/a is in no layer"),
    ],
)
def test_a_fault_is_named(tmp_path: Path, files: dict[str, str], complaint: str) -> None:
    result = check(tmp_path, files)
    assert result.returncode == 1
    assert complaint in result.stderr
