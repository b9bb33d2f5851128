"""The binary formats, against NumPy, SciPy, h5py and nibabel."""

import gzip
import os
import resource
import struct
import subprocess
import zipfile
from pathlib import Path

import h5py
import nibabel
import numpy as np
import pytest
import scipy.io
import scipy.sparse

CONVERT = Path(os.environ["JETFUSE_BUILD"]) / "tests/io/convert"
DATA = Path(__file__).resolve().parents[3] / "shared/data"
FORMATS = subprocess.run([CONVERT], capture_output=True, text=True, check=True).stdout.split()
SANITIZED = b"__asan_init" in CONVERT.read_bytes()
CUBE = np.arange(24).reshape(2, 3, 4)
INTEGERS = [f"{kind}{size}" for kind in "iu" for size in (1, 2, 4, 8)]


def needs(name):
    return pytest.mark.skipif(name not in FORMATS, reason=f"built without {name}")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cap_memory():
    if not SANITIZED:  # AddressSanitizer reserves terabytes of addresses
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))


def run(*arguments):
    return subprocess.run(
        [CONVERT, *arguments], capture_output=True, errors="replace", preexec_fn=cap_memory
    )


def convert(*arguments):
    result = run(*arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def read(source):
    convert(source, "read.npy")
    return np.load("read.npy")


def refusal(source, target="read.npy", *more):
    result = run(source, target, *more)
    assert result.returncode == 1 and result.stderr.count("\n") == 1, result.stderr
    return result.stderr


def assert_same(actual, expected):
    assert actual.shape == np.shape(expected)
    np.testing.assert_array_equal(actual, expected)


def sample(code):
    kind = np.dtype(code).kind
    if kind in "iu":
        limits = np.iinfo(code)
        array = CUBE.astype(code)
        array[0, 0, :2] = limits.min, limits.max
        return array
    parts = {"b": CUBE % 3 == 0, "f": CUBE / 8 - 1, "c": CUBE / 8 - 1j * CUBE}
    return parts[kind].astype(code)


def widened(array):
    return array.astype(complex if array.dtype.kind == "c" else float)


@pytest.mark.parametrize("code", ["?", *INTEGERS, "e", "f", "d", "g", "F", "D", "G"])
def test_npy_of_every_type_order_and_byte_order(code):
    for order in "CF":
        for byte_order in "<>":
            np.save("a.npy", sample(code).astype(np.dtype(code).newbyteorder(byte_order), order))
            assert_same(read("a.npy"), widened(sample(code)))


def test_every_half():
    halves = np.arange(65536, dtype=np.uint16).view(np.float16)
    np.save("a.npy", halves)
    assert_same(read("a.npy"), halves.astype(np.float32))


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("shape", [(), (0,), (3, 0, 2), (5,), (1,) * 8])
def test_npy_versions_and_odd_shapes(version, shape):
    with open("a.npy", "wb") as file:
        np.lib.format.write_array(file, np.full(shape, 2.5), version)
    assert_same(read("a.npy"), np.full(shape, 2.5))


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.array([{}, 1], dtype=object), "pickled"),
        (np.array(["a"]), "text"),
        (np.zeros(2, "f8,i4"), "structured"),
        (np.zeros(2, "M8[s]"), "dates"),
        (np.zeros((1,) * 9), "limit of 8"),
    ],
)
def test_npy_without_numbers(array, cause):
    np.save("a.npy", array)
    assert cause in refusal("a.npy")


@needs("npz")
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz(save):
    save("a.NPZ.npz", x=CUBE, z=sample("F").T, notes=np.array([{}]))
    assert_same(read("a.NPZ.npz:x"), CUBE)
    assert_same(read("a.NPZ.npz:z"), sample("F").T)
    assert "a.NPZ.npz:notes: it is a pickled" in refusal("a.NPZ.npz:notes")
    assert "several arrays (x, z, notes)" in refusal("a.NPZ.npz")
    assert "no array named 'y'; it holds: x, z, notes" in refusal("a.NPZ.npz:y")


def test_paths_with_colons_and_the_wrong_extension():
    with open("12:30.dat", "wb") as file:
        np.save(file, CUBE)
    assert_same(read("12:30.dat"), CUBE)
    assert "No such file" in refusal("absent.npy")
    assert "Is a directory" in refusal(".")


