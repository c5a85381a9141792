"""Telling the C library to reuse large blocks of memory."""

import ctypes
import os
import platform

# glibc's number for each option, and the value that it should have.
_OPTIONS = {"MMAP_MAX_": (-4, 0), "TRIM_THRESHOLD_": (-1, 1 << 29), "ARENA_MAX": (-8, 1)}


def keep_freed_memory() -> None:
    """Keep glibc from handing large blocks back to the system, unless the user has set that up.

    Each step of a network frees its scratch memory, and would pay to get it back page by page.
    """
    if platform.libc_ver()[0] == "glibc":
        for name, option in _OPTIONS.items():
            if f"MALLOC_{name}" not in os.environ:
                ctypes.CDLL(None).mallopt(*option)
