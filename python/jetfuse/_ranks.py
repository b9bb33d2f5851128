"""The ranks of an mpi4py communicator."""

from __future__ import annotations

import atexit
import ctypes
import sys
from typing import Any

from . import _c
from ._errors import ArgumentError, check


class Ranks:
    """Closing waits for all ranks, which the garbage collector cannot promise to do at the same
    point on each. So they stay open until the interpreter exits."""

    def __init__(self, communicator: Any) -> None:
        mpi: Any = sys.modules.get("mpi4py.MPI")
        if mpi is None or not isinstance(communicator, mpi.Intracomm):
            kind = type(communicator).__name__
            raise ArgumentError(f"the communicator is an Intracomm of mpi4py, not {kind}")
        self._communicator = communicator  # so that no other object takes its id
        self.handle = ctypes.c_void_p()
        check(_c.slow.jf_ranks_open(ctypes.byref(self.handle), mpi._addressof(communicator)))
        self.index: int = communicator.Get_rank()
        atexit.register(_c.slow.jf_ranks_close, self.handle)

    def any(self, flag: bool) -> bool:
        number = ctypes.c_int(flag)
        check(_c.slow.jf_ranks_largest(self.handle, ctypes.byref(number)))
        return bool(number.value)


_opened: dict[int, Ranks] = {}


def ranks_of(communicator: Any) -> Ranks:
    if id(communicator) not in _opened:
        _opened[id(communicator)] = Ranks(communicator)
    return _opened[id(communicator)]
