"""Devices, and the arrays that jetfuse keeps on them."""

from __future__ import annotations

import ctypes
import threading
import warnings
from collections import deque
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _c
from ._errors import ArgumentError, Path, check, encode, users_stack_level, whole
from ._ranks import ranks_of

DLPACK_CPU, DLPACK_CUDA = 1, 2
LEGACY_DEFAULT_STREAM, NO_STREAM = 1, -1  # as __dlpack__ numbers them

NUMPY_TYPES: dict[str, np.dtype[Any]] = {
    word: np.dtype(f"{word[0]}{int(word[1:]) // 8}") for word in _c.DTYPES if word
}


def dtype_word(dtype: Any) -> str:
    """ "f32" for "f32", numpy.float32, "float32" and torch.float32."""
    spelling = getattr(dtype, "__name__", None) or str(dtype).removeprefix("torch.")
    for word, numpy_type in NUMPY_TYPES.items():
        if spelling in (word, numpy_type.name) and numpy_type.kind == "f":
            return word
    raise ArgumentError(f"the dtype is f32 or f64, not {spelling}")


class Device:
    """Where programs run: "auto" (a GPU if one is usable), "cpu", "cuda", "cuda:N" or
    "interpreter". Threads take turns on one device; different devices share nothing.

    With an mpi4py `communicator`, its programs share their points among those ranks, each of which
    makes the same calls. `transport` then says whether sums go through "NCCL" or "MPI".
    """

    _close = _c.slow.jf_device_close  # still here when the interpreter shuts down
    _handle: int | None = None

    def __init__(
        self,
        name: str = "auto",
        *,
        threads: int = 0,
        cache_dir: Path | None = None,
        kernels: Path | None = None,
        communicator: Any = None,
    ) -> None:
        self._ranks = None if communicator is None else ranks_of(communicator)
        self._lock = threading.RLock()
        self._warnings: list[bytes] = []
        self._garbage: deque[tuple[Callable[[int], None], int]] = deque()
        options = _c.DeviceOptions(
            ctypes.sizeof(_c.DeviceOptions),
            threads=whole(threads, "threads", bits=32),
            cache_dir=None if cache_dir is None else encode(cache_dir),
            log=ctypes.cast(_c.bridge.bridge_log, ctypes.c_void_p),
            log_user=self._warnings,
            kernels=None if kernels is None else encode(kernels),
            ranks=self._ranks and self._ranks.handle,
        )
        handle = ctypes.c_void_p()
        check(_c.slow.jf_device_open(ctypes.byref(handle), encode(name), ctypes.byref(options)))
        self._handle = handle.value
        self.name: str = _c.quick.jf_device_name(handle).decode()
        self.transport: str = _c.quick.jf_device_transport(handle).decode()
        kind, _, ordinal = self.name.partition(":")
        self._is_gpu = kind == "cuda"
        self._place = (DLPACK_CUDA, int(ordinal)) if self._is_gpu else (DLPACK_CPU, 0)
        self._stream: int = _c.quick.jf_device_stream(handle) or 0
        self._tidy()

    def __del__(self) -> None:
        if self._handle:
            self._collect()
            self._close(self._handle)

    def __reduce__(self) -> NoReturn:
        raise TypeError("a device, its programs and its arrays cannot be copied or pickled")

    def __repr__(self) -> str:
        return f"jetfuse.Device({self.name!r})"

    def _dispose(self, destroy: Callable[[int], None], handle: int | None) -> None:
        """Any thread may drop a handle, and must not wait for one that is training."""
        if handle:
            self._garbage.append((destroy, handle))
            self._collect()

    def _collect(self) -> None:
        if not self._lock.acquire(blocking=False):
            return
        try:
            while self._garbage:
                destroy, handle = self._garbage.popleft()
                destroy(handle)
        finally:
            self._lock.release()

    def _tidy(self) -> None:
        """What is left to do after a use of the device."""
        if self._garbage:
            self._collect()
        while self._warnings:
            message = self._warnings.pop(0).decode(errors="replace")
            warnings.warn(message, RuntimeWarning, stacklevel=users_stack_level())

    def _use(self, function: Callable[..., int], *arguments: object) -> None:
        """Calls a function that uses the device and returns a status."""
        try:
            with self._lock:
                check(function(*arguments))
        finally:
            self._tidy()

    def wait(self) -> None:
        """Waits until all queued work is done."""
        self._use(_c.slow.jf_device_wait, self._handle)

    @property
    def stream(self) -> int:
        """The address of the CUDA stream that work is queued on; 0 is the default stream. A new
        one is made to wait for the work so far, and must live until it is replaced."""
        return self._stream

    @stream.setter
    def stream(self, stream: int) -> None:
        if stream != self._stream:
            with self._lock:
                check(_c.quick.jf_device_set_stream(self._handle, stream))
                self._stream = stream

    @property
    def counters(self) -> dict[str, int]:
        """Totals of compiles, launches, allocations, waits and more since it was opened."""
        count = _c.quick.jf_device_counter
        return {name: count(self._handle, index) for index, name in enumerate(_c.COUNTERS)}


