"""Exported source, built by other compilers and run, against `jetfuse run`."""

import ctypes
import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from pages import ROOT

STRICT = ("-std=c11", "-Wall", "-Wextra", "-pedantic", "-Werror")
TYPES = {"f32": np.float32, "f64": np.float64}
RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*command, check=True):
    done = subprocess.run(command, capture_output=True, text=True)
    assert not check or done.returncode == 0, f"{command}\n{done.stdout}\n{done.stderr[-3000:]}"
    return done


def jetfuse(*words, check=True):
    return run(os.environ["JETFUSE"], *words, check=check)


def export(text, *words, check=True):
    Path("model.jf").write_text(text)
    return jetfuse("export", "model.jf", *words, check=check)


def build(compiler="cc", *flags):
    run(compiler, *STRICT, *flags, "-fPIC", "-c", "field.c")
    library = f"./{len(os.listdir())}.so"  # the loader knows a library by its path
    run("cc", "-shared", "-Wl,-z,defs", "field.o", "-lm", "-o", library)
    return ctypes.CDLL(os.path.abspath(library)).field


def ports(rows):
    """Direction, name and shape of each array, as the header documents them."""
    found = re.findall(
        r"^ \*   (in|out) +(\w+)\[(.*)\]$", Path("field.h").read_text(), re.MULTILINE
    )
    return [(way, name, eval(f"({shape},)", {"rows": rows})) for way, name, shape in found]


def call(field, rows, inputs, dtype):
    """The outputs, which lie between guards."""
    guarded = [np.full(np.prod(s) + 2, 777, dtype) for way, _, s in ports(rows) if way == "out"]
    arrays = [*inputs, *(array[1:-1] for array in guarded)]
    field(ctypes.c_int64(rows), *(ctypes.c_void_p(array.ctypes.data) for array in arrays))
    assert all(array[0] == array[-1] == 777 for array in guarded)
    return [array[1:-1] for array in guarded]


def compare(fields, *words, dtype="f64", rows=61, tolerance=1e-11):
    names = [name for way, name, _ in ports(rows) if way == "out"]
    inputs = {
        name: RANDOM.uniform(0.1, 0.9, shape).astype(TYPES[dtype])
        for way, name, shape in ports(rows)
        if way == "in"
    }
    np.savez("inputs.npz", **inputs)
    options = ("--dtype", dtype, "--device", "interpreter", "--output", ",".join(names))
    jetfuse("run", "model.jf", *words, "inputs.npz", *options, "-o", "expected.npz")
    expected = np.load("expected.npz")
    for field in fields:
        for name, found in zip(
            names, call(field, rows, inputs.values(), TYPES[dtype]), strict=True
        ):
            scale = np.nanmax(np.abs(expected[name]), initial=0)
            np.testing.assert_allclose(
                found, expected[name].ravel(), 0, tolerance * scale, err_msg=name
            )


BURGERS = """input x[N, 1]
input unused[M]
input nu = 0.01
input t[N, 1]
net = mlp([2, 21, 13, 1], tanh)
u = t * net(concat([x, t])) - sin(pi * x)
residual = d(u, t) + u * d(u, x) - nu * d(u, x, x)
minimize mean(residual**2) + sum(unused)
output u, residual"""


def test_a_trained_network_at_any_number_of_rows_and_from_many_threads():
    Path("model.jf").write_text(BURGERS)
    data = ("x=[0.2, 0.7]", "t=[0.5, 0.1]", "unused=[0]")
    jetfuse("train", "model.jf", *data, "--steps", "5", "--device", "interpreter", "-o", "w.npz")
    assert export(BURGERS, "w.npz", "nu=0.5", "--name", "field", "-o", ".").stderr == ""
    head = "void field(int64_t rows, const float *x, const float *t, float *u, float *residual);"
    assert head in Path("field.h").read_text()
    field = build("cc", "-O2", "-march=native")
    for rows in (1, 8, 24, 49, 1000):
        compare([field], "w.npz", "nu=0.5", dtype="f32", rows=rows, tolerance=2e-6)
    field(ctypes.c_int64(0), None, None, None, None)
    needed = run("nm", "--undefined-only", "field.o").stdout.split()[1::2]
    assert all(
        re.fullmatch(r"_GLOBAL_OFFSET_TABLE_|__stack_chk_fail|_ZGV.*|mem\w+|\w+f", x)
        for x in needed
    )
    assert not re.search(r" [bBdD] ", run("nm", "field.o").stdout)

    batches = RANDOM.random((8, 2, 20000), np.float32)
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda batch: call(field, 20000, batch, np.float32), batches))
    np.testing.assert_array_equal(together, [call(field, 20000, b, np.float32) for b in batches])


