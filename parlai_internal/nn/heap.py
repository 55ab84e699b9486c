"""Hints to the system about this process's memory."""

import ctypes
import mmap
import platform
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from torch import Tensor

_MADV_PAGEOUT, _MADV_COLLAPSE = 21, 25
_ANONYMOUS = re.compile(r"^(\w+)-(\w+) rw-p \w+ 00:00 0 .*\nSize: +(\d+) kB\n(?:.*\n)*?Rss: +(\d+)", re.M)
_MOSTLY = 0.8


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


def use_huge_pages() -> None:
    """For memory that is all in use already. Reading weights through small pages can take twice as long."""
    if sys.platform == "linux":
        for start, end, size, resident in _ANONYMOUS.findall(Path("/proc/self/smaps").read_text(errors="replace")):
            if int(resident) > _MOSTLY * int(size):
                length = ctypes.c_size_t(int(end, 16) - int(start, 16))
                ctypes.CDLL(None).madvise(ctypes.c_void_p(int(start, 16)), length, _MADV_COLLAPSE)
