"""Runs the example .jf files in full, and prints their times and errors.

Each run is a new process with an empty kernel cache. The references only score the result, but for
burgers_inverse, which is given noisy samples of one. Options after -- go to every `jetfuse train`,
and those in quotes with a name to that one:

    bench/examples.py burgers fast_cavity:5000 --seeds 0
    bench/examples.py "burgers --steps 100" burgers=wider.jf -- N=2048
"""

import argparse
import json
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from references import CASES, Case, relative_error

ROOT = Path(__file__).resolve().parents[1]
ADAM = "adam(steps=10000, lr=3e-3, warmup=200, schedule=cosine)"  # to set beside SOAP


@dataclass
class Run:
    seconds: float  # of the whole process
    error: float  # infinity if it failed
    other_scores: dict[str, float] = field(default_factory=dict)


def train(command: list[str], case: Case, cache: str | None = None) -> Run:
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
            return Run(seconds, np.inf)
        with np.load(found) as results:
            error = relative_error(results, case.expected)
            others = {label: score(results) for label, score in case.other_scores.items()}
        return Run(seconds, np.inf if np.isnan(error) else error, others)


def read_choice(choice: str) -> tuple[str, list[str]]:
    """The name of its case, and its arguments for `jetfuse train`."""
    first, *flags = shlex.split(choice) or [""]
    name, _, path = first.partition("=")
    return name, [path or str(ROOT / f"examples/{name.partition(':')[0]}.jf"), *flags]


def parse_arguments() -> tuple[argparse.Namespace, list[str]]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument(
        "examples",
        nargs="*",
        metavar="NAME[=FILE.jf]",
        default=["burgers --steps 100", *CASES, f"allen_cahn_wide --recipe '{ADAM}'"],
        help=f"by default all: {', '.join(CASES)}",
    )
    parser.add_argument("--seeds", default="0,1,2", help="parted by commas (default: %(default)s)")
    parser.add_argument("--jetfuse", default=str(ROOT / "build/jetfuse"), help="the command")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    parser.add_argument("--json", type=Path, help="also write each run's figures here")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:split])
    for choice in arguments.examples:
        if read_choice(choice)[0] not in CASES:
            parser.error(f"{choice} is none of {', '.join(CASES)}")
    return arguments, sys.argv[split + 1 :]


def table_row(label: str, runs: list[Run]) -> str:
    error = statistics.median(run.error for run in runs)
    seconds = statistics.median(run.seconds for run in runs)
    each = ", ".join(f"{run.error:.1e}" for run in runs)
    scored = [run.other_scores for run in runs if run.other_scores]
    others = ", ".join(
        f"{name} {statistics.median(scores[name] for scores in scored):.1e}"
        for name in (scored[0] if scored else ())
    )
    return f"| {label} | {error:.1e} | {seconds:.1f} | {each} | {others} |"


def main() -> int:
    arguments, flags = parse_arguments()
    figures: dict[str, list[Run]] = {}
    for choice in arguments.examples:
        name, own = read_choice(choice)
        for seed in arguments.seeds.split(","):
            try:
                case = CASES[name](arguments.data, int(seed))
            except FileNotFoundError as missing:
                print(f"skipped {choice}: {missing}", file=sys.stderr)
                break
            run = train([arguments.jetfuse, "train", *own, *flags, "--seed", seed], case)
            print(f"{choice}, seed {seed}: {run.error:.2e} in {run.seconds:.1f} s", file=sys.stderr)
            figures.setdefault(choice, []).append(run)
            if arguments.json:
                arguments.json.write_text(json.dumps(figures, indent=1, default=asdict) + "\n")
    print("| Example | Error | Seconds | Each seed | Other errors |\n" + 5 * "|---" + "|")
    for choice, runs in figures.items():
        print(table_row(choice, runs))
    return int(not figures or any(np.isinf(run.error) for runs in figures.values() for run in runs))


if __name__ == "__main__":
    sys.exit(main())
