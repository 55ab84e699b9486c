"""Handing freed memory back to the system."""

import ctypes
import mmap
import platform
import sys
from collections.abc import Iterable

from torch import Tensor

_MADV_PAGEOUT = 21


def release_free_memory() -> None:
    """glibc keeps what a long pass has freed, and the next, whose sizes differ, cannot reuse all of it."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def page_out(weights: Iterable[Tensor]) -> None:
    """Weights that are mapped from a file stop counting as this process's memory, until they are next read."""
    if sys.platform == "linux":
        for weight in weights:
            before = weight.data_ptr() % mmap.PAGESIZE
            start, length = ctypes.c_void_p(weight.data_ptr() - before), ctypes.c_size_t(weight.nbytes + before)
            ctypes.CDLL(None).madvise(start, length, _MADV_PAGEOUT)
