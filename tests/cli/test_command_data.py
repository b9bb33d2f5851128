"""Data that would give a wrong answer without a word, and results that keep what the data said."""

from pathlib import Path

import nibabel
import numpy as np
import pytest

MODEL = """\
input x[N, 1] = 1
input nu = 0.5
size N = 2
net = mlp([1, 2, 1], tanh)
param kappa = 1
y = kappa * net(x) + nu
minimize mean(y**2)
output y
"""


def warnings(done):
    return [line for line in done.stderr.splitlines() if line.startswith("warning: ")]


@pytest.fixture
def trained(jetfuse):
    Path("m.jf").write_text(MODEL)
    jetfuse("train", "m.jf", "--steps", 1, "-o", "w.npz")
    return dict(np.load("w.npz"))


def test_a_renamed_network(jetfuse, trained):
    Path("renamed.jf").write_text(MODEL.replace("net", "model"))
    assert warnings(jetfuse("run", "renamed.jf", "w.npz", "--quiet")) == [
        "warning: params that are not in w.npz keep their initial values: model_W0, model_b0, "
        "model_W1, model_b1; unused there: net_W0, net_b0, net_W1, net_b1"
    ]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("net_W0", "net_w0"), ("net_b1", "net.b1"), ("kappa", "kapa"), ("nu", "Nu")],
)
@pytest.mark.parametrize("with_params", [True, False])
def test_near_misses(jetfuse, trained, right, wrong, with_params):
    arrays = {**(trained if with_params else {}), "x": [1, 2], "unrelated": 1}
    arrays[wrong] = arrays.pop(right, 1)
    np.savez("near.npz", **arrays)
    (warning,) = warnings(jetfuse("run", "m.jf", "near.npz"))
    assert right in warning and warning.endswith(f"unused there: {wrong}")


def test_what_is_given_elsewhere_is_not_missed(jetfuse, trained):
    np.savez("kappa.npz", kappa=trained.pop("kappa"))
    np.savez("net.npz", **trained)
    np.savez("data.npz", x=[1, 2], mu=1)
    for data in ["w.npz", "data.npz", "data.npz net.npz kappa.npz", "kappa=2 net.npz"]:
        assert not jetfuse("run", "m.jf", *data.split()).stderr
    assert warnings(jetfuse("run", "m.jf", "net.npz"))[0].endswith(": kappa")


@pytest.mark.parametrize("saving", ["-o w.npz", "-o w.mat", "--checkpoint w.npz"])
@pytest.mark.parametrize(("seed", "other"), [(0, 1), (2**62 + 1, 0)])
def test_a_draw_made_once_under_another_seed(jetfuse, saving, seed, other):
    Path("m.jf").write_text(
        "draw B[3] = normal(0, 1) once\nparam w = 1\ny = w * B\nminimize sum(y**2)\noutput y"
    )
    option, path = saving.split()
    jetfuse("train", "m.jf", "--steps", 1, "--seed", seed, option, path)
    (warning,) = warnings(jetfuse("run", "m.jf", path, "--seed", other))
    assert "(B)" in warning and f"--seed {seed}," in warning
    assert not warnings(jetfuse("train", "m.jf", path, "--steps", 1, "--seed", seed, option, path))


@pytest.mark.parametrize(
    "data", ["t=[1700000000, 1700000010]", "t=1e39", "t=1e-50", "t.csv", "t=t.npy"]
)
def test_numbers_that_f32_cannot_hold(jetfuse, data):
    Path("m.jf").write_text("input t[N, 1]\ny = t - t[0]\noutput y")
    Path("t.csv").write_text("t\n1700000000\n1700000010\n")
    np.save("t.npy", np.int64(1700000000) + 60 * np.arange(1000))
    (warning,) = warnings(jetfuse("run", "m.jf", data))
    assert "hold t:" in warning and "--dtype f64" in warning
    assert not jetfuse("run", "m.jf", data, "--dtype", "f64").stderr


def test_integers_keep_every_digit(jetfuse):
    Path("m.jf").write_text("input k[N]: int\ny = k + 1\noutput y")
    np.save("k.npy", [2**62 + 1, -3])
    assert not jetfuse("run", "m.jf", "k=k.npy", "-o", "y.npy").stderr
    assert np.load("y.npy").tolist() == [2**62 + 2, -2]
    assert str(2**62 + 2) in jetfuse("run", "m.jf", "k=k.npy").stdout
    assert "0.5" in jetfuse("run", "m.jf", "k=[1, 0.5]", status=1).stderr


@pytest.mark.parametrize("path", ["out.npz", "out.csv", "out.npy"])
def test_scalars_are_printed_as_well(jetfuse, path):
    Path("m.jf").write_text(
        "param a = 2\ny = a * [1, 2]\nerror = sum(y)\nminimize a\noutput y, error"
    )
    assert jetfuse("run", "m.jf", "-o", path).stdout == "loss = 2\nerror = 6\n"
    done = jetfuse("train", "m.jf", "--recipe", "sgd(steps=1, lr=1)", "-o", path)
    assert done.stdout == "loss = 1\nerror = 3\na = 1\n"
    if path == "out.npy":
        assert list(np.load(path)) == [1, 2]


AFFINE = np.array([[0, -2, 0, 10], [1.5, 0, 0, -20], [0, 0, 3, 5], [0, 0, 0, 1]])


@pytest.mark.parametrize(
    ("shape", "declared", "formula", "written"),
    [
        ((2, 3, 4), "X, Y, Z", "2 * u", (2, 3, 4)),
        ((2, 1, 4), "X, Z", "2 * u", (2, 1, 4)),
        ((2, 3, 1), "X, Y", "u[..., None] * [1, 1]", (2, 3, 1, 2)),
        ((2, 3, 4, 5), "X, Y, Z, T", "mean(2 * u, -1)", (2, 3, 4)),
        ((2, 3, 4, 5), "X, Y, Z, T", "2 * u", (2, 3, 4, 5)),
    ],
)
def test_an_image_keeps_its_place(jetfuse, shape, declared, formula, written):
    image = nibabel.Nifti1Image(np.ones(shape, "f"), AFFINE)
    image.header.set_xyzt_units("mm", "msec")
    image.header["pixdim"][4] = 25
    image.to_filename("in.nii.gz")
    nibabel.Nifti1Image(np.ones(shape, "f"), np.eye(4)).to_filename("other.nii")
    Path("m.jf").write_text(f"input u[{declared}]\ninput v[{declared}]\ny = {formula}\noutput y")
    assert not jetfuse("run", "m.jf", "v=other.nii", "u=in.nii.gz", "-o", "out.nii.gz").stderr
    out = nibabel.load("out.nii.gz")
    assert np.array_equal(out.affine, AFFINE) and out.shape == written
    assert out.header.get_zooms()[:3] == (1.5, 2, 3) and out.header.get_xyzt_units()[0] == "mm"
    assert (out.header["pixdim"][4] == 25) == (written[3:] == (5,))


def test_an_image_that_was_cut_has_no_place(jetfuse):
    nibabel.Nifti1Image(np.ones((2, 3, 4), "f"), AFFINE).to_filename("u.nii")
    Path("m.jf").write_text("input u[X, Y, Z]\ny = u[:, 1:]\noutput y")
    assert "no voxel size" in jetfuse("run", "m.jf", "u.nii", "-o", "out.nii").stderr
    assert nibabel.load("out.nii").shape == (2, 2, 4)
