"""ONNX models as networks.

Tensors of reals become values of the graph. Tensors of integers, with which models work out shapes
and indices, are computed on the spot as NumPy arrays of ints and sizes.
"""

import functools
import operator
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _layers as layers
from ._errors import (
    ArgumentError,
    Error,
    FileError,
    ParseError,
    Path,
    ShapeError,
    UnavailableError,
    UnsupportedError,
    users_line,
)
from ._graph import Graph
from ._layers import ImportedNetwork, apply
from ._values import Value, constant

OLDEST_OPSET = 7  # earlier ones broadcast by other rules
REAL_TYPES = (1, 10, 11, 16)  # of onnx.TensorProto: float, float16, double, bfloat16
BOOL_TYPE = 9
JOINING_ROWS = ("Add", "Sub", "Mul", "Div", "Pow", "Min", "Max", "Where", "Concat")


def _integers(numbers: Any) -> Any:
    return np.array(numbers, dtype=object)


def _listed(tensor: Any, what: str) -> Any:
    if isinstance(tensor, Value):
        raise UnsupportedError(f"{what} depend on the data")
    return tensor.tolist() if isinstance(tensor, np.ndarray) else tensor


def _real(tensor: Any) -> Value:
    return constant(tensor.tolist() if isinstance(tensor, np.ndarray) else tensor)


def _either(name: str, on_integers: Callable[..., Any]) -> Callable[..., Any]:
    def compute(*operands: Any) -> Any:
        if any(isinstance(operand, Value) for operand in operands):
            return apply(name, *map(_real, operands))
        return _integers(on_integers(*operands))

    return compute


def _gemm(a: Value, b: Value, c: Any = None, **options: Any) -> Value:
    product = (a.T if options.get("transA") else a) @ (b.T if options.get("transB") else b)
    scaled = options.get("alpha", 1) * product
    return scaled if c is None else constant(scaled + options.get("beta", 1) * c)


def _concat(*parts: Any, axis: int) -> Any:
    if any(isinstance(part, Value) for part in parts):
        return apply("concat", list(map(_real, parts)), axis)
    return np.concatenate(parts, axis)


