"""Runs the example .jf files in full, and prints their times and errors.

Each run is a new process with an empty kernel cache. The references only score the result, but for
burgers_inverse, which is given noisy samples of one. Options after -- go to `jetfuse train`:

    bench/examples.py burgers cavity --seeds 0
    bench/examples.py burgers=wider.jf burgers=deeper.jf -- --steps 500,200 N=2048
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat

ROOT = Path(__file__).resolve().parents[1]
Array = NDArray[np.float64]
Arrays = Mapping[str, Array]


@dataclass
class Case:
    """What a run is given, and what its outputs should be."""

    given: Arrays
    expected: Arrays

    def error(self, found: Arrays) -> float:
        """Relative L2, over all expected arrays together."""
        misses = sum(np.sum((found[name] - array) ** 2) for name, array in self.expected.items())
        return float(np.sqrt(misses / sum(np.sum(array**2) for array in self.expected.values())))


def grid(first: Array, second: Array) -> list[Array]:
    return [axis.reshape(-1, 1) for axis in np.meshgrid(first, second, indexing="ij")]


def space_time(path: Path, times: str, solution: str) -> Case:
    with path.open("rb") as file:  # so that a missing file is a FileNotFoundError
        reference = loadmat(file)
    x, t = grid(reference["x"], reference[times])
    return Case({"x_eval": x, "t_eval": t}, {"u_eval": reference[solution].reshape(-1, 1)})


def burgers(data: Path, _seed: int) -> Case:
    return space_time(data / "raissi/burgers_shock.mat", "t", "usol")


def allen_cahn(data: Path, _seed: int) -> Case:
    return space_time(data / "raissi/AC.mat", "tt", "uu")


def helmholtz_2d(_data: Path, _seed: int) -> Case:
    x, y = grid(np.linspace(-1, 1, 201), np.linspace(-1, 1, 201))
    return Case({"x_eval": x, "y_eval": y}, {"u_eval": np.sin(np.pi * x) * np.sin(4 * np.pi * y)})


def cavity(data: Path, _seed: int) -> Case:
    table = np.loadtxt(data / "pinnacle/lid_driven_a4.dat", comments="%", encoding="utf-8")
    x, y, u, v, _ = np.hsplit(table, 5)
    return Case({"x_eval": x, "y_eval": y}, {"u_eval": u, "v_eval": v})


def burgers_inverse(data: Path, seed: int) -> Case:
    """2000 grid points, with normal noise of 1% of the solution's standard deviation."""
    whole, random = burgers(data, seed), np.random.default_rng(seed)
    u = whole.expected["u_eval"]
    rows = random.choice(len(u), 2000, replace=False)
    samples = {
        "x_data": whole.given["x_eval"][rows],
        "t_data": whole.given["t_eval"][rows],
        "u_data": u[rows] + 0.01 * u.std() * random.standard_normal((len(rows), 1)),
    }
    return Case(samples, {"nu": np.array(0.01 / np.pi)})


EXAMPLES: dict[str, Callable[[Path, int], Case]] = {
    "burgers": burgers,
    "allen_cahn": allen_cahn,
    "helmholtz_2d": helmholtz_2d,
    "cavity": cavity,
    "burgers_inverse": burgers_inverse,
}


def train(command: list[str], case: Case, cache: str | None = None) -> tuple[float, float]:
    """The seconds that the whole process took, and its error; infinity if it failed."""
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "given.npz"), Path(folder, "found.npz")
        np.savez(given, allow_pickle=False, **case.given)
        variables = {"JETFUSE_CACHE_DIR": cache or f"{folder}/cache", "CUDA_CACHE_DISABLE": "1"}
        started = time.perf_counter()
        done = subprocess.run(
            [*command, given, "-o", found],
            env=os.environ | variables,
            stdout=sys.stderr,
            check=False,
        )
        seconds = time.perf_counter() - started
        if done.returncode != 0:
            return seconds, float("inf")
        with np.load(found) as results:
            return seconds, case.error(results)


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("examples", nargs="*", metavar="NAME[=FILE.jf]", default=list(EXAMPLES))
    parser.add_argument("--seeds", default="0,1,2", help="parted by commas (default: %(default)s)")
    parser.add_argument("--jetfuse", default=str(ROOT / "build/jetfuse"), help="the command")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    parser.add_argument("--json", type=Path, help="also write each run's figures here")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:split])
    for choice in arguments.examples:
        if choice.partition("=")[0] not in EXAMPLES:
            parser.error(f"{choice} is none of {', '.join(EXAMPLES)}")
    return arguments, sys.argv[split + 1 :]


def table_row(label: str, runs: list[tuple[float, float]]) -> str:
    seconds, error = (statistics.median(figures) for figures in zip(*runs, strict=True))
    each = ", ".join(f"{run[1]:.1e}" for run in runs)
    return f"| {label} | {error:.1e} | {seconds:.1f} | {each} |"


def main() -> int:
    arguments, flags = parse_arguments()
    lines = ["| Example | Error | Seconds | Each seed |", 4 * "|---" + "|"]
    figures: dict[str, list[tuple[float, float]]] = {}
    for choice in arguments.examples:
        name, _, variant = choice.partition("=")
        command = [arguments.jetfuse, "train", variant or str(ROOT / f"examples/{name}.jf"), *flags]
        for seed in arguments.seeds.split(","):
            try:
                case = EXAMPLES[name](arguments.data, int(seed))
            except FileNotFoundError as missing:
                print(f"skipped {choice}: {missing}", file=sys.stderr)
                break
            seconds, error = train([*command, "--seed", seed], case)
            print(f"{choice}, seed {seed}: {error:.2e} in {seconds:.1f} s", file=sys.stderr)
            figures.setdefault(choice, []).append((seconds, error))
        if choice in figures:
            lines.append(table_row(choice, figures[choice]))
        if arguments.json:
            arguments.json.write_text(json.dumps(figures, indent=1) + "\n")
    print("\n".join(lines))
    return int(not figures or any(np.isinf(run[1]) for runs in figures.values() for run in runs))


if __name__ == "__main__":
    sys.exit(main())