def every_pointwise_function():
    table = (ROOT / "src/ir/ops.h").read_text().partition("define FUNCTION_OPS")[2].split("\n\n")[0]
    operands = {"1": "x", "2": "x, 1 - x**2", "3": "x > 0.5, x, -x"}
    calls = [f"{name}({operands[n]})" for name, n in re.findall(r"X\(\w+, (\w+), (\d)", table)]
    calls += ["arccosh(1 + x)", "x**x", "x % 0.3", "gelu(x)", "(x <= 0.3) + (x == x) + (x != 2)"]
    assert len(calls) > 30
    return f"input x[N, 1]\ny = concat([{', '.join(calls)}])\nslope = d(y, x)\noutput y, slope"


@pytest.mark.parametrize("dtype", TYPES)
def test_every_function_with_each_compiler(dtype):
    export(every_pointwise_function(), "--dtype", dtype)
    fields = [build("cc", "-O0", "-DJF_STANDARD_C"), build("cc", "-Ofast", "-march=native")]
    fields += [build("clang", "-O1", "-ffast-math")] if shutil.which("clang") else []
    compare(fields, dtype=dtype, tolerance={"f32": 3e-6, "f64": 1e-13}[dtype])


LAYOUTS = """input p[N, 3]
input columns_first[3, N]
input scale
input mixer[3, 2]
input weight[N, 1] = 2
input centres[K, 3]
param W[5, 3] = glorot()
param stacked[2, 3, 4] = glorot()
param k[2] = [1, 2]
draw probes[7, 1] = uniform(0, 1)
f = fourier(3, 4)
net = mlp([8, 9, 3], silu)
w = net(f(p))
jac = jacobian(w, p)
matrix = jac + 3 * eye(3)
mixed = p @ mixer * scale
linear = concat([det(matrix)[:, None], solve(matrix, p), (jac @ jac)[:, ::-1, 1], mixed])
turned = softmax(W @ columns_first, axis=0)
grouped = broadcast(p, [2, N, 3]) @ stacked
tripled = reshape(p, [-1, 1]) * k
nearest = weight * min(norm(p[:, None] - centres, axis=-1), axis=1)[:, None]
energy = grad(sum(w[:, 1:]**2), p)
copied = p
rowless = mixer.T * scale + mean(probes)
output jac, linear, turned, grouped, tripled, nearest, energy, copied, rowless, k"""


def test_layouts_and_arguments_without_rows():
    centres = "centres=[[0, 0, 0], [1, 0, 1], [0, 1, 1]]"
    export(LAYOUTS, centres, "--dtype", "f64", "--seed", "3")
    assert [name for way, name, _ in ports(1) if way == "in"] == [
        "p",
        "columns_first",
        "scale",
        "mixer",
    ]
    field = build("cc", "-O1")
    for rows in (0, 7):
        compare([field], centres, "--seed", "3", rows=rows)


def test_shapes_and_time_windows():
    text = """input p[N, 2]
    start, end = windows(2, 0, 1)
    net = mlp([2, 4, 1], tanh)
    plate = polygon([[0, 0], [2, 0], [1, 2]]) - ball([1, 1], 0.3)
    u = stitch(distance(plate, p) * net(p) + end, p[:, 1:2])
    minimize mean(net([[0, 1]])**2)
    output u"""
    Path("model.jf").write_text(text)
    jetfuse(
        "train", "model.jf", "p=[[0, 0]]", "--steps", "2", "--device", "interpreter", "-o", "w.npz"
    )
    export(text, "w.npz", "--dtype", "f64")
    compare([build("cc", "-O0")], "w.npz")


def test_tables_indices_and_scans():
    text = """input p[N, 2]
    param grid[5, 6, 3] = uniform(-1, 1)
    encoded = hash_grid(2, levels=3, size=64)
    net = mlp([6, 5, 4], tanh)
    u = net(encoded(p))
    slope = grad(sum(u), p)
    looked_up = grid_sample(grid, p, order=3) + interp(p[:, :1], [0, 0.3, 1], [2, -1, 5])
    picked = grid[-1 - argmax(u, axis=1)]
    scans = cumprod(u, axis=1) + grad(sum(cumsum(u, axis=1)**2), u) + cumsum(u > 0, axis=1)
    beyond = grid[int(p[:, 0] * 10), 0]
    output slope, looked_up, picked, scans"""
    export(text, "--dtype", "f64")
    compare([build("cc", "-O1")])

    export(text, "--dtype", "f64", "--output", "beyond")
    (found,) = call(build(), 2, [np.array([[0.45, 0], [0.55, 0]])], np.float64)
    assert np.isnan(found).tolist() == [False] * 3 + [True] * 3
    built_in = "input x[N]\ninput i: int\ny = x * arange(3)[i]\noutput y"
    assert "out of range" in export(built_in, "i=3", check=False).stderr


