"""Times jetfuse beside PyTorch and JAX in one run, and prints the results as Markdown tables.

It needs the built jetfuse_bench, and a Python with torch, jax and matplotlib.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from report import CPU_ROWS, GRAPH_ROWS, Results, draw_chart, tables

HERE = Path(__file__).resolve().parent
PARTS = ("workloads", "networks", "graphs", "start", "yardsticks", "peers")


class Run:
    def __init__(self, args: argparse.Namespace, device: str, scratch: Path) -> None:
        self.args, self.device, self.scratch = args, device, scratch
        self.gpu = device != "cpu"
        self.failed = False

    def figures(self, *command: str | Path, **variables: str) -> Results:
        """Runs a program that takes --json. Whatever it measured before a failure is kept."""
        if not self.gpu:
            variables |= {"CUDA_VISIBLE_DEVICES": "", "JAX_PLATFORMS": "cpu"}
        path = self.scratch / "figures.json"
        path.write_text("{}")
        done = subprocess.run(
            [*command, "--json", path], env=os.environ | variables, stdout=sys.stderr, check=False
        )
        self.failed |= done.returncode != 0
        try:
            return dict(json.loads(path.read_text()))
        except json.JSONDecodeError:
            return {}

    def jetfuse(self, *arguments: str, **variables: str) -> Results:
        options = ("--folder", str(HERE), "--device", self.device)
        return self.figures(self.args.program, *options, *arguments, **variables)

    def workloads(self) -> Results:
        if not self.gpu:
            return self.jetfuse("cpu", "--extras")
        lowered = ("forward", "fit", "helmholtz", "burgers", "mre3d", "allen_cahn")
        exact = self.jetfuse("gpu", "helmholtz:1000000", "--extras")
        return exact | self.jetfuse(*lowered, "--modes", "tf32,f16,f64")

    def networks(self) -> Results:
        return self.jetfuse("networks" if self.gpu else "networks:997", "--modes", "exact,unfused")

    def graphs(self) -> Results:
        cases = self.args.graphs
        # A case at a time on the CPU, as for the peers of the workloads.
        groups = [cases] if self.gpu else [[case] for case in cases]
        results: Results = {}
        for group in groups:
            copy = () if results else ("--copy",)
            results |= self.jetfuse(*group, "--modes", self.args.graph_modes, *copy)
        for group in groups if self.args.graph_peers else ():
            options = ("--only", ",".join(group), "--peers", self.args.graph_peers)
            rounds = () if self.gpu else ("--round", "1")  # a step takes milliseconds
            results |= self.figures(sys.executable, HERE / "peers.py", *options, *rounds)
        return results

    def start(self) -> Results:
        results: Results = {}
        for name in ("cold", "warm"):
            cache = str(self.scratch / "cache")
            times = self.jetfuse("helmholtz:200", "--steps", "1", JETFUSE_CACHE_DIR=cache)
            results |= {key.replace("helmholtz", name): time for key, time in times.items()}
        return results

    def yardsticks(self) -> Results:
        return self.figures(sys.executable, HERE / "yardsticks.py")

    def peers(self) -> Results:
        command = (sys.executable, HERE / "peers.py")
        if self.gpu:
            return self.figures(*command)
        # A workload at a time: all at once would not fit a small machine's memory.
        results: Results = {}
        for row in CPU_ROWS:
            only = row.replace(" ", ":")
            peers = "torch-eager,torch-best,jax-best"
            results |= self.figures(*command, "--only", only, "--peers", peers)
        return results


def describe_machine(device: str) -> dict[str, Any]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "device": device,
        "hardware": f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else 'a CPU'}",
        "peers": f"PyTorch {version('torch')}, JAX {version('jax')}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--program", type=Path, default=HERE.parent / "build/bench/jetfuse_bench")
    parser.add_argument("--parts", default=",".join(PARTS), help="default: %(default)s")
    parser.add_argument(
        "--graphs",
        type=lambda text: text.split(","),
        default=[row.replace(" ", ":") for row in GRAPH_ROWS],
        help="only these rows of the part graphs, such as softmax,width64:8192",
    )
    parser.add_argument("--graph-modes", default="exact", help="jetfuse's; default: %(default)s")
    parser.add_argument(
        "--graph-peers", default="torch-best,jax-best", help="'' for none; default: %(default)s"
    )
    parser.add_argument("--load", type=Path, help="start from the results of an earlier run")
    parser.add_argument("--json", type=Path, help="write the results here, after each part")
    parser.add_argument("--chart", type=Path, help="draw a PNG or SVG")
    args = parser.parse_args()
    parts = [part for part in args.parts.split(",") if part]
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")

    results = json.loads(args.load.read_text()) if args.load else describe_machine(args.device)
    with tempfile.TemporaryDirectory() as scratch:
        run = Run(args, results["device"], Path(scratch))
        for part in parts:
            results |= getattr(run, part)()
            if args.json:
                args.json.write_text(json.dumps(results, indent=1) + "\n")
    print(tables(results))
    if args.chart:
        draw_chart(results, args.chart)
    sys.exit(run.failed)


if __name__ == "__main__":
    main()
