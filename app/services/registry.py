"""Model versions: files written once to the store, rows that list them, and each fleet's pointer to its active one."""

from dataclasses import dataclass
from hashlib import sha256

import numpy as np
import orjson
import safetensors.numpy
from sqlalchemy import select

from app.db.tables import Fleet, Job, Json, ModelVersion, now
from app.errors import Conflict, Damaged, NotFound
from app.model.interface import Model
from app.model.recipes import recipe_named
from app.services import fleets
from app.services.discards import version_folder
from app.services.runtime import Runtime, Transaction

# 2 added the hours of export to `context`, 3 the giants of `paper`, 4 weather and bends, and 5 shaping by temperature.
FORMAT = 5
MANIFEST, WEIGHTS = "manifest.json", "weights.safetensors"


@dataclass(frozen=True)
class Loaded:
    version: int
    recipe: str
    labels: tuple[str, ...]
    revision: int  # of the data that it was trained on
    model: Model


def find(tx: Transaction, version: int) -> ModelVersion:
    row = tx.session.scalar(select(ModelVersion).where(ModelVersion.version == version, ModelVersion.ready))
    if row is None:
        raise NotFound(f"There is no model version {version}. GET /models lists them.")
    tx.access.require_fleet(row.fleet.name)
    tx.subject["fleet"] = row.fleet.name
    return row


def row_for(tx: Transaction, fleet: Fleet, version: int | None) -> ModelVersion:
    """The pinned version, or else the active one. The pointer is read on every request, so all processes follow it."""
    if (version := version or fleet.active_version) is None:
        raise Conflict(
            f"Fleet {fleet.name!r} has no active model. Train one with POST /fleets/{{fleet}}/train. "
            "Until then, /impute has method=like_days and method=utility_rule."
        )
    row = find(tx, version)
    if row.fleet_pk != fleet.pk:
        raise Conflict(f"Model version {version} belongs to another fleet. Choose one from GET /models?fleet=.")
    return row


def choose(tx: Transaction, fleet: Fleet, version: int | None) -> Loaded:
    if version in (None, fleet.active_version) and (active := tx.runtime.cache.get(("model", fleet.active_version))):
        return active
    row = row_for(tx, fleet, version)
    return tx.runtime.cache.get(("model", row.version)) or _load(tx.runtime, row)


def check_files(tx: Transaction, version: int) -> None:
    """In the store, and not the cache: other processes will have to read them."""
    _load(tx.runtime, find(tx, version))


def activate(tx: Transaction, version: int) -> ModelVersion:
    row = find(tx, version)
    fleet = fleets.find(tx, row.fleet.name, lock=True)
    find(tx, version)  # it may have been pruned while this waited
    fleet.active_version = version
    row.user_erased_at = row.user_erased_at and now()  # which makes a retraining due again
    return row


def draft(runtime: Runtime, job: Job, model: Model, facts: Json) -> Loaded:
    """Write a version that nobody sees until its row is marked ready."""
    config, tensors = model.save()
    weights = safetensors.numpy.save({name: np.array(tensor, order="C") for name, tensor in tensors.items()})
    manifest = {"format": FORMAT, **facts, "config": config, "checksum": sha256(weights).hexdigest()}
    text = orjson.dumps(manifest, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)
    row = ModelVersion(
        fleet_pk=job.fleet_pk,
        job_id=job.id,
        recipe=facts["recipe"],
        manifest=orjson.loads(text),
        checksum=sha256(text).hexdigest(),
        readings_written=job.fleet.readings_written,
    )
    with runtime.writing() as tx:
        tx.session.add(row)
    runtime.store.put(f"{version_folder(row.version)}/{WEIGHTS}", weights)
    runtime.store.put(f"{version_folder(row.version)}/{MANIFEST}", text)
    return _load(runtime, row)


def _load(runtime: Runtime, row: ModelVersion) -> Loaded:
    def verified(name: str, checksum: str) -> bytes:
        content = runtime.store.get(f"{version_folder(row.version)}/{name}")
        if sha256(content).hexdigest() != checksum:
            raise Damaged(
                f"Model version {row.version} is damaged: {name} does not match its checksum. "
                "Restore the file from a backup, activate another version, or train a new one."
            )
        return content

    manifest = orjson.loads(verified(MANIFEST, row.checksum))
    if manifest["format"] > FORMAT:
        raise Damaged(
            f"Model version {row.version} has format {manifest['format']}, and this release reads up to {FORMAT}. "
            "Upgrade loadloom."
        )
    tensors = safetensors.numpy.load(verified(WEIGHTS, manifest["checksum"]))
    model = recipe_named(manifest["recipe"]).load(manifest["config"], tensors)
    loaded = Loaded(row.version, manifest["recipe"], tuple(manifest["labels"]), manifest["data"]["revision"], model)
    runtime.cache.put(("model", row.version), loaded)
    return loaded
