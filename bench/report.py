"""Turns the results of run.py into tables and a chart. What was not measured stays blank."""

import math
import statistics
from collections.abc import Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from graphs import GRAPHS
from workloads import WORKLOADS, Net

Results = dict[str, Any]

GPU_ROWS = (
    "bias_tanh 262144",
    "fourier 262144",
    "forward 200",
    "forward 1000",
    "forward 10000",
    "forward 1048576",
    "fit 200",
    "fit 1000",
    "helmholtz 200",
    "helmholtz 1000",
    "helmholtz 10000",
    "helmholtz 100000",
    "burgers 8192",
    "mre3d 1024",
    "mre3d 16384",
    "allen_cahn 8192",
)
CPU_ROWS = (
    "bias_tanh 262144",
    "forward 200",
    "forward 10000",
    "helmholtz 200",
    "helmholtz 10000",
    "burgers 8192",
    "mre3d 1024",
)
GRAPH_ROWS = tuple(f"{name} {size}" for name, graph in GRAPHS.items() for size in graph.sizes)
WIDE_ROWS = ("width64 8192", "width64 100000", "width512 8192", "gated256 8192")
F32_PEERS = ("torch-eager", "torch-best", "jax-best")
TF32_PEERS = ("torch-best-tf32", "jax-best-tf32")
COPIED_FLOATS = 1 << 26
FLOATS_MOVED_PER_ROW = {"bias_tanh": 512, "fourier": 259, "softmax": 2048, "layer_norm": 4096}


def on_gpu(results: Results) -> bool:
    return bool(results["device"] != "cpu")


def rows_of(results: Results) -> tuple[str, ...]:
    return GPU_ROWS if on_gpu(results) else CPU_ROWS


def best(results: Results, row: str, *peers: str) -> float:
    """The least of those figures; NaN if none was measured."""
    keys = (f"{row} {peer}" for peer in peers)
    return float(min((results[key] for key in keys if key in results), default=math.nan))


def network_flops(net: Net, trains: bool) -> int:
    """Of the dense layers, for one row of one channel. The first passes no gradient back."""
    layers = [a * b for a, b in pairwise((2 * net.frequencies or net.inputs, *net.widths))]
    return 2 * (3 * sum(layers) - layers[0] if trains else sum(layers))


def product_flops(name: str, rows: int) -> int:
    """With derivatives, a channel for the value, each input column and the Laplacian."""
    work = WORKLOADS[name]
    main, *others = work.nets
    channels = 1 if name in ("forward", "fit") else main.inputs + 2
    boundary = work.inputs.get("xb", (0,))[0] or 0
    plain = sum(network_flops(net, work.trains) for net in others)
    return (channels * rows + boundary) * network_flops(main, work.trains) + rows * plain


def limit(results: Results, row: str, blas: str = "blas") -> float:
    """Microseconds for the bytes at the speed of a copy, or the products at that of a large one."""
    name, rows = row.split()
    if row in WIDE_ROWS:
        return math.nan
    if name in FLOATS_MOVED_PER_ROW:
        copiers = ("jetfuse", "torch") if on_gpu(results) else ("jetfuse",)  # that is memcpy
        copy = best(results, f"copy {COPIED_FLOATS}", *copiers)
        return copy * FLOATS_MOVED_PER_ROW[name] * int(rows) / (2 * COPIED_FLOATS)
    size = 4096 if on_gpu(results) else 1024
    return best(results, f"product {size}", blas) * product_flops(name, int(rows)) / (2 * size**3)


def cell(number: float, unit: str = "") -> str:
    if math.isnan(number):
        return ""
    return (f"{number:.0f}" if number >= 100 else f"{number:.3g}") + unit


def table(heading: str, rows: Iterable[Sequence[str]]) -> str:
    """Empty if nothing in it was measured."""
    lines = [heading.split("|"), *(row for row in rows if any(row[1:]))]
    if len(lines) == 1:
        return ""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def speedup(results: Results, row: str) -> float:
    return best(results, row, *F32_PEERS) / best(results, row, "jetfuse")


def exact_table(results: Results) -> str:
    def line(row: str) -> list[str]:
        ours, ratio = best(results, row, "jetfuse"), speedup(results, row)
        share = 100 * limit(results, row) / ours
        return [
            row,
            *(cell(best(results, row, peer)) for peer in F32_PEERS),
            cell(ours),
            cell(ratio, "x"),
            cell(share, "%"),
            cell(best(results, row, "jetfuse launches")),
        ]

    heading = "f32, us|PyTorch eager|PyTorch best|JAX best|jetfuse|Faster|Of limit|Kernels"
    return table(heading, map(line, rows_of(results)))


def precision_table(results: Results) -> str:
    def line(row: str) -> list[str]:
        peer, ours = best(results, row, *TF32_PEERS), best(results, row, "jetfuse-tf32")
        return [
            row,
            cell(peer),
            cell(ours),
            cell(peer / ours, "x"),
            cell(100 * limit(results, row, "blas-tf32") / ours, "%"),
            cell(best(results, row, "jetfuse-f16")),
            cell(best(results, row, "jetfuse-f64")),
        ]

    heading = "us|Best TF32 peer|jetfuse tf32|Faster|Of limit|jetfuse f16|jetfuse f64"
    return table(
        heading, (line(row) for row in GPU_ROWS + WIDE_ROWS if f"{row} jetfuse-tf32" in results)
    )


