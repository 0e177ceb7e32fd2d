"""Lets one stage of reading run while the next is busy. polars and NumPy release the interpreter's lock."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager


@contextmanager
def ahead[T](items: Iterator[T], by: int = 1) -> Iterator[Iterator[T]]:
    """The same items, made in another thread, up to so many before their use. None may not be among them.

    The thread ends with the block. Left to the garbage collector after a refusal, waiting for it could deadlock.
    """
    with ThreadPoolExecutor(1) as thread:
        yield _made_by(thread, items, by)


def _made_by[T](thread: Executor, items: Iterator[T], by: int) -> Iterator[T]:
    coming = deque(thread.submit(next, items, None) for _ in range(by))
    while (item := coming.popleft().result()) is not None:
        coming.append(thread.submit(next, items, None))
        yield item