def test_wide_rows():
    export("input x[N, 5, 7]\ny = cumsum(x, axis=2)[:, 1:]\noutput y")
    compare([build("cc", "-O2", "-march=native")], dtype="f32", tolerance=1e-6)


def test_a_row_too_long_for_vectors():
    export("input x[N, 1]\ny = sum(sin(x * arange(20000)), axis=1)\noutput y", "--dtype", "f64")
    assert int(re.search(r"(\d+) KiB", Path("field.h").read_text())[1]) <= 1024
    compare([build("cc", "-O1")], rows=3, tolerance=1e-9)


def test_choosing_outputs_and_arguments():
    done = export(BURGERS, "x=[1]", "--output", "residual", "--arguments", "nu,x", "--dtype", "f64")
    assert "net_W0 has been given no value, so it is exported untrained" in done.stderr
    assert [name for _, name, _ in ports(1)] == ["x", "nu", "t", "residual"]
    compare([build("cc", "-O0")])
    assert "field takes no input" in export(BURGERS, "x=[1]", "t=[2]").stderr
    assert "ignores `rows`" in export("input x[4, 2]\ny = 2 * x\noutput y").stderr


HOSTILE_NAMES = (
    *("int", "rows", "v", "work", "real", "vec", "LANES", "int64_t", "y0", "splat", "I", "_x", "x"),
    *(
        "X",
        "field",
        "stream",
        "errno",
        "c_float",
        "vec_tanh",
        "jf_routine",
        "first",
        "k",
        "long" * 60,
    ),
)


def test_names_cannot_break_the_code_and_two_exports_link():
    inputs = "".join(f"input {name}[N]\n" for name in HOSTILE_NAMES)
    total = " + ".join(f"{i + 1} * {name}" for i, name in enumerate(HOSTILE_NAMES))
    path = Path('quote"\n#error.jf')
    result = f"return = tanh(0 * x[:, None]) + ({total})[:, None] * y1"
    path.write_text(f"{inputs}param y1[2] = [0, 1]\n{result}\noutput return, x")
    jetfuse("export", path, "--fortran", "-o", "new/folder")
    export("input x[N]\ny = tanh(x)\noutput y", "--name", "a", "--dtype", "f64", "-o", "new/folder")
    ones = ", ".join(["one"] * len(HOSTILE_NAMES))
    Path("main.c").write_text(f"""#include <complex.h>
        #include <errno.h>
        #include <stdio.h>
        #include "a.h"
        #include "field.h"
        int main(void) {{
            float one[] = {{1}}, y[2], x;
            double z;
            field(1, {ones}, y, &x);
            a(1, (double[]){{100}}, &z);
            printf("%g %g %g\\n", y[1], x, z);
        }}""")
    run("cc", *STRICT, "-Inew/folder", "main.c", *Path("new/folder").glob("*.c"), "-lm")
    assert run("./a.out").stdout == f"{sum(range(len(HOSTILE_NAMES) + 1))} 1 1\n"
    run("c++", "-fsyntax-only", "-Wall", "-Werror", "-xc++", "new/folder/field.c")
    run("gfortran", "-std=f2008", "-Wall", "-Werror", "-c", "new/folder/field_module.f90")