def network_table(results: Results) -> str:
    def line(row: str) -> list[str]:
        fused, unfused = best(results, row, "jetfuse"), best(results, row, "jetfuse-unfused")
        kernels = (best(results, row, f"{way} launches") for way in ("jetfuse", "jetfuse-unfused"))
        return [row, cell(fused), cell(unfused), cell(unfused / fused, "x"), *map(cell, kernels)]

    suffix = " jetfuse-unfused"
    rows = (key.removesuffix(suffix) for key in results if key.endswith(suffix))
    return table("us|Fused|Unfused|Faster|Kernels fused|Kernels unfused", map(line, rows))


def graph_table(results: Results) -> str:
    def line(row: str) -> list[str]:
        ours = best(results, row, "jetfuse")
        copy = limit(results, row) if row.split()[0] in FLOATS_MOVED_PER_ROW else math.nan
        return [
            row,
            *(cell(best(results, row, peer)) for peer in ("torch-best", "jax-best")),
            cell(ours),
            cell(speedup(results, row), "x"),
            cell(100 * copy / ours, "%"),
            cell(best(results, row, "jetfuse launches")),
            cell(best(results, row, "jetfuse workspace") / 1e6),
        ]

    rows = (key.removesuffix(" jetfuse") for key in results if key.endswith(" jetfuse"))
    heading = "f32, us|PyTorch best|JAX best|jetfuse|Faster|Of a copy|Kernels|Workspace, MB"
    return table(heading, (line(row) for row in rows if row.split()[0] in GRAPHS))


def other_table(results: Results) -> str:
    def ours(row: str, detail: str = "jetfuse") -> float:
        return best(results, row, detail)

    def line(what: str, figure: float, unit: str) -> list[str]:
        return [what, cell(figure, unit)]

    warm = ours("warm 200", "ended") - ours("warm 200", "opened")
    lines = [
        line("Copy, read and written", 8e-3 * COPIED_FLOATS / ours(f"copy {1 << 26}"), " GB/s"),
        line("Start to first helmholtz step, cold", ours("cold 200", "ended") / 1e6, " s"),
        line("The same, warm, beyond the driver's start", warm / 1e3, " ms"),
        line("One forward call at 200, with its wait", ours("call 200"), " us"),
    ]
    for row, what in (("read_each 200", "each loss"), ("read_tenth 200", "every tenth loss")):
        lines.append(line(f"100 helmholtz steps at 200, reading {what}", ours(row) / 1e3, " ms"))
        lines.append(line("The same in eager PyTorch", ours(row, "torch-eager") / 1e3, " ms"))
    if on_gpu(results):
        million, square = "helmholtz 1000000", "product 4096"
        workspace = ours(million, "jetfuse workspace") / 1e6
        growth = ours(million) / ours("helmholtz 100000") / 10
        share = 100 * ours(square, "blas") / ours(square)
        lines += [
            line("Workspace of helmholtz at 1,000,000", workspace, " MB"),
            line("Its time per point, against 100,000", growth, "x"),
            line("cuBLAS, 4096 cubed in f32", 2e-6 * 4096**3 / ours(square, "blas"), " TFLOP/s"),
            line("jetfuse's speed on it, against that", share, "%"),
            line("forward 1048576 in f16", ours("forward 1048576", "jetfuse-f16"), " us"),
        ]
    else:
        networks = (row for row in CPU_ROWS if row.split()[0] not in FLOATS_MOVED_PER_ROW)
        ratios = [speedup(results, row) for row in networks]
        mean = math.exp(statistics.fmean(map(math.log, ratios)))
        lines.append(line("Faster than the best peer, geometric mean", mean, "x"))
    return table("Measure|Figure", lines)


def tables(results: Results) -> str:
    parts = [f"{results['hardware']}; {results['peers']}.", exact_table(results)]
    if on_gpu(results):
        parts.append(precision_table(results))
    parts += [network_table(results), graph_table(results), other_table(results)]
    return "\n\n".join(filter(None, parts))


def draw_chart(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    rows = [row for row in rows_of(results) + WIDE_ROWS if not math.isnan(speedup(results, row))]
    figure = Figure(figsize=(7.5, 1.3 + 0.28 * len(rows)), layout="constrained")
    axes = figure.subplots()
    ratios = [speedup(results, row) for row in rows]
    bars = axes.barh(rows, ratios, color=["#2a6fb0" if r >= 1 else "#c0502e" for r in ratios])
    times = (cell(best(results, row, "jetfuse")) for row in rows)
    labels = [f"{r:.2f}x  ({time} µs)" for r, time in zip(ratios, times, strict=True)]
    axes.bar_label(bars, labels, padding=4, fontsize=8, bbox={"color": "white", "pad": 0})
    axes.axvline(1, color="black", linewidth=0.8, zorder=0)
    axes.invert_yaxis()
    axes.margins(x=0.25, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Times faster than the best of PyTorch and JAX, in f32")
    axes.set_title(f"One step on {results['hardware']}")
    figure.savefig(path, dpi=110)
