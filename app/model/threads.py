"""The arrays here are too small for libraries to split well, so whole pieces of work run side by side instead."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

from app.arrays import Ints


@contextmanager
def single_threaded_pool() -> Iterator[ThreadPoolExecutor]:
    """A pool with as many threads as torch was allowed. Inside the block, libraries start no threads of their own."""
    allowed = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with _libraries().limit(limits=1, user_api="blas"), ThreadPoolExecutor(allowed) as pool:
            yield pool
    finally:
        torch.set_num_threads(allowed)


def even_pieces(rows: Ints, most: int) -> list[Ints]:
    """Of at most that many rows each, and so many that no thread is left waiting for the last."""
    threads = torch.get_num_threads()
    count = min(-(-len(rows) // (most * threads)) * threads, len(rows))
    return np.array_split(rows, count) if count else []


def for_each[Piece](work: Callable[[Piece], None], pieces: Sequence[Piece]) -> None:
    if torch.get_num_threads() == 1:
        for piece in pieces:
            work(piece)
    else:
        with single_threaded_pool() as pool:
            list(pool.map(work, pieces))


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes milliseconds."""
    return ThreadpoolController()