@needs("npz")
@pytest.mark.parametrize("target", ["b.NPZ", pytest.param("b.Mat", marks=needs("mat"))])
def test_sets_are_written_for_others_to_read(target):
    arrays = {code: sample(code) for code in "fdFD"} | {"none": np.zeros((0, 2))}
    np.savez("a.npz", **arrays)
    convert("@a.npz", target)
    written = np.load(target) if target == "b.NPZ" else scipy.io.loadmat(target, appendmat=False)
    for name, array in arrays.items():
        assert_same(written[name], array)
        assert written[name].dtype == array.dtype
    assert "holds one array, not 5" in refusal("@a.npz", "b.npy")
    assert "extension must be" in refusal("@a.npz", "b.xyz")


@needs("mat")
@pytest.mark.parametrize("compressed", [False, True])
def test_matlab_5_and_7(compressed):
    arrays = {f"v{i}": sample(code) for i, code in enumerate(["?", *INTEGERS, *"fdFD"])}
    others = {
        "mesh": {"nodes": CUBE[0], "more": {"h": 0.5}},
        "title": "text",
        "cells": np.array([1, "a"], dtype=object),
        "sparse": scipy.sparse.eye(3).tocsc(),
    }
    scipy.io.savemat("a.mat", others | arrays, do_compression=compressed)
    for name, array in arrays.items():
        assert_same(read(f"a.mat:{name}"), widened(array))
    assert_same(read("a.mat:mesh.nodes"), CUBE[0])
    assert_same(read("a.mat:mesh.more.h"), [[0.5]])
    assert "mesh.nodes" in refusal("a.mat:mesh")
    for name, cause in {"title": "text", "cells": "cell array", "sparse": "full()"}.items():
        assert cause in refusal(f"a.mat:{name}")


@needs("mat")
def test_matlab_4():
    scipy.io.savemat("a.mat", {"z": sample("D")[0]}, format="4")
    assert_same(read("a.mat"), sample("D")[0])


