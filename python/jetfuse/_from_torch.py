"""PyTorch modules as networks. The module's own forward() runs on stand-ins for tensors, and each
operation that it calls on one, or on a parameter, adds to the graph."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _layers as layers
from ._errors import UnsupportedError, users_line
from ._graph import Graph
from ._layers import ImportedNetwork, apply
from ._values import Value, constant


def _refuse(what: str) -> UnsupportedError:
    return UnsupportedError(f"{users_line()}: jetfuse cannot import {what}")


def _reduction(name: str) -> Callable[..., Value]:
    def reduce(x: Value, dim: Any = None, keepdim: bool = False, **numpy_style: Any) -> Value:
        axes = numpy_style.pop("axis", dim)
        keeps = numpy_style.pop("keepdims", keepdim)
        if any(option is not None for option in numpy_style.values()):
            raise _refuse(f"{name} with {', '.join(numpy_style)}")
        return apply(name, x, None if axes == () else axes, keeps)

    return reduce


def _extreme(name: str) -> Callable[..., Value]:
    def extreme(x: Value, other: Any = None, **options: Any) -> Value:
        if options or isinstance(other, int):
            raise _refuse(f"{name} along an axis, which gives indices too; use a{name}")
        return apply(name, x) if other is None else apply(f"{name}imum", x, other)

    return extreme


def _norm(x: Value, p: Any = 2, dim: Any = None, keepdim: bool = False, **options: Any) -> Value:
    if options.get("ord", p) not in (2, "fro", None):
        raise _refuse("a norm other than the Euclidean")
    return apply("sqrt", (x**2).sum(dim, keepdim))


def _batch_norm(x: Value, mean: Any, variance: Any, **options: Any) -> Value:
    if options["training"]:
        raise _refuse(
            "batch_norm while it trains, which mixes the points; call the module's eval()"
        )
    statistics = (options["weight"], options["bias"], mean, variance)
    return layers.batch_norm(x, statistics, options["eps"])


def _dropout(x: Value, p: float = 0.5, training: bool = True, inplace: bool = False) -> Value:
    if training and p:
        raise _refuse("dropout while it trains; call the module's eval()")
    return x


def _divide(a: Value, b: Any, rounding_mode: str | None = None) -> Value:
    if rounding_mode:
        raise _refuse("div with a rounding_mode")
    return apply("div", a, b)


def _transpose(x: Value, dim0: int, dim1: int) -> Value:
    order = list(range(x.ndim))
    order[dim0], order[dim1] = order[dim1], order[dim0]
    return x.transpose(order)


def _flatten(x: Value, start_dim: int = 0, end_dim: int = -1) -> Value:
    return x.reshape(*x.shape[: start_dim % x.ndim], -1, *x.shape[end_dim % x.ndim + 1 :])


def _expand(x: Value, *sizes: Any) -> Value:
    wanted = sizes[0] if isinstance(sizes[0], Sequence) and not isinstance(sizes[0], str) else sizes
    own = (*[1] * (len(wanted) - x.ndim), *x.shape)
    return apply("broadcast", x, [a if b == -1 else b for a, b in zip(own, wanted, strict=True)])


def _concat(tensors: Sequence[Value], dim: int = 0, axis: int | None = None) -> Value:
    return apply("concat", tensors, dim if axis is None else axis)


def _stack(tensors: Sequence[Value], dim: int = 0, axis: int | None = None) -> Value:
    place = dim if axis is None else axis
    return apply("concat", [layers.unsqueeze(constant(x), [place]) for x in tensors], place)


def _convert(x: Value, *targets: Any, **options: Any) -> Value:
    """A graph has no floating type and no device."""
    for target in (*targets, *options.values()):
        if not getattr(target, "is_floating_point", True):
            raise _refuse(f"a conversion to {target}")
    return x


def _sum_of(sign: int) -> Callable[..., Value]:
    name = "add" if sign > 0 else "sub"
    return lambda a, b, alpha=1: apply(name, a, b if alpha == 1 else alpha * b)


SAME_NAMES = (
    *("abs", "sign", "floor", "ceil", "square", "sqrt", "exp", "expm1", "log", "log1p", "log2"),
    *("log10", "sin", "cos", "tan", "sinh", "cosh", "tanh", "erf", "erfc", "sigmoid", "neg", "mul"),
    *("pow", "matmul", "minimum", "maximum", "where", "arctan", "arctan2", "arcsin", "arccos"),
    *("arcsinh", "arccosh", "arctanh", "less", "less_equal", "greater", "greater_equal"),
)
OTHER_NAMES = {
    "atan": "arctan",
    "atan2": "arctan2",
    "asin": "arcsin",
    "acos": "arccos",
    "asinh": "arcsinh",
    "acosh": "arccosh",
    "atanh": "arctanh",
    "mm": "matmul",
    "bmm": "matmul",
    "multiply": "mul",
    "negative": "neg",
    "detach": "stop_gradient",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
    "eq": "equal",
    "ne": "not_equal",
}

# By PyTorch's name, and with its parameters. A name that ends in _ works in place.
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(apply, name) for name in SAME_NAMES},
    **{name: functools.partial(apply, own) for name, own in OTHER_NAMES.items()},
    **{name: _reduction(name.removeprefix("a")) for name in ("sum", "mean", "amin", "amax")},
    **{name: _extreme(name) for name in ("min", "max")},
    **dict.fromkeys(("to", "float", "double", "type_as", "contiguous", "clone"), _convert),
    **dict.fromkeys(("cat", "concat", "concatenate"), _concat),
    **dict.fromkeys(("div", "divide", "truediv", "true_divide"), _divide),
    **dict.fromkeys(("norm", "linalg_norm", "linalg_vector_norm"), _norm),
    **dict.fromkeys(("clamp", "clip"), lambda x, min=None, max=None: layers.clip(x, min, max)),
    **dict.fromkeys(("reshape", "view"), Value.reshape),
    **dict.fromkeys(("t", "T"), lambda x: x.T),
    "add": _sum_of(+1),
    "sub": _sum_of(-1),
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / apply("sqrt", x),
    "linear": lambda x, weight, bias=None: layers.affine(x @ weight.T, None, bias),
    "addmm": lambda bias, a, b: bias + a @ b,
    "relu": lambda x, inplace=False: apply("relu", x),
    "silu": lambda x, inplace=False: apply("silu", x),
    "gelu": lambda x, approximate="none": layers.gelu(x, approximate),
    "softplus": lambda x, beta=1, threshold=20: apply("softplus", beta * x) / beta,
    "log_sigmoid": lambda x: -apply("softplus", -x),
    "leaky_relu": lambda x, negative_slope=0.01, inplace=False: layers.leaky_relu(
        x, negative_slope
    ),
    "prelu": lambda x, weight: layers.leaky_relu(x, layers.by_channel(x, weight)),
    "elu": lambda x, alpha=1, inplace=False: layers.elu(x, alpha),
    "celu": lambda x, alpha=1, inplace=False: layers.celu(x, alpha),
    "selu": lambda x, inplace=False: layers.elu(x, layers.SELU_ALPHA, layers.SELU_SCALE),
    "mish": lambda x, inplace=False: layers.mish(x),
    "softsign": layers.softsign,
    "tanhshrink": lambda x: x - apply("tanh", x),
    "hardtanh": lambda x, min_val=-1, max_val=1, inplace=False: layers.clip(x, min_val, max_val),
    "hardsigmoid": lambda x, inplace=False: layers.clip(x / 6 + 0.5, 0, 1),
    "hardswish": lambda x, inplace=False: x * layers.clip(x / 6 + 0.5, 0, 1),
    "softmax": lambda x, dim, **_: apply("softmax", x, 1 if dim is None else dim),
    "log_softmax": lambda x, dim, **_: apply("log_softmax", x, 1 if dim is None else dim),
    "layer_norm": lambda x, normalized_shape, weight=None, bias=None, eps=1e-5: layers.layer_norm(
        x, len(normalized_shape), weight, bias, eps
    ),
    "_weight_norm": lambda v, g, dim=0: (
        v * g / _norm(v, dim=[axis for axis in range(v.ndim) if axis != dim], keepdim=True)
    ),
    "batch_norm": _batch_norm,
    "dropout": _dropout,
    "getitem": operator.getitem,
    "stack": _stack,
    "hstack": lambda tensors: _concat(tensors, min(tensors[0].ndim - 1, 1)),
    "split": lambda x, split_size, dim=0: layers.split(x, split_size, dim),
    "chunk": lambda x, chunks, dim=0: layers.chunk(x, chunks, dim),
    "unbind": lambda x, dim=0: tuple(layers.squeeze(p, [dim]) for p in layers.split(x, 1, dim)),
    "squeeze": lambda x, dim=None: layers.squeeze(x, [dim] if isinstance(dim, int) else dim),
    "unsqueeze": lambda x, dim: layers.unsqueeze(x, [dim]),
    "flatten": _flatten,
    "transpose": _transpose,
    "permute": Value.transpose,
    "expand": _expand,
    "zeros_like": lambda x, **_: apply("broadcast", 0, x.shape),
    "ones_like": lambda x, **_: apply("broadcast", 1, x.shape),
    "numel": lambda x: math.prod(x.shape),
}
ARITHMETIC = ("add", "sub", "mul", "truediv", "div", "pow", "matmul")


class Tracer:
    """One application of a module in one graph."""

    def __init__(self, network: "TorchNetwork", graph: Graph) -> None:
        import torch

        self.torch, self.network, self.graph = torch, network, graph
        self.names = {id(param): name for name, param in network.module.named_parameters()}

    def is_traced(self, argument: Any) -> bool:
        if isinstance(argument, list | tuple):
            return any(map(self.is_traced, argument))
        return isinstance(argument, Traced) or id(argument) in self.names

    def lower(self, argument: Any) -> Any:
        """What PyTorch would be given, as jetfuse takes it."""
        if isinstance(argument, Traced):
            return argument.value
        if isinstance(argument, list | tuple):
            return (list if isinstance(argument, list) else tuple)(map(self.lower, argument))
        if not isinstance(argument, self.torch.Tensor):
            return argument
        if id(argument) in self.names:
            return self.network._take(self.graph, self.names[id(argument)], argument)
        if argument.requires_grad:
            raise _refuse("a tensor that needs a gradient, but is no parameter of the module")
        return self.graph.constant(numbers_of(argument))

    def lift(self, result: Any) -> Any:
        if isinstance(result, tuple):
            return tuple(map(self.lift, result))
        return Traced(self, result) if isinstance(result, Value) else result

    def perform(self, spelling: str, positional: Sequence[Any], named: dict[str, Any]) -> Any:
        name, in_place = spelling, named.get("inplace", False)
        if name.startswith("__"):
            name = name.strip("_")
            if name[1:] in ARITHMETIC and name[0] == "r":
                name, positional = name[1:], positional[::-1]
            elif name[1:] in ARITHMETIC and name[0] == "i":
                name, in_place = name[1:], True
        elif name.endswith("_"):
            name, in_place = name[:-1], True
        if name not in OPERATIONS or ("out" in named and named["out"] is not None):
            raise _refuse(f"PyTorch's {spelling}")
        if in_place and (not isinstance(positional[0], Traced) or positional[0].is_shared):
            raise _refuse(f"{spelling}, which changes a view, a parameter or a buffer in place")
        lowered = {key: self.lower(argument) for key, argument in named.items()}
        result = self.lift(OPERATIONS[name](*self.lower(tuple(positional)), **lowered))
        if name in VIEWS:
            for traced in (positional[0], *(result if isinstance(result, tuple) else [result])):
                if isinstance(traced, Traced):
                    traced.is_shared = True
        if in_place:
            positional[0].value = result.value
            return positional[0]
        return result

    def run(self, inputs: Sequence[Any], named: dict[str, Any]) -> Any:
        tracer = self

        class Mode(self.torch.overrides.TorchFunctionMode):  # type: ignore[name-defined,misc]
            def __torch_function__(
                self, function: Any, types: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                return tracer.intercept(function, args, kwargs or {})

        with Mode():
            lifted = {key: self.lift(argument) for key, argument in named.items()}
            result = self.network.module(*map(self.lift, inputs), **lifted)
        if isinstance(result, dict):
            return {key: self.lower(value) for key, value in result.items()}
        return self.lower(result)

    def intercept(self, function: Any, positional: Sequence[Any], named: dict[str, Any]) -> Any:
        if not self.is_traced((*positional, *named.values())):
            return function(*positional, **named)
        name = function.__name__
        if name == "__get__":  # of an attribute, such as weight.T
            name = function.__self__.__name__
        if name in QUESTIONS and not isinstance(positional[0], Traced):
            return function(*positional, **named)
        return self.perform(name, positional, named)


# Their results may share memory with their operands, so that a change in place would reach both.
VIEWS = (
    *("getitem", "reshape", "view", "t", "T", "transpose", "permute", "squeeze", "unsqueeze"),
    *("flatten", "expand", "split", "chunk", "unbind", "detach", "to", "float", "double"),
    *("type_as", "contiguous"),
)
# What may be asked of a parameter without using its numbers.
QUESTIONS = (
    *("shape", "size", "dim", "ndim", "numel", "dtype", "device", "requires_grad", "is_cuda"),
    *("is_floating_point", "is_complex", "is_sparse", "is_nested", "layout", "__len__", "__hash__"),
)


def numbers_of(tensor: Any) -> Any:
    import torch

    with torch._C.DisableTorchFunction():
        if tensor.is_complex():
            raise _refuse("complex numbers")
        return np.array(tensor.detach().cpu().double().numpy())


class Traced:
    """Stands for a tensor."""

    def __init__(self, tracer: Tracer, value: Value) -> None:
        self.tracer, self.value = tracer, value
        self.is_shared = False
        like = next(tracer.network.module.parameters(), None)
        with tracer.torch._C.DisableTorchFunction():
            like = tracer.torch.empty(0) if like is None else like
            self.dtype, self.device = like.dtype, like.device

    @classmethod
    def __torch_function__(cls, function: Any, *_: Any, **__: Any) -> Any:
        """PyTorch takes only arguments that have this method. The mode gets the call first."""
        raise _refuse(f"{function.__name__} on a tensor that was kept from an earlier call")

    @property
    def shape(self) -> tuple[int | str, ...]:
        return self.value.shape

    @property
    def ndim(self) -> int:
        return self.value.ndim

    @property
    def T(self) -> Any:
        return self.tracer.perform("T", (self,), {})

    def dim(self) -> int:
        return self.ndim

    def size(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]

    def requires_grad_(self, requires_grad: bool = True) -> "Traced":
        return self

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Any:
        return iter(self.unbind())

    def __bool__(self) -> bool:
        raise _refuse("a branch on the numbers of a tensor; use torch.where")

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return functools.partial(_method(name), self)


def _method(name: str) -> Callable[..., Any]:
    return lambda self, *others, **named: self.tracer.perform(name, (self, *others), named)


for _name in (
    *(prefix + name for name in ARITHMETIC for prefix in ("", "r", "i")),
    *("neg", "abs", "lt", "le", "gt", "ge", "eq", "ne", "getitem", "setitem"),
):
    setattr(Traced, f"__{_name}__", _method(f"__{_name}__"))


class TorchNetwork(ImportedNetwork):
    def __init__(self, module: Any, name: str | None) -> None:
        super().__init__(name)
        self.module = module

    def _take(self, graph: Graph, name: str, parameter: Any) -> Value:
        for own, taken in graph._torch_parameters.items():
            if taken is parameter:  # perhaps through another module that shares it
                return graph[own]
        import torch

        with torch._C.DisableTorchFunction():
            value = self._param(graph, name, numbers_of(parameter), parameter.requires_grad)
        graph._torch_parameters[self._declared[graph][-1]] = parameter
        return value

    def _declare(self, graph: Any) -> list[str]:
        for name, parameter in self.module.named_parameters():
            self._take(graph, name, parameter)
        own = {id(parameter) for parameter in self.module.parameters()}
        return [name for name, taken in graph._torch_parameters.items() if id(taken) in own]

    def __call__(self, *inputs: Any, **named: Any) -> Any:
        graph = self._graph_of((*inputs, *named.values()))
        assert isinstance(graph, Graph)
        return Tracer(self, graph).run(inputs, named)


def from_torch(module: Any, name: str | None = None) -> TorchNetwork:
    """A torch.nn.Module as a function of values, which can be differentiated and trained.

    Its parameters start from the module's, and its buffers become constants. jetfuse.torch.Module
    trains the module's own parameters; a Program trains copies.
    """
    return TorchNetwork(module, name)
