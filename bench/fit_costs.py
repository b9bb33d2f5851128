"""Fits the constants of the GPU's cost model, src/fuse/cuda/costs.h, to measured times.

    python bench/fit_costs.py measure times.json helmholtz:10000,100000 width64 ...
    python bench/fit_costs.py fit times.json

`measure` needs a GPU, and times each case's most promising schedules. `fit` needs none. It prints
the constants, and how much slower than the fastest the model's choice is before and after.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

BENCH = Path(__file__).parent
CASE_LINE = re.compile(r"(\S+) +(\d+) (\w+) ")
TIMED_LINE = re.compile(r"# (\d+) ns, \d+ cycles by estimate: (kernel \d+):.*")
CYCLES_PER_US = 1755
OTHER_KERNELS_US = 5.0


@dataclass
class Case:
    name: str
    mode: str
    times: dict[str, float]  # microseconds, by schedule
    forced: str = ""  # the knobs that the model could not choose


def read_cases(printed: str, forced: str) -> list[Case]:
    """Of each case, the schedules of its first kernel that has tiles."""
    cases: list[Case] = []
    for line in printed.splitlines():
        if head := CASE_LINE.match(line):
            cases.append(Case(f"{head[1]}:{head[2]}", head[3], {}, forced))
        elif timed := TIMED_LINE.match(line):
            schedule = line[timed.start(2) :]
            if next(iter(cases[-1].times), schedule).startswith(f"{timed[2]}:"):
                cases[-1].times[schedule] = int(timed[1]) / 1e3
    return [case for case in cases if len(case.times) > 1]


def measure(options: argparse.Namespace) -> None:
    bench = [options.build / "bench/jetfuse_bench", "--folder", BENCH, "--modes", options.modes]
    bench += ["--schedule", options.schedule]
    with tempfile.TemporaryDirectory() as folder:
        variables = {"JETFUSE_CACHE_DIR": folder} | dict(os.environ)

        # The cases compile side by side. With another count, those crowded timings are not reused.
        def compile_case(case: str) -> None:
            command = [*bench, "--tune", str(options.count + 1), "--steps", "1", case]
            subprocess.run(command, env=variables, stdout=subprocess.DEVNULL, check=False)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(compile_case, options.cases))
        command = [*bench, "--tune", str(options.count), *options.cases]
        printed = subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True).stdout
    print(printed)
    cases = read_cases(printed, options.schedule)
    options.times.write_text(json.dumps([vars(case) for case in cases], indent=1))


class Model:
    """The planner's own estimates, from a process for each case."""

    def __init__(
        self, cases: list[Case], options: argparse.Namespace, schedules: Callable[[Case], list[str]]
    ) -> None:
        program = options.build / "bench/jetfuse_estimate"
        self.processes = [
            subprocess.Popen(
                [program, BENCH, case.name, case.mode, options.arch, *schedules(case)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
            )
            for case in cases
        ]
        pairs = [word.split("=") for word in self.read_lines()[0].split()]
        self.names = [name for name, _ in pairs]
        self.constants = np.array([float(value) for _, value in pairs])

    def read_lines(self) -> list[str]:
        return [process.stdout.readline() for process in self.processes if process.stdout]

    def microseconds(self, constants: Numbers) -> list[Numbers]:
        for process in self.processes:
            print(*constants, file=process.stdin, flush=True)
        cycles = [np.array(line.split(), dtype=float) for line in self.read_lines()]
        return [own / CYCLES_PER_US + OTHER_KERNELS_US for own in cycles]


def misfit(estimates: Numbers, times: Numbers) -> float:
    """Only the order within a case decides, and most of all among its fastest."""
    errors, weights = np.log(estimates / times), times.min() / times
    common = np.average(errors, weights=weights**2)
    chances = (estimates.min() / estimates) ** 60  # of each being chosen, roughly
    regret = np.average(np.log(times / times.min()), weights=chances)
    return float(np.sum((weights * (errors - common)) ** 2) + 0.1 * common**2 + 64 * regret**2)


def fit(options: argparse.Namespace) -> None:
    """Estimates have jumps, so it changes a few constants at a time at random."""
    cases = [Case(**fields) for fields in json.loads(options.times.read_text())]
    model = Model(cases, options, lambda case: list(case.times))
    free_choices = Model(cases, options, lambda case: [case.forced])
    measured = [np.array(list(case.times.values())) for case in cases]

    def badness(factors: Numbers, bound: float) -> float:
        estimates = model.microseconds(model.constants * factors)
        total = sum(map(misfit, estimates, measured)) + 0.02 * float(np.sum(np.log(factors) ** 2))
        if total < bound:  # this search is slow
            # A choice that was not measured may be far slower than its estimate.
            free = free_choices.microseconds(model.constants * factors)
            total += 0.15 * sum(
                own[0] < tried.min() for own, tried in zip(free, estimates, strict=True)
            )
        return total

    factors = start = np.ones_like(model.constants)
    random, least = np.random.default_rng(0), badness(start, np.inf)
    for _ in range(options.tries):
        changed = random.random(len(start)) < 0.08
        other = factors * np.exp(changed * random.normal(0, 0.15, len(start)))
        if changed.any() and (own := badness(other, least)) < least:
            factors, least = other, own
    for name, value in zip(model.names, model.constants * factors, strict=True):
        print(f"X({name}, {value:.3g})")
    before, after = (model.microseconds(model.constants * own) for own in (start, factors))
    print(f"\n{'case':24}{'best, us':>10}{'before':>8}{'after':>8}")
    for case, times, *estimates in zip(cases, measured, before, after, strict=True):
        losses = "".join(f"{times[own.argmin()] / times.min() - 1:8.0%}" for own in estimates)
        print(f"{case.name + ' ' + case.mode:24}{times.min():10.1f}{losses}")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["measure", "fit"])
    parser.add_argument("times", type=Path)
    parser.add_argument("cases", nargs="*", default=["gpu", "networks"], help="as jetfuse_bench's")
    parser.add_argument("--build", type=Path, default=BENCH.parent / "build")
    parser.add_argument("--count", type=int, default=12, help="schedules for each case")
    parser.add_argument("--schedule", default="", help="knobs to force while measuring")
    parser.add_argument("--tries", type=int, default=2000, help="random changes in a fit")
    parser.add_argument("--modes", default="exact")
    parser.add_argument("--arch", default="sm_90", help="of the GPU that measured")
    options = parser.parse_args()
    (measure if options.action == "measure" else fit)(options)


if __name__ == "__main__":
    main()
