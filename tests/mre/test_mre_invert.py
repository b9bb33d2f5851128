"""mre_invert on small fields with a known modulus."""

import os
import re
import resource
import subprocess
from pathlib import Path

import nibabel
import numpy as np
import pytest
import scipy.io

from mre import found_by_doubt
from mre_fields import SIMULATED
from mre_scans import SCANS, write_scans

BUILD = Path(os.environ["JETFUSE_BUILD"])
PROGRAM = BUILD / "examples/mre_invert"
DATA = Path(__file__).resolve().parents[3] / "shared/data/matnli"
HERTZ, MODULUS = 90, 3000 + 300j
WAVENUMBER = 2 * np.pi * HERTZ * np.sqrt(1000 / MODULUS)
FORMATS = subprocess.run([BUILD / "tests/io/convert"], capture_output=True, text=True).stdout

pytestmark = pytest.mark.skipif(not PROGRAM.exists(), reason="the examples were not built")


def needs(name):
    return pytest.mark.skipif(name not in FORMATS, reason=f"built without {name}")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, status=0):
    result = subprocess.run([PROGRAM, *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == status, result.stderr
    return result.stdout + result.stderr


def shear_waves(size, spacing):
    """Two plane shear waves. `size` and `spacing` are in the order x, y, z, as is the result."""
    axes = [np.arange(n) * step for n, step in zip(size, spacing, strict=True)]
    x = np.stack(np.meshgrid(*axes, indexing="ij"), -1)
    wave = 0
    for direction in ([3, 1, 2], [-1, 2, -1]):
        along = np.array(direction[: len(size)]) / np.linalg.norm(direction[: len(size)])
        across = np.cross(along, [1, 1, 0]) if len(size) == 3 else [along[1], -along[0]]
        wave = wave + np.exp(-1j * WAVENUMBER * x @ along)[..., None] * across
    return wave


def reversed_axes(wave):
    return np.moveaxis(wave.T, 0, -1)


def invert(wave, spacing, *options):
    np.save("wave.npy", wave)
    report = run("wave.npy", "--frequency", HERTZ, "--spacing", spacing, "-o", "mu.npy", *options)
    return np.load("mu.npy"), report


def offsets(wave, count):
    return (wave[..., None] * np.exp(2j * np.pi * np.arange(count) / count)).real


def save_nifti(name, array, affine):
    image = nibabel.Nifti1Image(array, affine)
    image.header.set_xyzt_units("mm")
    image.to_filename(name)


def error(modulus, truth=MODULUS):
    return np.sqrt(np.nanmean(abs(modulus - truth) ** 2) / np.mean(abs(truth) ** 2))


PLANE = reversed_axes(shear_waves((30, 20), (1e-3, 1.3e-3)))


@pytest.mark.parametrize(
    ("model", "wave"),
    [("elastic", PLANE), ("heterogeneous", PLANE[..., 0]), ("helmholtz", PLANE[..., 0])],
)
def test_each_model_finds_a_uniform_modulus(model, wave):
    """Within 1%, which direct inversion's stencil misses."""
    options = ["--model", model, "--steps", 1500, "--direct", "direct.npy"]
    modulus, _ = invert(wave[::2, ::2], "2mm,2.6mm", *options)
    assert error(modulus) < 0.01 < 0.02 < error(np.load("direct.npy"))


def test_a_masked_volume():
    wave = reversed_axes(shear_waves((10, 9, 8), (2e-3, 2e-3, 2.5e-3)))
    mask = np.ones(wave.shape[:3], bool)
    mask[:3, :3, :3] = False
    wave[~mask] = 1e6
    np.save("mask.npy", mask)
    modulus, report = invert(wave, "2mm,2mm,2.5mm", "--mask", "mask.npy", "--steps", 1500)
    assert "elastic" in report
    np.testing.assert_array_equal(np.isnan(modulus), ~mask)
    assert error(modulus) < 0.02


def test_a_long_field_with_bulk_motion_is_cut_into_patches():
    wave = reversed_axes(shear_waves((52, 8), (2e-3, 2e-3)))
    modulus, report = invert(wave[..., 0] + 3 + 0.01j * np.arange(52), "2mm", "--steps", 1500)
    assert "2 patches" in report
    assert np.isfinite(modulus).all() and error(modulus) < 0.02


def test_the_phantom_beats_direct_inversion():
    report = run("--steps", 3000)
    direct, networks = map(float, re.findall(r"error ([\d.]+)%", report))
    assert networks < 12 < direct
    assert Path("phantom.png").exists() == ("png" in FORMATS)


@pytest.mark.skipif(not DATA.exists(), reason="../shared/data is absent")
def test_matnli():
    stem = DATA / "incomp_visco_gaussian"
    run(f"{stem}_u.npy", "--frequency=100", "--spacing=0.0024", "--steps=4000", "-o", "mu.npy")
    assert error(np.load("mu.npy")[3:-3, 3:-3], np.load(f"{stem}_mu_Pa.npy")[3:-3, 3:-3]) < 0.1


@pytest.mark.parametrize("unit", [1e-200, 1e6])
def test_the_unit_of_displacement_changes_nothing(unit):
    expected, _ = invert(PLANE, "0.001,0.0013", "--direct-only")
    modulus, _ = invert(PLANE * unit, "1mm,1.3mm", "--direct-only", "--density", 2000)
    np.testing.assert_allclose(modulus, 2 * expected, rtol=1e-9)
    assert error(expected) < 0.02


def test_components_that_are_no_shear_wave_get_the_scalar_model():
    _, report = invert(PLANE[..., ::-1], "1mm,1.3mm", "--direct-only")
    assert "model:  heterogeneous" in report and "divergence" in report


def test_a_blank_background_is_left_out():
    wave = PLANE.copy()
    wave[:, 22:] = 0
    modulus, report = invert(wave, "1mm,1.3mm", "--direct-only")
    assert np.isnan(modulus[:, 22:]).all() and error(modulus) < 0.02 and "left out" in report


@needs("nii")
@pytest.mark.parametrize("size", [(24, 20, 12), (24, 20, 1), (24, 1, 20)])
def test_nifti_in_gives_nifti_out(size):
    millimetres, plane = np.array([1, 1.2, 1.4]), np.array(size) > 1
    wave = np.zeros((*size, 3), np.complex64)
    part = shear_waves(np.array(size)[plane], millimetres[plane] / 1000)
    wave[..., plane] = part.reshape(*size, -1)
    affine = np.diag([*millimetres, 1]) + np.eye(4, k=3) * 40
    save_nifti("scan.nii.gz", wave, affine)
    report = run("scan.nii.gz", "--frequency", HERTZ, "--direct-only")
    written = nibabel.load("scan_mu.nii.gz")
    assert "elastic" in report and written.shape == size
    np.testing.assert_allclose(written.affine, affine, rtol=1e-6)
    assert error(np.asarray(written.dataobj)) < 0.02


@needs("mat")
def test_matlab_gets_all_the_maps():
    scipy.io.savemat("scan.mat", {"u": PLANE, "notes": "text"})
    options = ["--direct-only", "-o", "maps.mat", "--loss", "loss.npy"]
    run("scan.mat:u", "--frequency", HERTZ, "--spacing", "1mm,1.3mm", *options)
    maps = scipy.io.loadmat("maps.mat")
    np.testing.assert_array_equal(maps["storage"] + 1j * maps["loss"], maps["mu"])
    np.testing.assert_array_equal(maps["loss"], np.load("loss.npy"))
    assert maps["direct"].shape == (20, 30) and error(maps["mu"]) < 0.02


@pytest.mark.parametrize(
    ("wave", "options", "status", "cause"),
    [
        (PLANE, ["--frequency=-1"], 2, "positive number"),
        (PLANE, ["--spacing=2cm"], 2, "one to three lengths"),
        (PLANE, ["--model=other"], 2, "helmholtz, heterogeneous"),
        (PLANE, ["--colour"], 2, "--colour is unknown"),
        (PLANE, ["-o", "./wave.npy"], 2, "would replace"),
        (PLANE, ["-o", "absent/mu.npy"], 1, "folder does not exist"),
        (PLANE, ["--mask=wave.npy"], 1, "is 20 x 30 x 2, but the field is 20 x 30"),
        (PLANE[..., 0], ["--model=elastic"], 1, "a component for each"),
        (PLANE[0, :, 0], [], 1, "two or three axes"),
        (np.moveaxis(PLANE, -1, 0), [], 1, "an axis of length 2"),
        (PLANE * 0 + 1, [], 1, "no wave shows"),
        (PLANE, ["--axes=y,x,time"], 2, "each at most once"),
        (PLANE, ["--axes=y,x"], 2, "names 2 axes, but wave.npy has 3"),
        (PLANE, ["--axes=y,x,part"], 2, "length 2 and real values"),
        (PLANE, ["--axes=y,x,frequency"], 2, "--frequency lists 1, but wave.npy has 2"),
        (PLANE, ["--phase=radians"], 2, "three or more phase offsets"),
        (PLANE, ["--phase=degrees"], 2, "radians, scanner or a range"),
        (PLANE, ["--noise=5"], 2, "a share of the wave"),
        (PLANE, ["--table=table.npy"], 2, ".csv or .tsv"),
        (offsets(PLANE[..., 0], 3), [], 2, "--axes x,y,offset"),
        (offsets(PLANE[..., 0].real, 20), [], 2, "--axes x,y,offset"),
        (offsets(PLANE[..., 0], 4), [], 2, "--axes x,y,offset"),
        (np.moveaxis(offsets(PLANE[..., 0], 8), -1, 0), [], 2, "--axes x,y,offset"),
        (9 * offsets(PLANE[..., 0], 4), ["--axes=y,x,offset", "--phase=radians"], 2, "a turn"),
        (PLANE * np.nan, [], 1, "no voxel"),
    ],
)
def test_bad_input(wave, options, status, cause):
    np.save("wave.npy", wave)
    assert cause in run("wave.npy", "--frequency=90", "--spacing=1mm", *options, status=status)
    assert os.listdir() == ["wave.npy"]


def test_each_map_outlives_the_others_and_the_terminal():
    np.save("wave.npy", PLANE)
    reader, writer = os.pipe()
    os.close(reader)
    options = ["--frequency=90", "--spacing=1mm,1.3mm", "--direct-only", "--loss=loss.npy"]
    done = subprocess.run(
        [PROGRAM, "wave.npy", "-o", "mu.npy", *options],
        stdout=writer,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000)),
    )
    os.close(writer)
    assert done.returncode == 1 and "cannot write mu.npy" in done.stderr
    assert np.nanmedian(np.load("loss.npy")) == pytest.approx(MODULUS.imag, rel=0.1)


