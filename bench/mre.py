"""Scores mre_invert and direct inversion on fields with a known modulus.

    python3 bench/mre.py build/examples/mre_invert [FIELD...] [--noise 0,0.01] [--seeds 3]

Other options, such as --device, go to mre_invert. An error is the relative L2 error of the complex
modulus, without three voxels at each edge. A time is the whole process's, with a cold kernel cache.
The matnli field is by Awasthi, Dinachandra, Mahajan, Suri and Roy
(github.com/abhiawasthi1993/MatNLI).
"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from mre_fields import SIMULATED, Array, Field, matnli


def with_noise(wave: Array, share: float, seed: int) -> Array:
    parts = np.random.default_rng(seed).normal(size=(2, *wave.shape))
    deviation = share * np.sqrt(np.nanmean(abs(wave) ** 2) / 2)
    return np.asarray(wave + deviation * (parts[0] + 1j * parts[1]))


def relative_error(modulus: Array, truth: Array) -> float:
    inner = (slice(3, -3),) * truth.ndim
    scored = np.isfinite(truth[inner])
    difference = (modulus - truth)[inner][scored]
    return float(np.linalg.norm(difference) / np.linalg.norm(truth[inner][scored]))


def found_by_doubt(modulus: Array, truth: Array, confidence: Array) -> float:
    """The share of the squared error that lies in the least trusted tenth of the voxels."""
    inner = (slice(3, -3),) * truth.ndim
    scored = np.isfinite(truth[inner])
    squares = abs(modulus / truth - 1)[inner][scored] ** 2
    least_trusted = np.argsort(confidence[inner][scored])[: len(squares) // 10]
    return float(squares[least_trusted].sum() / squares.sum())


def score(command: list[str], field: Field, noise: float, seed: int) -> tuple[float, ...]:
    """The networks' error, direct inversion's, what low confidence finds, and the seconds."""
    with tempfile.TemporaryDirectory() as folder:
        wave, result, direct, trust = (f"{folder}/{n}.npy" for n in ("u", "mu", "direct", "trust"))
        np.save(wave, with_noise(field.wave, noise, seed))
        arguments = [
            wave,
            "-o",
            result,
            "--direct",
            direct,
            "--confidence",
            trust,
            f"--seed={seed}",
        ]
        arguments += [f"--frequency={field.frequency}"]
        arguments += ["--spacing=" + ",".join(map(str, field.spacing))]
        environment = os.environ | {"JETFUSE_CACHE_DIR": f"{folder}/cache"}
        start = time.perf_counter()
        subprocess.run(command + arguments, env=environment, stdout=subprocess.PIPE, check=True)
        seconds = time.perf_counter() - start
        ours, baseline = (relative_error(np.load(path), field.modulus) for path in (result, direct))
        with np.errstate(invalid="ignore"):
            found = found_by_doubt(np.load(result), field.modulus, np.load(trust))
    return ours, baseline, found, seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("program")
    parser.add_argument("fields", nargs="*", help=f"matnli (default), all, {', '.join(SIMULATED)}")
    parser.add_argument("--noise", default="0,0.01", help="shares of the wave's root mean square")
    parser.add_argument("--seeds", type=int, default=1, help="the median of so many runs is shown")
    parser.add_argument(
        "--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared/data"
    )
    options, others = parser.parse_known_args()
    names = ["matnli", *SIMULATED] if options.fields == ["all"] else options.fields or ["matnli"]

    print(
        "| Field | Noise | mre_invert | Direct inversion | In the least trusted tenth | Seconds |"
    )
    print("|---" * 6 + "|")
    for name in names:
        if name == "matnli" and not (options.data / name).exists():
            print(f"skipped matnli: it is not in {options.data}")
            continue
        field = matnli(options.data / name) if name == "matnli" else SIMULATED[name]()
        for noise in map(float, options.noise.split(",")):
            command = [options.program, *others]
            runs = [score(command, field, noise, seed) for seed in range(options.seeds)]
            ours, baseline, found, seconds = np.median(runs, axis=0)
            print(
                f"| {name} | {noise:.0%} | {ours:.1%} | {baseline:.1%} | {found:.0%} "
                f"| {seconds:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
