"""The layers of PyTorch and ONNX that are no built-ins, composed of those that are."""

import math
import re
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from ._errors import ShapeError, users_line
from ._graph import Graph
from ._networks import Network
from ._values import Builder, Value, call, constant

SELU_ALPHA, SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def apply(name: str, *arguments: Any) -> Value:
    return constant(call(name, *arguments))


class ImportedNetwork(Network):
    """A network whose parameters start from the weights that it came with."""

    def __init__(self, name: str | None) -> None:
        super().__init__(name)
        self._param_names: dict[str, str] = {}  # the end of ours, by the foreign name
        self._declared: WeakKeyDictionary[Builder, list[str]] = WeakKeyDictionary()

    def _param(self, graph: Builder, foreign: str, numbers: Any, trained: bool = True) -> Value:
        assert isinstance(graph, Graph)
        if foreign not in self._param_names:
            ending = re.sub(r"[^A-Za-z0-9]+", "_", foreign).strip("_")[-200:]
            while ending in self._param_names.values():
                ending += "_"
            self._param_names[foreign] = ending
        name = f"{self._name_in(graph)}_{self._param_names[foreign]}"
        if name not in self._declared.setdefault(graph, []):
            param = graph.param(name, numbers.shape, np.asarray(numbers))
            self._declared[graph].append(name)
            if not trained:
                graph.freeze(param)
        return graph[name]


def leaky_relu(x: Value, slope: Any) -> Value:
    return apply("where", x > 0, x, slope * x)


def elu(x: Value, alpha: float, scale: float = 1) -> Value:
    return scale * apply("where", x > 0, x, alpha * apply("expm1", x))


def celu(x: Value, alpha: float) -> Value:
    return apply("where", x > 0, x, alpha * apply("expm1", x / alpha))


def gelu(x: Value, approximate: str) -> Value:
    if approximate == "none":
        return apply("gelu", x)
    return 0.5 * x * (1 + apply("tanh", math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def mish(x: Value) -> Value:
    return x * apply("tanh", apply("softplus", x))


def softsign(x: Value) -> Value:
    return x / (1 + abs(x))


def clip(x: Value, low: Any = None, high: Any = None) -> Value:
    return x if low is None and high is None else apply("clip", x, low, high)


def affine(x: Value, weight: Any, bias: Any) -> Value:
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def layer_norm(x: Value, axis_count: int, weight: Any, bias: Any, epsilon: float) -> Value:
    axes = list(range(-axis_count, 0))
    centred = x - x.mean(axes, keepdims=True)
    deviation = apply("sqrt", (centred**2).mean(axes, keepdims=True) + epsilon)
    return affine(centred / deviation, weight, bias)


def by_channel(x: Value, numbers: Any) -> Any:
    """One number for each place along axis 1, shaped to broadcast against x."""
    return None if numbers is None else numbers.reshape(-1, *[1] * (x.ndim - 2))


def batch_norm(x: Value, statistics: Sequence[Any], epsilon: float) -> Value:
    """With the stored mean and variance, as in evaluation."""
    weight, bias, mean, variance = (by_channel(x, numbers) for numbers in statistics)
    return affine((x - mean) / apply("sqrt", variance + epsilon), weight, bias)


# ---- Layout. These also take the NumPy arrays that hold an ONNX model's shapes. ----


def along(x: Any, axis: int, index: Any) -> Any:
    if not -x.ndim <= axis < x.ndim:
        raise ShapeError(f"{users_line()}: there is no axis {axis} among {x.ndim}")
    return x[(*[slice(None)] * (axis % x.ndim), index, ...)]


def squeeze(x: Any, axes: Sequence[int] | None) -> Any:
    chosen = range(x.ndim) if axes is None else [axis % x.ndim for axis in axes]
    return x.reshape([size for axis, size in enumerate(x.shape) if axis not in chosen or size != 1])


def unsqueeze(x: Any, axes: Sequence[int]) -> Any:
    shape = list(x.shape)
    for axis in sorted(axis % (x.ndim + len(axes)) for axis in axes):
        shape.insert(axis, 1)
    return x.reshape(shape)


def split(x: Value, lengths: int | Sequence[int], axis: int) -> tuple[Value, ...]:
    """Into parts of these lengths, or of this one but for the last."""
    total = x.shape[axis]
    if not isinstance(total, int):
        raise ShapeError(f"{users_line()}: cannot split along the size {total}")
    if isinstance(lengths, int):
        lengths = [lengths] * -(-total // lengths)
    ends = np.cumsum(lengths).tolist()
    return tuple(along(x, axis, slice(end - n, end)) for n, end in zip(lengths, ends, strict=True))


def chunk(x: Value, count: int, axis: int) -> tuple[Value, ...]:
    total = x.shape[axis]
    return split(x, -(-total // count) if isinstance(total, int) else 1, axis)