@needs("nii")
@pytest.mark.parametrize(("modulus", "hertz"), [(2500 + 500j, 60), (1500 + 200j, 80)])
def test_flawed_scans(modulus, hertz):
    write_scans(Path(), modulus, hertz, seed=hertz)
    options = ["--frequency", hertz, "--direct-only", "-o", "mu.npy"]
    for name, arguments in SCANS.items():
        report = run(*arguments.split(), *options)
        errors = abs(np.load("mu.npy") / modulus - 1)
        assert np.nanmedian(errors) < 0.05 and np.isfinite(errors).mean() >= 0.5, name
        assert "warning" not in report, name
        assert ("bulk motion" in report) == (name == "dome")
        assert ("phase jumps" in report) == (name == "slice_phase")
        assert ("at the rim" in report) == (name == "rim")
        if name == "interpolated":
            assert 8 < float(re.search(r"noise ([\d.]+)%", report)[1]) < 12
        if name == "mask_flipped":
            assert np.isfinite(errors[:20]).all() and np.isnan(errors[20:]).all()
    assert "wrapped" in run("wrapped.npy", "--spacing=1.5mm", *options)
    assert "--phase" in run("offsets_wrapped.nii", "--axes=x,y,offset", *options)
    assert "--axes" in run("offsets_wrapped.nii", *options, status=2)
    assert "--axes" in run("parts.npy", "--spacing=1.5mm", *options)


