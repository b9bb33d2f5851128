"""How each library's arrays are lent to a program, and how results are made for it."""

import functools
import importlib
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._device import DLPACK_CPU, LEGACY_DEFAULT_STREAM, NUMPY_TYPES, Array, Device

DLPACK_VERSION = (1, 0)


def _capsule(array: Any, **options: Any) -> Any:
    try:
        return array.__dlpack__(max_version=DLPACK_VERSION, **options)
    except TypeError:  # it is older than DLPack 1.0
        return array.__dlpack__(**options)


class Framework:
    """Arrays of one library, in the host's memory or in one GPU's. This base is NumPy, which also
    stands for lists and numbers."""

    place = (DLPACK_CPU, 0)
    # Whether the library's own work is queued with ours. If not, it may reuse the memory of an
    # array that we give back while our kernels still read it.
    shares_stream = True

    def follow(self, device: Device) -> None:
        """Puts the device's further work in the caller's stream order."""

    def lend(self, array: Any, device: Device) -> Any:
        """A DLPack capsule."""
        return array.__dlpack__(**_NUMPY_OPTIONS)

    def result_lender(self, device: Device) -> Callable[[Any], Any]:
        """What lends the arrays that allocator() makes."""
        return functools.partial(self.lend, device=device)

    def conform(self, array: Any, shape: tuple[int, ...], dtype: str) -> Any:
        """The array as a dense one of that shape and type, without leaving its device."""
        return array.reshape(shape)

    def to_host(self, array: Any) -> NDArray[Any]:
        return np.asarray(array)

    def from_host(self, array: NDArray[Any]) -> Any:
        return array

    def allocator(self, shape: tuple[int, ...], dtype: str, device: Device) -> Callable[[], Any]:
        """Each call of it makes room for a result, to lend and then to finish."""
        return functools.partial(np.empty, shape, NUMPY_TYPES[dtype])

    def finish(self, results: dict[str, Any]) -> dict[str, Any]:
        return results


_NUMPY_OPTIONS: dict[str, Any] = (
    {"max_version": DLPACK_VERSION} if np.lib.NumpyVersion(np.__version__) >= "2.1.0" else {}
)


class Torch(Framework):
    """Runs are queued on PyTorch's current stream, and results come from its allocator."""

    def __init__(self, device: Any) -> None:
        self.torch = sys.modules["torch"]
        self.device = device
        self.to_dlpack: Callable[[Any], Any] = self.torch.utils.dlpack.to_dlpack
        self.types = {word: getattr(self.torch, kind.name) for word, kind in NUMPY_TYPES.items()}
        self.place = _place_of(self.torch.empty(0, device=device))

    def follow(self, device: Device) -> None:
        if device._is_gpu and device._place == self.place:
            stream = self.current_stream(self.place[1])
            if stream != device._stream:
                device.stream = stream

    @functools.cached_property
    def current_stream(self) -> Any:
        return self.torch._C._cuda_getCurrentRawStream

    def result_lender(self, device: Device) -> Callable[[Any], Any]:
        return self.to_dlpack

    def lend(self, array: Any, device: Device) -> Any:
        # A tensor may only be marked as negated, which DLPack cannot say.
        return self.to_dlpack(array.resolve_neg() if array.is_neg() else array)

    def conform(self, array: Any, shape: tuple[int, ...], dtype: str) -> Any:
        if array.is_complex() or (dtype == "i64" and array.is_floating_point()):
            return array
        return array.detach().to(self.types[dtype]).reshape(shape).contiguous()

    def to_host(self, array: Any) -> NDArray[Any]:
        host = array.detach().cpu().resolve_neg()
        return np.asarray(host.float() if host.dtype == self.torch.bfloat16 else host)

    def from_host(self, array: NDArray[Any]) -> Any:
        return self.torch.from_numpy(array).to(self.device)

    def allocator(self, shape: tuple[int, ...], dtype: str, device: Device) -> Callable[[], Any]:
        # This takes half the time of empty(), which has more arguments to read.
        like = self.torch.empty((), dtype=self.types[dtype], device=self.device).expand(shape)
        return functools.partial(self.torch.empty_like, like)


class Standard(Framework):
    """JAX, CuPy, jetfuse's own arrays, and whatever else follows DLPack's protocol."""

    def __init__(self, module: Any, place: tuple[int, int]) -> None:
        self.module, self.place = module, place
        self.shares_stream = place[0] == DLPACK_CPU

    def lend(self, array: Any, device: Device) -> Any:
        if not device._is_gpu:
            return _capsule(array)
        return _capsule(array, stream=device.stream or LEGACY_DEFAULT_STREAM)

    def conform(self, array: Any, shape: tuple[int, ...], dtype: str) -> Any:
        return array.reshape(shape) if hasattr(array, "reshape") else array

    def to_host(self, array: Any) -> NDArray[Any]:
        if hasattr(array, "__cuda_array_interface__") and hasattr(array, "get"):  # CuPy
            return np.asarray(array.get())
        return np.asarray(array) if hasattr(array, "__array__") else np.from_dlpack(array)

    def from_host(self, array: NDArray[Any]) -> Any:
        return self.module.asarray(array) if self.module else array

    def allocator(self, shape: tuple[int, ...], dtype: str, device: Device) -> Callable[[], Any]:
        return functools.partial(Array._zeros, device, shape, dtype)

    def finish(self, results: dict[str, Any]) -> dict[str, Any]:
        if not self.module:
            return results
        return {name: self.module.from_dlpack(result) for name, result in results.items()}


NUMPY = Framework()
_known: dict[object, Framework] = {}


def _place_of(array: Any) -> tuple[int, int]:
    kind, ordinal = array.__dlpack_device__()
    return int(kind), int(ordinal)


def _module_of(array: Any) -> Any:
    """Where the array's from_dlpack() is, or None."""
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__()
    module = importlib.import_module(type(array).__module__.partition(".")[0])
    return module if hasattr(module, "from_dlpack") else None


def framework_of(array: Any) -> Framework | None:
    """None for what has no memory to lend, such as a list."""
    kind = type(array)
    if kind is np.ndarray:
        return NUMPY
    torch = sys.modules.get("torch")
    if torch and (kind is torch.Tensor or isinstance(array, torch.Tensor)):
        device = array.device
        return _known.get(device) or _known.setdefault(device, Torch(device))
    if not hasattr(array, "__dlpack_device__") or isinstance(array, np.ndarray):
        return None
    key = (kind, _place_of(array))
    return _known.get(key) or _known.setdefault(key, Standard(_module_of(array), key[1]))