class Array:
    """A buffer on a device. from_dlpack() of NumPy, PyTorch or JAX takes it with no copy."""

    _release = _c.bridge.bridge_release
    _tensor: int | None = None

    def __init__(self, device: Device, buffer: ctypes.c_void_p) -> None:
        self.device, self._buffer = device, buffer
        tensor = ctypes.c_void_p()
        device._use(_c.quick.jf_buffer_to_dlpack_versioned, buffer, ctypes.byref(tensor))
        self._tensor = tensor.value  # which keeps the buffer alive
        rank = _c.quick.jf_buffer_rank(buffer)
        self.shape: tuple[int, ...] = tuple(_c.quick.jf_buffer_shape(buffer)[:rank])
        self.dtype = NUMPY_TYPES[_c.DTYPES[_c.quick.jf_buffer_dtype(buffer)]]

    @classmethod
    def _zeros(cls, device: Device, shape: tuple[int, ...], dtype: str) -> Array:
        buffer, kind = ctypes.c_void_p(), (_c.DTYPES.index(dtype), len(shape), _c.lengths(shape))
        with device._lock:
            device._use(_c.slow.jf_buffer_create, ctypes.byref(buffer), device._handle, *kind)
            try:
                return cls(device, buffer)
            finally:
                _c.quick.jf_buffer_destroy(buffer)

    def __del__(self) -> None:
        self.device._dispose(self._release, self._tensor)

    def __repr__(self) -> str:
        return f"<jetfuse.Array {self.dtype}{list(self.shape)} on {self.device.name}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """A copy on the host."""
        if copy is False:
            raise ValueError("numpy.asarray() copies a jetfuse.Array; use numpy.from_dlpack()")
        host = np.empty(self.shape, self.dtype)
        kind = _c.quick.jf_buffer_dtype(self._buffer)
        self.device._use(_c.slow.jf_buffer_read, self._buffer, kind, host.ctypes.data, host.size)
        return np.asarray(host, dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device._place

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        versioned = max_version is not None and max_version[0] >= 1
        if copy or dl_device not in (None, self.device._place):
            raise BufferError("a jetfuse.Array is lent where it is; numpy.asarray() copies it")
        if not versioned and _c.quick.jf_buffer_is_read_only(self._buffer):
            raise BufferError("the array is read-only, which only DLPack 1.0 and later can say")
        if self.device._is_gpu and stream != NO_STREAM:
            with self.device._lock:  # there and back: the consumer's stream waits for ours
                own = self.device.stream
                self.device.stream = 0 if stream in (None, LEGACY_DEFAULT_STREAM) else stream or 0
                self.device.stream = own
        return _c.bridge.bridge_capsule(self, self._tensor, versioned)


def info() -> str:
    """Describes the devices, the compilers and the kernel cache, as `jetfuse info` does."""
    text = ctypes.c_char_p()
    check(_c.slow.jf_info(None, ctypes.byref(text)))
    return _c.take_text(text)