@pytest.mark.parametrize("count", [3, 4, 8])
@pytest.mark.parametrize(
    ("unit", "encode"),
    [
        ("radians", np.angle),
        ("radians", lambda signal: signal),
        ("scanner", lambda signal: np.floor(np.angle(-signal) * 2048 / np.pi + 2048).astype("i2")),
        ("-180:180", lambda signal: np.angle(signal, deg=True)),
    ],
)
def test_wrapped_phase_gives_the_map_of_the_wave(count, unit, encode):
    expected, _ = invert(PLANE, "1mm,1.3mm", "--direct-only")
    background = 0.1 * np.arange(30)[:, None, None]
    images = encode(np.exp(1j * (offsets(5 * PLANE, count) + background)))
    options = ["--axes=y,x,component,offset", "--phase", unit, "--direct-only"]
    modulus, report = invert(images, "1mm,1.3mm", *options)
    np.testing.assert_allclose(modulus, expected, rtol=0.01)
    assert "warning" not in report


def test_dark_voxels_are_left_out():
    phase, magnitude = offsets(PLANE[..., 0], 4), np.full((20, 30, 4), 900)
    phase[:, 22:], magnitude[:, 22:] = np.random.default_rng(0).uniform(-3, 3, (20, 8, 4)), 20
    np.save("magnitude.npy", magnitude)
    options = ["--axes=y,x,offset", "--phase=radians", "--magnitude=magnitude.npy", "--direct-only"]
    modulus, _ = invert(phase, "1mm,1.3mm", *options)
    np.testing.assert_array_equal(np.isnan(modulus), magnitude[..., 0] < 100)
    assert error(modulus) < 0.02


def test_axes_in_any_order():
    expected, _ = invert(PLANE, "1mm,1.3mm", "--direct-only")
    wave = np.stack([PLANE.real.T, PLANE.imag.T])
    modulus, _ = invert(wave, "1mm,1.3mm", "--axes=Part, component, x, y", "--direct-only")
    np.testing.assert_allclose(modulus, expected.T)


