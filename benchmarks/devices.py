"""Train and export on the CPU and on CUDA, and see how far each export lies from the per-user routes on each device.

It needs a build of PyTorch that finds a GPU.
"""

import os
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import product
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
import torch

from benchmarks.datasets import print_table, timed
from benchmarks.stack import Stack, stack_on, upload, write_fleet
from tests.support.api import RemoteApi, ok

DEVICES = {"CUDA": {}, "CPU": {"CUDA_VISIBLE_DEVICES": ""}}
KINDS = {"imputed": ("impute", "kwh"), "synthetic": ("generate", "kwh"), "scores": ("score", "log_likelihood")}
COMPARED_USERS, TOLERANCE = 12, 1e-5


@contextmanager
def serving_on(stack: Stack, device: str) -> Iterator[RemoteApi]:
    with patch.dict(os.environ, DEVICES[device]), stack.serving() as api:
        yield api


def trained(api: RemoteApi, recipe: str, steps: int | None) -> tuple[int, float]:
    """The version, and the seconds that it took."""
    with timed() as seconds:
        result = api.result(api.post("/fleets/default/train", json={"recipe": recipe, "steps": steps}), seconds=3600)
    return result["model_version"], seconds.wall


def exported(api: RemoteApi, version: int, kind: str, ids: list[str]) -> tuple[pl.DataFrame, float]:
    """These users' rows, and the seconds that the whole export took."""
    with timed() as seconds:
        result = api.result(api.post("/exports", json={"kind": kind, "model": version}), seconds=3600)
    return pl.read_parquet(BytesIO(ok(api.get(result["download"])))).filter(pl.col("user_id").is_in(ids)), seconds.wall


def asked(api: RemoteApi, version: int, kind: str, ids: list[str]) -> pl.DataFrame:
    replies = (api.get(f"/{KINDS[kind][0]}/{user}", params={"model": version, "format": "parquet"}) for user in ids)
    return pl.concat(pl.read_parquet(BytesIO(reply.content)) for reply in replies if reply.is_success)


def disagreement(export: pl.DataFrame, replies: pl.DataFrame, column: str) -> str:
    both = export.join(replies, on=["user_id", "timestamp" if "timestamp" in export.columns else "date"])
    apart = np.abs((both[column] - both[f"{column}_right"]).drop_nulls().to_numpy())
    return f"{apart.max():.0e}, {np.mean(apart > TOLERANCE):.2%} over"


def main(users: int, days: int, recipes: list[str], steps: int | None) -> None:
    if not torch.cuda.is_available():
        raise SystemExit("PyTorch finds no GPU here.")
    training: dict[str, dict[str, Any]] = {recipe: {} for recipe in recipes}
    versions, exports, replies, rows = {}, {}, {}, {}
    with stack_on("sqlite") as stack:
        ids = write_fleet(file := stack.folder / "fleet.parquet", users, days)[:COMPARED_USERS]
        for device in DEVICES:
            with serving_on(stack, device) as api:
                upload(api, file)
                for recipe in recipes:
                    trained(api, recipe, 1)  # so that neither device's time has the start-up in it
                    version, training[recipe][f"{device} s"] = trained(api, recipe, steps)
                    versions.setdefault(recipe, version)  # both devices serve the one that CUDA trained
                for recipe, kind in product(recipes, KINDS):
                    exports[recipe, kind, device], seconds = exported(api, versions[recipe], kind, ids)
                    replies[recipe, kind, device] = asked(api, versions[recipe], kind, ids)
                    rows.setdefault(f"{recipe}, {kind}", {})[f"{device} s"] = seconds
    for recipe, kind, device in product(recipes, KINDS, DEVICES):
        apart = disagreement(exports[recipe, kind, "CUDA"], replies[recipe, kind, device], KINDS[kind][1])
        rows[f"{recipe}, {kind}"][f"CUDA's export from {device}'s routes"] = apart
    print_table(f"Training on {users} users, {days} hourly days, {torch.cuda.get_device_name()}", training)
    print_table("Exports", rows)


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--users", type=int, default=300)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--recipes", nargs="+", default=["context", "paper"])
    parser.add_argument("--steps", type=int, help="of training, in place of the default")
    main(**vars(parser.parse_args()))
