"""Finding the service and its key."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from loadloom import Client, Error, Problem
from loadloom.connection import DEFAULT_URL, is_loopback
lazy from app.config import Settings


@contextmanager
def connected(url: str | None, key: str | None, data_dir: Path | None) -> Iterator[Client]:
    url, key = url or os.environ.get("LOADLOOM_URL") or DEFAULT_URL, key or os.environ.get("LOADLOOM_API_KEY")
    remedy = "Set LOADLOOM_API_KEY or --key to a current one"
    if not key and is_loopback(url):  # a key that nobody chose to send must not leave this machine
        path = key_file(data_dir)
        key = path.read_text() if path.is_file() else None
        remedy = f"{'It came from' if key else 'There is no'} {path}. {remedy}, or --data-dir to the service's folder"
    with Client(url, key) as client:
        try:
            yield client
        except Problem as problem:
            if problem.status != 401:
                raise
            raise Error(f"{'The service refused the key' if key else 'The service needs a key'}. {remedy}.") from None


def key_file(data_dir: Path | None) -> Path:
    folder = data_dir or os.environ.get("LOADLOOM_DATA_DIR")
    return (Settings.model_construct(data_dir=Path(folder)) if folder else Settings.model_construct()).key_file
