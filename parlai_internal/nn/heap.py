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
_ANONYMOUS = re.compile(r"^(\w+)-(\w+) rw-p \w+ 00:00 0 ", re.M)
_HUGE_PAGE, _MOSTLY = 2**21, 0.7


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
    """For each stretch of memory that is all in use already. Weights are slower to read through small pages."""
    if sys.platform != "linux":
        return
    libc, pages = ctypes.CDLL(None), ctypes.create_string_buffer(_HUGE_PAGE // mmap.PAGESIZE)
    for first, end in _ANONYMOUS.findall(Path("/proc/self/maps").read_text(errors="replace")):
        for number in range(-(-int(first, 16) // _HUGE_PAGE), int(end, 16) // _HUGE_PAGE):
            stretch = ctypes.c_void_p(number * _HUGE_PAGE), ctypes.c_size_t(_HUGE_PAGE)
            if libc.mincore(*stretch, pages) == 0 and pages.raw.count(1) > _MOSTLY * len(pages):
                libc.madvise(*stretch, _MADV_COLLAPSE)
