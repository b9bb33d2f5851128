"""Scores mre_invert on a uniform medium with each of the flaws that real scans have.

    python3 bench/mre_scans.py build/examples/mre_invert [SCAN...] [--modulus 2500+500j]

Other options, such as --device, go to mre_invert.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from scipy.ndimage import gaussian_filter

from mre_fields import Array

SCANS = {
    "clean": "clean.npy --spacing=1.5mm",
    "offsets": "offsets.nii --axes=x,y,offset",
    "offsets_wrapped": "offsets_wrapped.nii --axes=x,y,offset --phase=radians",
    "parts": "parts.npy --spacing=1.5mm --axes=y,x,part",
    "dome": "dome.npy --spacing=1.5mm",
    "interpolated": "interpolated.npy --spacing=1.5mm",
    "rim": "rim.npy --spacing=1.5mm",
    "slab": "slab.nii",
    "volume": "volume.nii",
    "slice_phase": "slice_phase.nii",
    "mask_flipped": "volume.nii --mask=mask_flipped.nii",
}


def write_scans(folder: Path, modulus: complex, hertz: float, seed: int) -> None:
    rng = np.random.default_rng(seed)
    k = 2 * np.pi * hertz * np.sqrt(1000 / modulus)

    def unit(a: Any) -> Array:
        return np.asarray(a / np.sqrt(np.mean(abs(a) ** 2)))

    def noise(shape: tuple[int, ...]) -> Array:
        return unit(rng.normal(size=shape) + 1j * rng.normal(size=shape))

    def nifti(name: str, a: Array, size: tuple[float, ...], affine: Array | None = None) -> None:
        image = nibabel.Nifti1Image(a, np.diag([*size, 1]) if affine is None else affine)
        image.header.set_xyzt_units("mm")
        nibabel.save(image, folder / name)

    y, x = (np.mgrid[:64, :64] - 31.5) * 1.5e-3
    angles = rng.uniform(0, 2 * np.pi) + np.array([0, 1.9, 4.1])
    u = unit(sum(np.exp(-1j * k * (x * np.cos(a) + y * np.sin(a)) + 1j * a) for a in angles))
    seen, radius = u + 0.03 * noise(u.shape), np.hypot(x, y)
    np.save(folder / "clean.npy", seen)

    # Eight phase offsets of one slice, as clinical scanners save them.
    offsets = (seen[..., None] * np.exp(2j * np.pi * np.arange(8) / 8)).real
    nifti("offsets.nii", offsets, (1.5, 1.5, 1.5))
    # The same as wrapped phase in radians, and its first harmonic taken without unwrapping.
    wrapped = np.angle(np.exp(2.5j * offsets))
    nifti("offsets_wrapped.nii", wrapped, (1.5, 1.5, 1.5))
    np.save(folder / "wrapped.npy", np.fft.fft(wrapped)[..., 1])
    # Real and imaginary parts on a last axis.
    np.save(folder / "parts.npy", np.stack([seen.real, seen.imag], -1))
    # Curved bulk motion.
    np.save(folder / "dome.npy", seen + 3 * (1 - radius**2 / 0.048**2))
    # 10% noise, interpolated to twice the resolution.
    window = np.fft.ifftshift(np.pad(np.ones((32, 32)), 16))
    np.save(folder / "interpolated.npy", u + 0.1 * unit(np.fft.ifft2(noise(u.shape) * window)))
    # A rim of three bad pixels.
    rim = 1.5 * (radius > 0.042) * unit(gaussian_filter(noise(u.shape), 1))
    np.save(folder / "rim.npy", np.where(radius < 0.046, seen + rim, 0))

    size = (2, 2, 3)
    points = (np.moveaxis(np.mgrid[:40, :40, :10], 0, -1) - [19.5, 19.5, 4.5]) * size * 1e-3
    volume: Any = 0
    for direction in rng.normal(size=(6, 3)) * [1, 1, 0.5]:
        direction /= np.linalg.norm(direction)
        across = np.cross(direction, rng.normal(size=3))
        volume = volume + across * np.exp(-1j * k * points @ direction)[..., None]
    volume = (unit(volume) + 0.02 * noise(volume.shape)).astype(np.complex64)
    nifti("volume.nii", volume, size)
    # Interleaved slices, a quarter period apart.
    nifti(
        "slice_phase.nii",
        volume * np.complex64(1j) ** (np.arange(10) % 2)[:, None].astype("f4"),
        size,
    )
    # Four thick slices of one component, the usual liver slab.
    nifti("slab.nii", np.stack([u + 0.03 * noise(u.shape) for _ in range(4)], -1), (1.5, 1.5, 10))
    # A mask for x < 20 of volume.nii, stored flipped.
    flipped = np.diag([-2.0, 2, 3, 1])
    flipped[0, 3] = 78
    nifti("mask_flipped.nii", (np.mgrid[:40, :40, :10][0] >= 20).astype(np.uint8), size, flipped)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("program", type=Path)
    parser.add_argument("scans", nargs="*", help=f"default: {', '.join(SCANS)}")
    parser.add_argument("--modulus", type=complex, default=2500 + 500j)
    parser.add_argument("--frequency", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options, others = parser.parse_known_args()
    command = [options.program.resolve(), f"--frequency={options.frequency}", *others]
    print("| Scan | Median error | Direct inversion | Voxels with a modulus |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_scans(folder, options.modulus, options.frequency, options.seed)
        for scan in options.scans or SCANS:
            arguments = [*SCANS[scan].split(), "-o", "mu.npy", "--direct", "direct.npy"]
            subprocess.run(command + arguments, cwd=folder, stdout=subprocess.PIPE, check=True)
            maps = [np.load(folder / file) for file in ("mu.npy", "direct.npy")]
            ours, direct = (np.nanmedian(abs(mu / options.modulus - 1)) for mu in maps)
            kept = np.isfinite(maps[0]).mean()
            print(f"| {scan} | {ours:.1%} | {direct:.1%} | {kept:.0%} |", flush=True)


if __name__ == "__main__":
    main()
