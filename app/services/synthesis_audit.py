"""The audit of /synthesize. It trains a twin of a version on half of the customers, which is never stored or served."""

import numpy as np
import orjson

from app.arrays import Floats
from app.db.tables import Fleet
from app.evaluation.households import FEWEST_CUSTOMERS, readings_of
from app.model.interface import Readings
from app.model.recipes import recipe_named
from app.services import conditions, fleets, registry, training_data
from app.services.attempts import Attempt
from app.services.runtime import Transaction
from app.services.synthesis import Customers, customers, last_year_of
from app.services.training import TrainRequest
lazy from app.evaluation import audit, audit_page  # they bring scikit-learn, which the API can start without

_MOST_CUSTOMERS = 600


def plan(tx: Transaction, fleet_name: str, request: Customers) -> Customers:
    """The request with its version fixed."""
    fleet = fleets.find(tx, fleet_name)
    version = registry.row_for(tx, fleet, request.model).version
    customers(tx, fleet, version, request, 2 * FEWEST_CUSTOMERS, most=None)
    return request.model_copy(update={"model": version})


def run(attempt: Attempt) -> None:
    runtime, request = attempt.runtime, Customers(**attempt.job.request["options"])
    with runtime.reading() as tx:
        fleet = tx.session.get_one(Fleet, attempt.job.fleet_pk)
        version = registry.row_for(tx, fleet, request.model)
        pks = customers(tx, fleet, version.version, request, 2 * FEWEST_CUSTOMERS, _MOST_CUSTOMERS)
        first, last = last_year_of(version)
        kwh = training_data.kwh_of(tx, fleet, pks, first, last)
        dates = conditions.dates(tx, fleet, first, last, version.manifest["labels"])
    recipe, training = recipe_named(version.recipe), TrainRequest(**version.manifest["request"])

    def twin(half: Readings) -> Floats:
        model, _ = recipe.train(half, training.settings(), training.seed, attempt.stage(0.02, 0.8))
        return np.concatenate(list(readings_of(model, model.embed(half), len(half.kwh), dates, request.seed)))

    report = {"model_version": version.version, "data_revision": fleet.revision, "attributes": request.attributes}
    report |= audit.audit(Readings(kwh[recipe.accepts(kwh)], dates), twin, request.seed, attempt.stage(0.85, 1))
    files = {
        "download": attempt.put_file("audit.json", orjson.dumps(report)),
        "page": attempt.put_file("audit.html", audit_page.render(report, fleet.name).encode()),
    }
    del report["portraits"]
    with runtime.writing() as tx:
        attempt.succeed(tx, report | files)
