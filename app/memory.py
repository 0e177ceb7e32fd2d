"""The process's own memory."""

from ctypes import CDLL


def give_back_freed() -> None:
    """glibc keeps what is freed, which after a large upload or a training is hundreds of megabytes."""
    if trim := getattr(CDLL(None), "malloc_trim", None):
        trim(0)
