import platform

import psutil
import pytest

from app.memory import give_back_freed


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has malloc_trim")
def test_freed_memory_goes_back_to_the_system():
    blocks = [b"x" * size for size in [50_000] * 2000]
    blocks = blocks[::50]  # those left keep the heap from shrinking
    held = psutil.Process().memory_info().rss
    give_back_freed()
    assert psutil.Process().memory_info().rss < held - 50e6
