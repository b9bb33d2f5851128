"""Times a training step of workloads/helmholtz.jf on several ranks, beside one plain process.

    python3 bench/ranks.py [--points 100000] [--mpirun mpirun] [--only cpu] [--mpi FOLDER]
    python3 bench/ranks.py --pack FOLDER

On the CPU every process has one thread. Two processes that each have half of the points and
exchange nothing show the most that the machine allows. If there is a GPU, one rank then sums
through NCCL, and two through MPI; with several GPUs, all of them sum through NCCL.

A figure is the median of the rounds, in each of which every row runs once. Processor time is that
of all processes: what a long run takes more than a short one.

--pack copies this machine's MPICH into a folder, and --mpi uses that on a machine with no MPI.
"""

import argparse
import os
import re
import resource
import shlex
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

HERE = Path(__file__).resolve().parent
WARM_UP = 3


class Row(NamedTuple):
    device: str
    ranks: int  # 0 for a plain process
    nccl: bool = False
    apart: bool = False  # the processes are no ranks, and each trains on half of the points


class Run(NamedTuple):
    seconds: float  # of the timed steps
    processor_seconds: float
    loss: float
    transport: str


def pack(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    known = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
    files = [shutil.which("mpiexec.hydra"), shutil.which("hydra_pmi_proxy")]
    files += re.findall(r"=> (\S+/libmpich\.so\.12)$", known, re.MULTILINE)[:1] or [None]
    if None in files:
        raise SystemExit("there is no MPICH to pack (Debian: mpich)")
    needed = subprocess.check_output(["ldd", *map(str, files)], text=True)
    for path in {*map(str, files), *re.findall(r"=> (/\S+)", needed)}:
        if not re.match(r"lib(c|m|resolv)\.so", Path(path).name):
            shutil.copy(path, folder)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def train(options: argparse.Namespace, data: Path, row: Row, steps: int) -> Run:
    launcher = [*shlex.split(options.mpirun), "-n", str(row.ranks)] if row.ranks else []
    words = [options.jetfuse, "train", HERE / "workloads/helmholtz.jf", "--output", "loss"]
    words += [data.with_name("half.npz") if row.apart else data]
    words += ["--device", row.device, "--threads", "1"]
    words += ["--distributed"] if row.ranks and not row.apart else []
    words += ["--recipe", f"adam(steps={WARM_UP}); adam(steps={steps})"]
    words += ["--history", data.with_name("history.csv")]
    variables = os.environ | ({} if row.nccl else {"JETFUSE_NCCL": "none"})
    before = processor_seconds()
    done = subprocess.run(
        [*launcher, *words], env=variables, capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise SystemExit(f"{row} failed:\n{done.stderr}")
    seconds = max(map(float, re.findall(rf"adam: {steps} steps?, (\S+) s,", done.stderr)))
    losses = np.genfromtxt(data.with_name("history.csv"), delimiter=",", names=True)["loss"]
    transport = "".join(re.findall(r"sums go through (\w+)", done.stderr))
    return Run(seconds, processor_seconds() - before, losses[WARM_UP - 1], transport)


def compare(options: argparse.Namespace, data: Path, rows: list[Row], steps: int) -> None:
    """The first row is the one that the others are held against."""
    for row in rows:
        train(options, data, row, 1)  # compiles
    rounds = [
        {row: (train(options, data, row, 1), train(options, data, row, steps)) for row in rows}
        for _ in range(options.rounds)
    ]
    walls = {row: [1e3 * runs[row][1].seconds / steps for runs in rounds] for row in rows}
    for row in rows:
        busy = statistics.median(
            1e3 * (long.processor_seconds - short.processor_seconds) / (steps - 1)
            for short, long in (runs[row] for runs in rounds)
        )
        wall, last = statistics.median(walls[row]), rounds[-1][row][1]
        print(
            f"| {row.device} | {row.ranks or 1} | {last.transport or 'none'} "
            f"| {wall:.3f} ({min(walls[row]):.3f} to {max(walls[row]):.3f}) | {busy:.3f} "
            f"| {statistics.median(walls[rows[0]]) / wall:.2f} | {last.loss:.7g} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jetfuse", default=HERE.parent / "build/jetfuse")
    parser.add_argument("--mpirun", default="mpirun")
    parser.add_argument("--mpi", type=Path)
    parser.add_argument("--pack", type=Path)
    parser.add_argument("--points", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--cpu-steps", type=int, default=15)
    parser.add_argument("--gpu-steps", type=int, default=2000)
    parser.add_argument("--only", choices=["cpu", "cuda"])
    options = parser.parse_args()
    if min(options.cpu_steps, options.gpu_steps) <= WARM_UP:
        parser.error(f"a run needs more than {WARM_UP} steps")
    if options.pack:
        pack(options.pack)
        return
    if options.mpi:
        folder = options.mpi.resolve()
        options.mpirun = shlex.quote(str(folder / "mpiexec.hydra"))
        os.environ["JETFUSE_MPI"] = str(folder / "libmpich.so.12")
        others = os.environ.get("LD_LIBRARY_PATH")
        os.environ["LD_LIBRARY_PATH"] = f"{folder}:{others}" if others else str(folder)

    info = subprocess.check_output([options.jetfuse, "info"], text=True)
    gpus = len(re.findall(r"^cuda:\d+ +(?!unusable)\S", info, re.MULTILINE))
    print(f"{options.points} points, {gpus} GPUs, load average {os.getloadavg()[0]:.2f}\n")
    print(
        f"| Device | Processes | Sums | ms a step | Processor ms | Speed | Loss at step {WARM_UP} |"
    )
    print("|---|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        data, random = Path(scratch, "data.npz"), np.random.default_rng(0)
        x, y = (random.uniform(-1, 1, (options.points, width)) for width in (1, 2))
        features = random.normal(size=(1, 64))
        np.savez(data, x=x, y=y, u_B=features)
        np.savez(data.with_name("half.npz"), x=x[::2], y=y[::2], u_B=features)
        if options.only != "cuda":
            rows = [Row("cpu", 0), Row("cpu", 1), Row("cpu", 2), Row("cpu", 2, apart=True)]
            compare(options, data, rows, options.cpu_steps)
        if options.only == "cuda" or (gpus and not options.only):
            rows = [Row("cuda", 0), Row("cuda", 1, nccl=True), Row("cuda", 1), Row("cuda:0", 2)]
            rows += [Row("cuda", gpus, nccl=True)] if gpus > 1 else []
            compare(options, data, rows, options.gpu_steps)


if __name__ == "__main__":
    main()
