"""What release 0.1.0 shipped or wrote works with today's build. host.c is the C side."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
RELEASE = Path(__file__).resolve().parent / "0.1.0"
BUILD = Path(os.environ["JETFUSE_BUILD"])
OLD_HEADERS = re.sub(
    r"/\*.*?\*/",
    "",
    "".join(path.read_text() for path in sorted(RELEASE.glob("include/jetfuse/*.h"))),
    flags=re.DOTALL,
)
INCLUDES = "".join(f"#include <jetfuse/{name}.h>\n" for name in ("jetfuse", "io", "checkpoint"))
OPTION_STRUCTS = ("jf_device_options", "jf_options", "jf_stage", "jf_trainer_options", "jf_panel")
# Only the library makes these, and never in an array.
LIBRARY_STRUCTS = ("jf_kernel_profile", "jf_progress", "jf_history")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words):
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{words}\n{done.stderr}"
    return done.stdout


def jetfuse(*words):
    return run(os.environ["JETFUSE"], *words, "--device", "interpreter")


def build_and_run(code, headers=ROOT, compiler="cc -x c -std=c11"):
    Path("probe.c").write_text(INCLUDES + "#include <stdio.h>\n" + code)
    flags = ("-pedantic", "-Wall", "-Wextra", "-Werror", f"-I{headers}/include")
    run(*compiler.split(), *flags, "probe.c", "-o", "probe")
    return run("./probe")


def evaluate(expressions, headers=ROOT):
    prints = "".join(f'printf("%lld\\n", (long long)({each}));\n' for each in expressions)
    numbers = build_and_run(f"int main(void) {{ {prints} }}\n", headers).split()
    return dict(zip(expressions, map(int, numbers), strict=True))


def struct_fields(headers):
    headers = re.sub(r"/\*.*?\*/", "", headers, flags=re.DOTALL)
    structs = re.findall(r"typedef struct (\w+) \{(.*?)\}", headers, re.DOTALL)
    return {name: re.findall(r"(\w+)(?:\[\w+\])?[,;]", body) for name, body in structs}


@pytest.mark.parametrize("library", ["src/libjetfuse", "src/io/libjetfuse_io"])
def test_symbols_are_still_exported(library):
    exported = run("nm", "-D", "--defined-only", BUILD / f"{library}.so.0").split()
    kept = (RELEASE / f"{Path(library).name}.symbols").read_text().split()
    assert kept
    assert not set(kept) - set(exported)


def test_functions_keep_their_types():
    declared = re.findall(r"^(JF_API [^(]*?(\w+)\([^;]*;)", OLD_HEADERS, re.MULTILINE)
    assert len(declared) == sum(len(p.read_text().split()) for p in RELEASE.glob("*.symbols"))
    again = "".join(f"#undef {name}\n{declaration}\n" for declaration, name in declared)
    build_and_run(again + "int main(void) { return 0; }\n")


def test_constants_and_fields_stay_where_they_were():
    structs = struct_fields(OLD_HEADERS)
    enums = "".join(re.findall(r"typedef enum \w+ \{(.*?)\}", OLD_HEADERS, re.DOTALL))
    same = re.findall(r"JF_\w+", enums)
    for name, fields in structs.items():
        same += [f"offsetof({name}, {field})" for field in fields]
        same += [f"sizeof((({name} *)0)->{field})" for field in fields]
        same += [f"sizeof({name})"] * (name not in OPTION_STRUCTS + LIBRARY_STRUCTS)
    limits = re.findall(r"#define (JF_MAX_\w+)", OLD_HEADERS)
    sizes = [f"sizeof({name})" for name in OPTION_STRUCTS]
    then = evaluate(same + limits + sizes, RELEASE)

    today = struct_fields("".join(p.read_text() for p in ROOT.glob("include/jetfuse/*.h")))
    added = {
        f"offsetof({name}, {field})": then[f"sizeof({name})"]
        for name in OPTION_STRUCTS
        for field in set(today[name]) - set(structs[name])
    }
    now = evaluate([*same, *limits, *added])
    assert {key: now[key] for key in same} == {key: then[key] for key in same}
    assert not [limit for limit in limits if now[limit] < then[limit]]
    in_old_padding = [field for field, old_size in added.items() if now[field] < old_size]
    assert not in_old_padding


@pytest.mark.parametrize(
    "compiler", ["cc -x c -std=c99", "c++ -x c++ -std=c++11", "clang++ -x c++ -std=c++20"]
)
def test_each_option_struct_has_an_initialiser(compiler):
    today = struct_fields("".join(p.read_text() for p in ROOT.glob("include/jetfuse/*.h")))
    sized = {name: fields for name, fields in today.items() if fields[0] == "struct_size"}
    assert set(sized) >= set(OPTION_STRUCTS)
    code = "".join(f"static const {name} a_{name} = {name.upper()}_INIT;\n" for name in sized)
    wrong = [f"a_{name}.struct_size != sizeof({name})" for name in sized]
    wrong += [f"a_{name}.{field}" for name, fields in sized.items() for field in fields[1:]]
    build_and_run(code + f"int main(void) {{ return {' || '.join(wrong)}; }}\n", ROOT, compiler)


def test_each_function_that_takes_options_fills_in_their_size():
    headers = "".join(path.read_text() for path in ROOT.glob("include/jetfuse/*.h"))
    sized = "|".join(n for n, fields in struct_fields(headers).items() if "struct_size" in fields)
    takers = re.findall(rf"^JF_API [^(]*?(\w+)\([^;]*\b(?:{sized}) \*", headers, re.MULTILINE)
    assert "jf_train" in takers
    assert not [name for name in takers if f"#define {name} {name}_sized\n" not in headers]


@pytest.mark.parametrize("path", sorted(RELEASE.glob("examples/*.jf")), ids=lambda path: path.stem)
def test_examples_give_what_they_gave_and_train(path):
    inputs = re.findall(r"^input (\w+)\[", path.read_text(), re.MULTILINE)
    data = ["N=8", *(f"{name}=[0.25, 0.5]" for name in inputs)]
    jetfuse("train", path, *data, "--steps", 0, "--dtype", "f64", "-o", "start.npz")
    then, now = np.load(path.with_suffix(".npz")), np.load("start.npz")
    for name in set(then) - {"loss", "error"}:  # which depend on the numbers of Halton draws
        np.testing.assert_allclose(now[name], then[name], rtol=1e-10, atol=1e-14, err_msg=name)
    jetfuse(
        "train",
        path,
        *data,
        path.with_suffix(".npz"),
        "--recipe",
        "lbfgs(steps=2)",
        "-o",
        "end.npz",
    )
    assert np.load("end.npz")["loss"] < now["loss"]


def write_model(optimizer):
    folder = RELEASE / "checkpoints"
    recipe = re.search(rf"^{optimizer}\(.*", (folder / "recipes.txt").read_text(), re.MULTILINE)
    Path("model.jf").write_text(f"{(folder / 'model.jf').read_text()}train {recipe[0]}\n")
    return folder / f"{optimizer}.npz"


def resumed_history(checkpoint):
    jetfuse("train", "model.jf", "--resume", checkpoint, "--history", "history.csv")
    return np.genfromtxt("history.csv", delimiter=",", names=True)


@pytest.mark.parametrize("optimizer", ["adam", "sgd", "lbfgs", "lm"])
def test_checkpoints_resume(optimizer):
    checkpoint = write_model(optimizer)
    now = resumed_history(checkpoint)
    then = np.genfromtxt(
        checkpoint.with_name(f"{optimizer}_history.csv"), delimiter=",", names=True
    )
    assert list(now["step"]) == list(range(1, 21))
    assert not now["stage"].any()
    for column in then.dtype.names:
        assert list(now[column][:10]) == list(then[column][:10])
    if optimizer in ("adam", "sgd"):
        for column in ("loss", "rate", "slope", "level", "data"):
            np.testing.assert_allclose(now[column], then[column], rtol=1e-5, err_msg=column)
    else:  # later releases may choose better steps, but not forget where training stood
        assert now["loss"][10] < 1.5 * then["loss"][10]
        assert now["loss"][-1] < 2 * then["loss"][-1]


def test_a_setting_that_a_checkpoint_lacks_takes_its_default():
    checkpoint = write_model("adam")
    arrays = dict(np.load(checkpoint))
    for setting in ("beta2", "epsilon", "tolerance"):
        del arrays[f"train.stage.{setting}"]
    np.savez("older.npz", **arrays)
    assert list(resumed_history("older.npz")["loss"]) == list(resumed_history(checkpoint)["loss"])


COMMON = (
    "--output y --seed 3 --device interpreter --dtype f32 --precision tf32 --threads 1 --unfused"
)
RESULTS = "-o out.npz --plot out.png --profile --quiet"
RECIPE = "--optimizer adam --steps 4 --lr 0.1 --recipe 'adam(clip=1); lbfgs'"
CALLS = [
    f"run m.jf 'x=[1, 2]' {COMMON} {RESULTS}",
    f"train m.jf 'x=[1, 2]' {COMMON} {RESULTS} {RECIPE} --time-limit 60 --sync-interval 2"
    " --history out.csv --checkpoint state.npz --checkpoint-every 2",
    "train m.jf 'x=[1, 2]' --device interpreter --resume state.npz --steps 2",
    *(
        f"dump m.jf N=2 {COMMON} {RECIPE} --train --arch {arch} --stage {stage}"
        for stage, arch in {"ir": "cpu", "plan": "sm_75", "dot": "sm_86", "cuda": "sm_90"}.items()
    ),
    "dump m.jf N=2 --device interpreter --stage c",
    "dump m.jf --device interpreter --stage jf",
    "info --threads 1",
    "cache clear",
    "--version",
    *(f"{command} --help" for command in ("run", "train", "dump", "info")),
]


def test_every_flag_is_still_taken(monkeypatch):
    monkeypatch.setenv("JETFUSE_CACHE_DIR", str(Path("cache").resolve()))
    Path("m.jf").write_text(
        "input x[N, 1]\nparam a = 1\ny = a * x\nminimize mean(y**2)\noutput y\n"
    )
    calls = [shlex.split(call) for call in CALLS]
    for command, *flags in map(str.split, (RELEASE / "flags.txt").read_text().splitlines()):
        assert set(flags) <= {word for call in calls if call[0] == command for word in call}
    for call in calls:
        run(os.environ["JETFUSE"], *call)
    assert all(Path(name).exists() for name in ("out.npz", "out.png", "out.csv", "state.npz"))