@needs("nii")
def test_a_mask_is_placed_by_its_orientation():
    affine = np.array([[0.8, -0.78, 0, 5], [0.6, 1.04, 0, -7], [0, 0, 4, 2], [0, 0, 0, 1]])
    save_nifti("scan.nii", PLANE[..., 0].T[..., None], affine)
    mask = np.ones((30, 20, 1), "u1")
    mask[:9, :4] = 0
    turned = nibabel.Nifti1Image(mask, affine).as_reoriented([[1, -1], [0, 1], [2, 1]])
    turned.set_qform(turned.affine, 1)
    turned.set_sform(None, 0)
    turned.to_filename("mask.nii")
    arguments = ["scan.nii", "--frequency", HERTZ, "--direct-only", "--mask=mask.nii"]
    run(*arguments, "-o", "mu.npy")
    np.testing.assert_array_equal(np.isfinite(np.load("mu.npy")), mask)
    save_nifti("mask.nii", mask, affine + np.eye(4, k=3) * 10)
    assert "does not lie on the voxels" in run(*arguments, status=1)


def test_dicom_is_sent_to_dcm2niix():
    Path("image.dcm").write_bytes(bytes(128) + b"DICM" + bytes(400))
    for source in ("image.dcm", "."):
        assert "dcm2niix" in run(source, "--frequency=60", status=1)


def test_the_table_of_regions():
    labels = np.zeros((20, 30))
    labels[:5], labels[10:, :7] = 12, 3
    np.save("labels.npy", labels)
    options = ["--regions=labels.npy", "--table=table.csv", "--speed=speed.npy", "--direct-only"]
    modulus, _ = invert(PLANE, "1mm,1.3mm", *options)
    table = np.genfromtxt("table.csv", delimiter=",", names=True)
    assert list(table["region"]) == [3, 12] and list(table["voxels"]) == [70, 150]
    found = [table[f"stiffness_{name}"][1] for name in ("q1", "median", "q3")]
    np.testing.assert_allclose(found, np.quantile(abs(modulus[:5]), [0.25, 0.5, 0.75]))
    np.testing.assert_allclose(table["angle_median"], np.angle(MODULUS), rtol=0.05)
    np.testing.assert_allclose(np.load("speed.npy"), 2 * np.pi * HERTZ / WAVENUMBER.real, rtol=0.01)


def test_frequencies_fill_in_for_each_other():
    """One is missing on the left, the other drowned on the right. Finer steps stand for 60 Hz."""
    wave = np.stack([shear_waves((60, 30), (step, step))[..., 0].T for step in (1.5e-3, 1e-3)], -1)
    wave[:, :20, 0] = np.nan
    wave[:, 40:, 1] += np.random.default_rng(0).normal(size=(30, 20))
    options = ["--axes=y,x,frequency", "--frequency=90,60", "--direct-only"]
    modulus, _ = invert(wave, "1.5mm", *options)
    assert np.quantile(abs(modulus / MODULUS - 1), 0.9) < 0.1


def test_overrides_and_a_modulus_unlike_tissue():
    options = ["--wavelength=20mm", "--noise=4%", "--direct-only"]
    _, report = invert(PLANE, "1mm,1.3mm", *options)
    assert "20 mm long" in report and "noise 4.00%" in report and "warning" not in report
    assert "outside soft tissue's range" in invert(PLANE, "1,1.3", "--direct-only")[1]


def test_a_patch_that_fails_is_left_out():
    """A single step fits nothing."""
    modulus, report = invert(PLANE[::2, ::2, 0], "2mm,2.6mm", "--steps=1", "--confidence=trust.npy")
    assert "trained again" in report and "failed twice" in report
    assert np.isnan(modulus).all() and (np.load("trust.npy") == 0).all()


def test_low_confidence_finds_the_large_errors():
    field = SIMULATED["contrast"]()
    options = [f"--frequency={field.frequency}", "--confidence=trust.npy", "--direct-only"]
    modulus, _ = invert(field.wave, "1.5mm,2mm", *options)
    assert found_by_doubt(modulus, field.modulus, np.load("trust.npy")) > 0.7


def test_a_wave_that_crosses_a_thin_slab_gets_a_warning():
    wave = reversed_axes(shear_waves((24, 20, 4), (2e-3,) * 3))
    modulus, report = invert(wave, "2mm", "--direct-only")
    stated = float(re.search(r"too high by (\d+)%", report)[1]) / 100
    assert np.median(abs(modulus / MODULUS)) == pytest.approx(1 + stated, rel=0.1)


def test_each_component_may_have_its_own_slice_phases():
    wave = reversed_axes(shear_waves((30, 24, 8), (2e-3,) * 3))
    jumps = np.exp(2j * np.pi * np.random.default_rng(0).random((8, 1, 1, 3)))
    modulus, _ = invert(wave * jumps, "2mm", "--direct-only")
    assert error(modulus) < 0.05