def save_matlab_73(path, **arrays):
    """HDF5 behind a MATLAB header, with the axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, array in arrays.items():
            pairs = [("real", "f8"), ("imag", "f8")]
            stored = np.ascontiguousarray(array.T)
            stored = stored.view(pairs) if array.dtype.kind == "c" else stored
            dataset = file.create_dataset(name, data=stored, compression="gzip")
            dataset.attrs["MATLAB_class"] = np.bytes_("int16" if array.dtype == "i2" else "double")
    with open(path, "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(116) + bytes(8) + b"\0\2IM")


@needs("mat")
def test_matlab_73():
    arrays = {"x": sample("d"), "z": sample("D"), "n": sample("i2")}
    save_matlab_73("a.mat", **arrays)
    for name, array in arrays.items():
        assert_same(read(f"a.mat:{name}"), array)


def add_matlab(parent, name, kind, data=None):
    made = parent.create_group(name) if data is None else parent.create_dataset(name, data=data)
    made.attrs["MATLAB_class"] = np.bytes_(kind)
    return made


@needs("mat")
def test_matlab_73_reads_past_what_is_no_array():
    save_matlab_73("a.mat", a=sample("d"), z=sample("D"))
    with h5py.File("a.mat", "r+") as file:
        struct = add_matlab(file, "s", "struct")
        for parent in [file, struct]:
            handle = add_matlab(parent, "f", "function_handle")
            add_matlab(add_matlab(handle, "function_handle", "struct"), "type", "char", [[115]])
        add_matlab(struct, "x", "single", np.float32([[1], [2]]))
        add_matlab(file, "none", "double", np.uint64([0, 3])).attrs["MATLAB_empty"] = np.uint8(1)
        add_matlab(file, "sparse", "double").attrs["MATLAB_sparse"] = np.uint64(2)
        add_matlab(file, "text", "char", np.uint16([[104], [105]]))
        file.create_group("plain")
    assert_same(read("a.mat:z"), sample("D"))
    assert_same(read("a.mat:s.x"), np.float32([[1, 2]]))
    assert_same(read("a.mat:none"), np.zeros((0, 3)))
    for name, cause in [("f", "handle"), ("s.f", "handle"), ("sparse", "full"), ("text", "text,")]:
        assert cause in refusal(f"a.mat:{name}")


@needs("mat")
def test_matlab_objects_are_refused_by_name():
    def element(kind, content):
        return np.uint32([kind, len(content)]).tobytes() + content + bytes(-len(content) % 8)

    scipy.io.savemat("a.mat", {"x": CUBE.astype("d")})
    plain = Path("a.mat").read_bytes()
    texts = b"".join(element(1, text) for text in [b"label", b"MCOS", b"string"])
    opaque = element(14, element(6, np.uint32([17, 0]).tobytes()) + texts + element(14, b""))
    Path("a.mat").write_bytes(plain[:128] + opaque + plain[128:])
    assert_same(read("a.mat:x"), CUBE.astype("d"))
    assert "a.mat:label: it is an object" in refusal("a.mat:label")


@needs("nii")
@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize(("path", "byte_order"), [("a.nii", ">"), ("a.nii.gz", "<")])
def test_nifti_types(kind, path, byte_order):
    for code in [*INTEGERS, *"fdFD"]:
        header = kind.header_class(endianness=byte_order)
        header.set_data_dtype(code)
        kind(sample(code), np.eye(4), header).to_filename(path)
        assert_same(read(path), widened(sample(code)))


@needs("nii")
@pytest.mark.parametrize(("unit", "metres"), [("meter", 1), ("mm", 1e-3), ("micron", 1e-6)])
@pytest.mark.parametrize("target", ["b.nii", "b.nii.gz"])
def test_nifti_scaling_units_and_orientation(unit, metres, target):
    affine = np.array([[0, -2, 0, 10], [1.5, 0, 0, -20], [0, 0, 3, 5], [0, 0, 0, 1]])
    image = nibabel.Nifti1Image(CUBE * 1e-3 + 7, affine, dtype=np.int16)
    image.header.set_xyzt_units(unit)
    image.to_filename("a.nii")
    assert nibabel.load("a.nii").dataobj.slope != 1
    spacing = [float(word) for word in convert("a.nii", target, "a.nii").split()]
    np.testing.assert_allclose(spacing, np.array([1.5, 2, 3]) * metres)
    written = nibabel.load(target)
    np.testing.assert_allclose(written.get_fdata(), nibabel.load("a.nii").get_fdata(), rtol=1e-12)
    assert_same(written.affine, affine)
    assert written.header.get_xyzt_units()[0] == unit


@needs("nii")
def test_nifti_without_a_unit_has_no_spacing():
    nibabel.Nifti1Image(sample("F"), np.diag([2, 2, 3, 1])).to_filename("a.nii")
    assert "no unit for its voxel size of 2 x 2 x 3" in refusal("a.nii", "b.nii", "a.nii")
    assert_same(np.asarray(nibabel.load("b.nii").dataobj), sample("F"))


NOISE = np.random.default_rng(0).normal(size=(40, 30))
SAVERS = {
    "a.npy": lambda path: np.save(path, NOISE),
    "a.npz": lambda path: np.savez(path, x=NOISE),
    "packed.npz": lambda path: np.savez_compressed(path, x=NOISE),
    "a.mat": lambda path: scipy.io.savemat(path, {"x": NOISE}),
    "4.mat": lambda path: scipy.io.savemat(path, {"x": NOISE}, format="4"),
    "packed.mat": lambda path: scipy.io.savemat(path, {"x": NOISE}, do_compression=True),
    "73.mat": lambda path: save_matlab_73(path, x=NOISE),
    "a.nii": lambda path: nibabel.Nifti1Image(NOISE, np.eye(4)).to_filename(path),
    "a.nii.gz": lambda path: nibabel.Nifti1Image(NOISE, np.eye(4)).to_filename(path),
}


def saved(path):
    if path.split(".")[1] not in FORMATS:
        pytest.skip(f"built without the library for {path}")
    SAVERS[path](path)
    return bytearray(Path(path).read_bytes())


@pytest.mark.parametrize("path", SAVERS)
def test_a_file_cut_short_is_refused(path):
    content = saved(path)
    for size in [0, 3, 100, 200, len(content) // 2, len(content) - 9, len(content) - 1]:
        Path(path).write_bytes(content[:size])
        assert path in refusal(path), size


@pytest.mark.parametrize("path", ["a.npz", "packed.npz", "packed.mat", "a.nii.gz"])
def test_checksums_are_verified(path):
    content = saved(path)
    content[len(content) // 2] ^= 1
    Path(path).write_bytes(content)
    assert "damaged" in refusal(path)


def npy_claiming(shape):
    header = f"{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}}}\n".encode()
    return b"\x93NUMPY\1\0" + struct.pack("<H", len(header)) + header + bytes(64)


@pytest.mark.parametrize(
    ("shape", "cause"),
    [((10**9, 100), "cut short"), ((2**32, 2**32), "limit"), ((10**30,), "limit")],
)
def test_npy_headers_that_claim_huge_arrays(shape, cause):
    Path("a.npy").write_bytes(npy_claiming(shape))
    assert cause in refusal("a.npy")
    if "npz" in FORMATS:
        with zipfile.ZipFile("a.npz", "w") as archive:
            archive.writestr("x.npy", npy_claiming(shape))
        assert cause in refusal("a.npz")


@pytest.mark.parametrize(
    ("path", "layout", "claim", "cause"),
    [
        ("a.mat", "<2i", 100000, "claims 10000000000 elements"),
        ("4.mat", "<2i", 100000, "damaged"),
        ("a.nii", "<2h", 32767, "cut short"),
    ],
)
def test_other_headers_that_claim_huge_arrays(path, layout, claim, cause):
    content = saved(path).replace(struct.pack(layout, 40, 30), struct.pack(layout, claim, claim), 1)
    Path(path).write_bytes(content)
    assert cause in refusal(path)


@needs("mat")
def test_matlab_73_that_claims_a_huge_array():
    save_matlab_73("a.mat", x=NOISE)
    with h5py.File("a.mat", "r+") as file:
        huge = file.create_dataset("huge", (10**6, 10**6), "f8", chunks=(10, 10))
        huge.attrs["MATLAB_class"] = np.bytes_("double")
    assert_same(read("a.mat:x"), NOISE)
    if not SANITIZED:  # there, an allocation of this size is itself an error
        assert "too large" in refusal("a.mat:huge")


@pytest.mark.parametrize("kind", [nibabel.AnalyzeImage, nibabel.Nifti1Pair, nibabel.Nifti2Pair])
@pytest.mark.parametrize("byte_order", "<>")
def test_image_pairs_are_named_for_what_they_are(kind, byte_order):
    kind(sample("f"), np.eye(4), kind.header_class(endianness=byte_order)).to_filename("a.hdr")
    assert ".hdr and .img pair" in refusal("a.hdr")
    assert ".hdr and .img pair" in refusal("a.img")


def test_other_files_are_named_for_what_they_are():
    Path("a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 200))
    assert "NIfTI" in refusal("a.csv.gz")
    Path("a.bin").write_bytes(bytes(range(256)))
    assert "neither text" in refusal("a.bin")
    Path("IM1").write_bytes(bytes(128) + b"DICM" + bytes(99))
    assert "dcm2niix" in refusal("IM1")
    h5py.File("a.h5", "w").close()
    assert "HDF5" in refusal("a.h5")
    if "npz" in FORMATS:
        with zipfile.ZipFile("a.xlsx", "w") as archive:
            archive.writestr("xl/workbook.xml", "")
        assert "save it as CSV" in refusal("a.xlsx")


@pytest.mark.skipif(not DATA.exists(), reason="../shared/data is absent")
@needs("mat")
def test_public_data():
    for path, name in [
        ("raissi/burgers_shock.mat", "usol"),
        ("raissi/AC.mat", "uu"),
        ("matnli/incomp_visco_gaussian.mat", "Um"),
    ]:
        assert_same(read(f"{DATA / path}:{name}"), scipy.io.loadmat(DATA / path)[name])
    for path in DATA.glob("pinnacle/*.dat"):
        table = np.loadtxt(path, comments="%", encoding="utf-8")
        assert_same(read(path), table)
        assert_same(read(f"{path}:u,x"), table[:, [2, 0]])
