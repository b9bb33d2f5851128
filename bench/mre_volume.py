"""Times mre_invert on a volume of a brain scan's size, with a cold kernel cache.

    python3 bench/mre_volume.py build/examples/mre_invert

The field is 128 x 128 x 48 voxels of 2 mm with three components, 26 mm waves and 2% noise, in a
uniform medium. Other options, such as --device, go to mre_invert.
"""

import os
import resource
import subprocess
import sys
import tempfile
import time

import numpy as np

from mre import with_noise
from mre_fields import DENSITY, Array

HERTZ, MODULUS, VOXEL = 60, 2430 + 100j, 2e-3


def shear_waves() -> Array:
    rng = np.random.default_rng(0)
    wavenumber = 2 * np.pi * HERTZ * np.sqrt(DENSITY / MODULUS)
    points = np.moveaxis(np.mgrid[-24:24, -64:64, -64:64][::-1], 0, -1) * VOXEL
    wave = np.zeros(points.shape, complex)
    for direction in rng.normal(size=(6, 3)):
        along = direction / np.linalg.norm(direction)
        across = np.cross(along, rng.normal(size=3))
        wave += across * np.exp(-1j * wavenumber * points @ along)[..., None]
    return wave


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        np.save(f"{folder}/wave.npy", with_noise(shear_waves(), 0.02, 0))
        arguments = [f"{folder}/wave.npy", "-o", f"{folder}/mu.npy"]
        arguments += [f"--frequency={HERTZ}", f"--spacing={VOXEL}"]
        environment = os.environ | {"JETFUSE_CACHE_DIR": f"{folder}/cache"}
        start = time.perf_counter()
        subprocess.run(sys.argv[1:] + arguments, env=environment, check=True)
        seconds = time.perf_counter() - start
        error = np.median(abs(np.load(f"{folder}/mu.npy") / MODULUS - 1))
    gigabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6
    print(f"median error {error:.1%} in {seconds:.1f} s and {gigabytes:.2f} GB on the host")


if __name__ == "__main__":
    main()