def _slice(x: Any, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Any:
    starts, ends, axes, steps = (
        _listed(part, "its bounds") for part in (starts, ends, axes, steps)
    )
    for place, (start, end) in enumerate(zip(starts, ends, strict=True)):
        axis, step = axes[place] if axes else place, steps[place] if steps else 1
        is_open = end >= 2**31 - 1 if step > 0 else end <= -(2**31) + 1
        x = layers.along(
            x, axis, slice(start or None if step > 0 else start, None if is_open else end, step)
        )
    return x


def _gather(x: Any, indices: Any, axis: int = 0) -> Any:
    places = _integers(_listed(indices, "its indices"))
    if not isinstance(x, Value):
        return _integers(np.take(x, places.astype(int), axis))
    picked = [layers.along(x, axis, slice(i, i + 1 or None)) for i in places.flat]
    axis %= x.ndim
    return apply("concat", picked, axis).reshape(
        *x.shape[:axis], *places.shape, *x.shape[axis + 1 :]
    )


def _split(x: Value, split: Any = None, *, axis: int = 0, num_outputs: int) -> tuple[Value, ...]:
    if split is None:
        return layers.chunk(x, num_outputs, axis)
    return layers.split(x, _listed(split, "its lengths"), axis)


def _reshape(x: Any, shape: Any, allowzero: int = 0) -> Any:
    sizes = _listed(shape, "its sizes")
    sizes = [
        x.shape[axis] if size == 0 and not allowzero else size for axis, size in enumerate(sizes)
    ]
    return x.reshape(sizes)


def _expand(x: Any, shape: Any) -> Any:
    sizes = _listed(shape, "its sizes")
    rank = max(x.ndim, len(sizes))
    own, wanted = ((*[1] * (rank - len(part)), *part) for part in (x.shape, sizes))
    full = [a if b == 1 else b for a, b in zip(own, wanted, strict=True)]
    return apply("broadcast", x, full) if isinstance(x, Value) else np.broadcast_to(x, full)


def _flatten(x: Value, axis: int = 1) -> Value:
    return x.reshape(functools.reduce(operator.mul, x.shape[:axis] or [1]), -1)


def _cast(x: Any, to: int, **_: Any) -> Any:
    if to in REAL_TYPES:
        return _real(x)
    if to == BOOL_TYPE:
        return x != 0 if isinstance(x, Value) else _integers(x != 0)
    if isinstance(x, Value):
        raise UnsupportedError("it makes integers of the data")
    return x


def _reduction(reduce: Callable[[Value, Any, bool], Value]) -> Callable[..., Value]:
    def reduction(x: Any, axes: Any = None, keepdims: int = 1, **options: Any) -> Value:
        chosen = _listed(axes, "its axes")
        if not chosen and chosen != 0 and options.get("noop_with_empty_axes"):
            return _real(x)
        return reduce(_real(x), None if chosen == [] else chosen, bool(keepdims))

    return reduction


def _layer_norm(x: Value, weight: Any, bias: Any = None, **options: Any) -> Value:
    axis_count = x.ndim - options.get("axis", -1) % x.ndim
    return layers.layer_norm(x, axis_count, weight, bias, options.get("epsilon", 1e-5))


def _batch_norm(x: Value, *statistics: Value, epsilon: float = 1e-5, **options: Any) -> Value:
    if options.get("training_mode"):
        raise UnsupportedError("it is in training mode")
    return layers.batch_norm(x, statistics, epsilon)


def _dropout(x: Value, ratio: Any = None, training_mode: Any = False, **_: Any) -> Value:
    if _listed(training_mode, "its modes"):
        raise UnsupportedError("it is in training mode")
    return x


def _constant(**attribute: Any) -> Any:
    (value,) = attribute.values()
    return value if isinstance(value, Value | np.ndarray) else _tensor(np.asarray(value))


def _constant_of_shape(shape: Any, value: Any = None) -> Any:
    return _expand((constant(0) if value is None else value).reshape(()), shape)


def _tensor(array: Any) -> Any:
    if array.dtype.kind in "iub":
        return array.astype(object)
    if array.dtype.kind in "cOSU":
        raise UnsupportedError(f"it holds a tensor of {array.dtype}")
    return constant(array.astype(np.float64))


BUILTINS = {
    **{name: name.lower() for name in ("Abs", "Sign", "Floor", "Ceil", "Round", "Sqrt", "Exp")},
    **{name: name.lower() for name in ("Log", "Sin", "Cos", "Tan", "Sinh", "Cosh", "Tanh", "Erf")},
    **{name: name.lower() for name in ("Sigmoid", "Softplus", "Relu", "Pow", "MatMul")},
    **{f"A{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}

# Inputs are positional, and attributes go by name.
OPERATORS: dict[str, Callable[..., Any]] = {
    **{
        name: lambda *operands, own=own: apply(own, *map(_real, operands))
        for name, own in BUILTINS.items()
    },
    "Add": _either("add", operator.add),
    "Sub": _either("sub", operator.sub),
    "Mul": _either("mul", operator.mul),
    "Div": _either("div", operator.floordiv),
    "Neg": _either("neg", operator.neg),
    "Equal": _either("equal", operator.eq),
    "Less": _either("less", operator.lt),
    "LessOrEqual": _either("less_equal", operator.le),
    "Greater": _either("greater", operator.gt),
    "GreaterOrEqual": _either("greater_equal", operator.ge),
    "Where": _either("where", lambda condition, a, b: np.where(condition.astype(bool), a, b)),
    "And": _either("mul", operator.and_),
    "Or": _either("maximum", operator.or_),
    "Not": lambda x: 1 - x,
    "Reciprocal": lambda x: 1 / x,
    "Sum": lambda *terms: functools.reduce(operator.add, terms),
    "Mean": lambda *terms: functools.reduce(operator.add, terms) / len(terms),
    "Min": lambda *operands: functools.reduce(_either("minimum", np.minimum), operands),
    "Max": lambda *operands: functools.reduce(_either("maximum", np.maximum), operands),
    "Clip": lambda x, min=None, max=None: layers.clip(x, min, max),
    "Gemm": _gemm,
    "LeakyRelu": lambda x, alpha=0.01: layers.leaky_relu(x, alpha),
    "PRelu": layers.leaky_relu,
    "Elu": lambda x, alpha=1: layers.elu(x, alpha),
    "Celu": lambda x, alpha=1: layers.celu(x, alpha),
    "Selu": lambda x, alpha=layers.SELU_ALPHA, gamma=layers.SELU_SCALE: layers.elu(x, alpha, gamma),
    "Gelu": lambda x, approximate="none": layers.gelu(x, approximate),
    "Swish": lambda x, alpha=1: x * apply("sigmoid", alpha * x),
    "Mish": layers.mish,
    "Softsign": layers.softsign,
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: layers.clip(alpha * x + beta, 0, 1),
    "HardSwish": lambda x: x * layers.clip(x / 6 + 0.5, 0, 1),
    "Softmax": lambda x, axis=-1: apply("softmax", x, axis),
    "LogSoftmax": lambda x, axis=-1: apply("log_softmax", x, axis),
    "LayerNormalization": _layer_norm,
    "BatchNormalization": _batch_norm,
    "Dropout": _dropout,
    "ReduceSum": _reduction(Value.sum),
    "ReduceMean": _reduction(Value.mean),
    "ReduceMin": _reduction(Value.min),
    "ReduceMax": _reduction(Value.max),
    "ReduceSumSquare": _reduction(lambda x, axes, keep: (x**2).sum(axes, keep)),
    "ReduceL2": _reduction(lambda x, axes, keep: apply("sqrt", (x**2).sum(axes, keep))),
    "Identity": lambda x: x,
    "Constant": _constant,
    "ConstantOfShape": _constant_of_shape,
    "Cast": _cast,
    "CastLike": lambda x, like, **_: _cast(x, REAL_TYPES[0] if isinstance(like, Value) else 0),
    "Shape": lambda x, start=0, end=None: _integers(x.shape[start:end]),
    "Concat": _concat,
    "Slice": _slice,
    "Gather": _gather,
    "Split": _split,
    "Reshape": _reshape,
    "Expand": _expand,
    "Flatten": _flatten,
    "Squeeze": lambda x, axes=None: layers.squeeze(x, _listed(axes, "its axes")),
    "Unsqueeze": lambda x, axes: layers.unsqueeze(x, np.ravel(_listed(axes, "its axes")).tolist()),
    "Transpose": lambda x, perm=None: x.transpose(*[perm] if perm else []),
}


def _onnx() -> Any:
    try:
        import onnx.numpy_helper
    except ImportError as error:
        raise UnavailableError("reading ONNX needs: pip install 'jetfuse[onnx]'") from error
    return onnx


class OnnxNetwork(ImportedNetwork):
    def __init__(self, model: Any, source: str, name: str | None) -> None:
        super().__init__(name)
        self._source, self._nodes = source, model.graph.node
        versions = {entry.domain or "ai.onnx": entry.version for entry in model.opset_import}
        self._opset = versions.get("ai.onnx", 0)
        lacking = {
            f"{node.domain}.{node.op_type}".lstrip(".")
            for node in self._nodes
            if node.domain not in ("", "ai.onnx") or node.op_type not in OPERATORS
        }
        if lacking:
            names = ", ".join(sorted(lacking))
            raise UnsupportedError(f"{source} uses operators that jetfuse lacks: {names}")
        if self._opset < OLDEST_OPSET:
            raise UnsupportedError(f"{source} has opset {self._opset}, not {OLDEST_OPSET} or later")
        to_array = _onnx().numpy_helper.to_array
        self._weights = {tensor.name: to_array(tensor) for tensor in model.graph.initializer}
        for node in self._nodes:  # exporters store equal weights, such as biases of 0, only once
            if node.op_type == "Identity" and node.input[0] in self._weights:
                self._weights[node.output[0]] = self._weights[node.input[0]]
        self._stored = self._weights | {
            node.output[0]: to_array(node.attribute[0].t)
            for node in self._nodes
            if node.op_type == "Constant" and node.attribute[0].name == "value"
        }
        self._statistics = {
            name
            for node in self._nodes
            for name in (node.input[3:] if node.op_type == "BatchNormalization" else ())
        }
        self._inputs = [given for given in model.graph.input if given.name not in self._weights]
        self.inputs: tuple[str, ...] = tuple(given.name for given in self._inputs)
        self.outputs: tuple[str, ...] = tuple(result.name for result in model.graph.output)

    def _weight(self, graph: Graph, name: str) -> Any:
        array = self._weights[name]
        if array.dtype.kind in "iubcOSU" or not array.ndim:
            return _tensor(array)
        return self._param(graph, name, array.astype(np.float64), name not in self._statistics)

    def _declare(self, graph: Any) -> list[str]:
        for name in self._weights:
            self._weight(graph, name)
        return self._declared.get(graph, [])

    def _check_input(self, declared: Any, x: Value) -> None:
        """The first axis is free: an export fixes it at the length of its example by default."""
        kind = declared.type.tensor_type
        sizes = [size.dim_value or size.dim_param or "?" for size in kind.shape.dim]
        fixed = zip(sizes[1:], x.shape[1:], strict=False)
        differ = any(isinstance(a, int) and isinstance(b, int) and a != b for a, b in fixed)
        if kind.HasField("shape") and (len(sizes) != x.ndim or differ):
            wanted = ", ".join(map(str, sizes))
            raise ShapeError(f"{users_line()}: {self._source} takes [{wanted}], not {x!r}")

    def _attributes(self, node: Any) -> dict[str, Any]:
        onnx, attributes = _onnx(), {}
        for attribute in node.attribute:
            value = onnx.helper.get_attribute_value(attribute)
            if isinstance(value, onnx.TensorProto):
                value = _tensor(onnx.numpy_helper.to_array(value))
            attributes[attribute.name] = value.decode() if isinstance(value, bytes) else value
        if node.op_type == "Split":
            attributes["num_outputs"] = len(node.output)
        return attributes

    def _operands(self, node: Any, look_up: Callable[[str], Any], rows: Any) -> list[Any]:
        """An export with a fixed first axis has its example's row count in the shapes that it asks
        for, and in constants such as ones_like(x). Those get the count of the rows at hand."""
        example = self._inputs[0].type.tensor_type.shape.dim
        fixed = example[0].dim_value if example else 0
        repeats = {
            name: array[:1]
            for name in (node.input if fixed and node.op_type in JOINING_ROWS else ())
            if (array := self._stored.get(name)) is not None
            and array.ndim > 1
            and fixed == len(array) > 1
            and (array == array[0]).all()
        }
        others = [look_up(name) for name in node.input if name not in repeats]
        by_row = [x for x in others if isinstance(x, Value) and x.shape[:1] == (rows,)]
        ranks = {x.ndim for x in by_row}
        operands = [
            apply("broadcast", repeats[name], [rows, *repeats[name].shape[1:]])
            if name in repeats and repeats[name].ndim in ranks
            else look_up(name)
            for name in node.input
        ]
        if fixed and by_row and node.op_type in ("Reshape", "Expand"):
            sizes = _listed(operands[1], "its sizes")
            operands[1] = _integers([rows, *sizes[1:]] if sizes[:1] == [fixed] else sizes)
        return operands

    def _compute(self, node: Any, operands: list[Any]) -> Any:
        attributes = self._attributes(node)
        if node.op_type.endswith("Softmax") and self._opset < 13:  # over all axes from `axis` on
            flat = _flatten(operands[0], attributes.get("axis", 1))
            return OPERATORS[node.op_type](flat).reshape(operands[0].shape)
        return OPERATORS[node.op_type](*operands, **attributes)

    def __call__(self, *inputs: Value) -> Any:
        """The model's output, or a tuple if it has several."""
        if len(inputs) != len(self.inputs):
            raise ArgumentError(f"{users_line()}: {self._source} takes {', '.join(self.inputs)}")
        graph = self._graph_of(inputs)
        assert isinstance(graph, Graph)
        given = [graph.constant(x) for x in inputs]
        for declared, x in zip(self._inputs, given, strict=True):
            self._check_input(declared, x)
        rows = next(iter(given[0].shape), None)
        known: dict[str, Any] = {"": None, **dict(zip(self.inputs, given, strict=True))}

        def look_up(name: str) -> Any:
            if name not in known and name not in self._weights:
                raise UnsupportedError(f"nothing that jetfuse computes is named {name}")
            return known[name] if name in known else self._weight(graph, name)

        for node in self._nodes:
            if node.output[0] in self._weights:
                continue
            try:
                results = self._compute(node, self._operands(node, look_up, rows))
            except (Error, TypeError, ValueError, IndexError) as error:
                kind = type(error) if isinstance(error, Error) else UnsupportedError
                raise kind(f"{self._source}: {node.op_type} {node.name}: {error}") from error
            parts = results if isinstance(results, tuple) else (results,)
            known.update(zip(node.output, parts, strict=False))
            known[""] = None
        outputs = tuple(graph.constant(_real(look_up(name))) for name in self.outputs)
        return outputs[0] if len(outputs) == 1 else outputs


def from_onnx(model: Path | Any, name: str | None = None) -> OnnxNetwork:
    """An ONNX file or onnx.ModelProto as a function of values, which can be differentiated and
    trained. Its stored tensors of reals become parameters, but for the scalars."""
    onnx = _onnx()
    if isinstance(model, onnx.ModelProto):
        return OnnxNetwork(model, "the ONNX model", name)
    path = os.fspath(model)
    try:
        loaded = onnx.load(path)
    except OSError as error:
        raise FileError(f"{error.filename or path}: {error.strerror or error}") from error
    except Exception as error:  # protobuf's and onnx's own have no other base in common
        raise ParseError(f"{path} is no whole ONNX model: {error}") from error
    if not loaded.graph.output:
        raise ParseError(f"{path} is no whole ONNX model: it has no output")
    return OnnxNetwork(loaded, path, name)