@pytest.mark.parametrize(
    ("lines", "words", "cause"),
    [
        ("y = x - mean(x)", (), "model.jf:3:9: cannot export mean: it mixes rows"),
        ("y = x[1:]", (), "model.jf:3:6: cannot export slice: it mixes rows"),
        ("y = x.T @ x", (), "cannot export matmul: it mixes rows"),
        ("y = x @ z.T", (), "cannot export matmul: it pairs rows with rows"),
        ("y = reshape(x.T, [-1, 2])", (), "cannot export reshape: it mixes rows"),
        ("y = x / x.shape[0]", (), "it is the number of rows"),
        ("draw r[N, 1] = uniform(0, 1)\ny = x + r", (), "cannot export r: it would be built in"),
        ("y = x + z", ("z=[[1, 2], [3, 4]]",), "for any number of rows: model.jf:3:7: add"),
        ("input w[N, D]\ny = 2 * w", (), "the size D has no value"),
        ("y = sin(x[:, :1] * arange(70000))", (), "cannot export sin: one row would need over"),
        ("y = x", ("--arguments", "y"), "no input named y"),
        ("y = x", ("--name", "f(); g"), "a letter, then letters, digits and _"),
        ("y = x", ("--name", "../up"), "a letter, then letters, digits and _"),
        *(
            ("y = x", ("--name", x), "something else in C")
            for x in ("int", "gamma", "splat", "main")
        ),
        ("y = x", ("-o", "model.jf/within"), "cannot write model.jf/within: Not a directory"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(lines, words, cause):
    done = export(f"input x[N, 2]\ninput z[M, 2]\n{lines}\noutput y", *words, check=False)
    assert (done.returncode, os.listdir()) == (1, ["model.jf"])
    assert cause in done.stderr


def test_the_fortran_example():
    for source in (ROOT / "examples/fortran_closure").iterdir():
        shutil.copy(source, ".")
    commands = re.findall(r"^!     (.*)", Path("heat.f90").read_text(), re.MULTILINE)
    script = "\n".join(commands).replace("jetfuse", os.environ["JETFUSE"])
    assert re.search(r"Newton steps: [4-7], T\(1/2\) = 1\.30", run("sh", "-ec", script).stdout)


CUDA_ON_THE_HOST = """#include <math.h>
#define __device__
#define __global__
#define __forceinline__ inline
#define __align__(bytes) __attribute__((aligned(bytes)))
#define sinpi(x) sin(M_PI * (x))
#define cospi(x) cos(M_PI * (x))
#define LAUNCH(kernel, blocks, threads) \\
    for (blockDim.x = threads, blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++) \\
        for (threadIdx.x = 0; threadIdx.x < threads; threadIdx.x++) kernel
static struct { unsigned x; } blockIdx, blockDim, threadIdx;
enum { cudaSuccess };
static int cudaGetLastError() { return cudaSuccess; }
"""


def test_the_cuda_kernel_gives_the_same_when_its_threads_run_on_the_host():
    centres = "centres=[[0, 0, 0], [1, 0, 1]]"
    export(LAYOUTS, centres, "--dtype", "f64", "--target", "cuda")
    launch = r"(\S+)<<<(\w+, \d+), .*>>>"
    Path("field.cpp").write_text(re.sub(launch, r"LAUNCH(\1, \2)", Path("field.cu").read_text()))
    Path("cuda_runtime.h").write_text(CUDA_ON_THE_HOST)
    run("c++", "-I.", "-shared", "-fPIC", "field.cpp", "-o", "field.so")
    field = ctypes.CDLL(os.path.abspath("field.so")).field
    for rows in (0, 130):
        compare([lambda *arguments: field(*arguments, None)], centres, rows=rows)


CUDA_HOST = """#define LOOP 7
#include "field.cu"
#include "other.cu"
#include <cstdio>
#include <initializer_list>
static_assert(LOOP == 7, "the export leaves a macro as it was");
__global__ void own(const float *x, const float *t, float *u, float *residual) {
    const int i = threadIdx.x;
    field_point(x + i, t + i, u + i, residual + i);
}
int main() {
    const int n = 300;
    float *a;
    cudaStream_t stream;
    if (cudaMallocHost(&a, 6 * n * sizeof *a) || cudaStreamCreate(&stream))
        return 77;
    for (int i = 0; i < 2 * n; i++)
        a[i] = i / 512.0f;
    for (int rows : {0, n})
        if (field(rows, a, a + n, a + 2 * n, a + 3 * n, stream))
            return 1;
    own<<<1, n, 0, stream>>>(a, a + n, a + 4 * n, a + 5 * n);
    if (cudaStreamSynchronize(stream))
        return 1;
    for (int i = 0; i < 6 * n; i++)
        printf("%.9g ", a[i]);
}"""


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
def test_cuda():
    export(every_pointwise_function(), "--target", "cuda", "--name", "other")
    export(BURGERS, "--target", "cuda", "--fortran")
    Path("main.cu").write_text(CUDA_HOST)
    run("nvcc", "-Werror", "all-warnings", "-Xcompiler=-Wall,-Werror", "main.cu")
    run("cc", *STRICT, "-fsyntax-only", "-xc", "field.h")
    if shutil.which("gfortran"):
        run("gfortran", "-std=f2008", "-Wall", "-Werror", "-c", "field_module.f90")
    done = run("./a.out", check=False)
    if done.returncode == 77:
        pytest.skip("it compiles, but there is no GPU to run it")
    assert done.returncode == 0
    x, t, *found = np.array(done.stdout.split(), float).reshape(6, -1)
    for name, column in (("x", x), ("t", t)):
        np.save(name, column)
    jetfuse("run", "model.jf", "x=x.npy", "t=t.npy", "--output", "u,residual", "-o", "y.csv")
    expected = np.loadtxt("y.csv", delimiter=",", skiprows=1).T
    np.testing.assert_allclose(found, [*expected, *expected], rtol=0, atol=1e-5)
