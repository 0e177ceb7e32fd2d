"""Audit the recipes' new households beside a Gaussian mixture and Faraday, and their days for real users."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import sem

from app.arrays import Floats
from app.evaluation.audit import audit, halves
from app.evaluation.audit_page import render
from app.evaluation.fidelity import day_to_day, discriminator_auc, energy_error, midnight_step
from app.evaluation.histories import histories_of, in_batches
from app.evaluation.households import Maker, readings_of
from app.model.interface import Readings, Wanted
from app.model.recipes import recipe_named
from app.model.synthesis.generator import Generator
from benchmarks.datasets import Seconds, fingerprint, parser_for, print_table, read_gap_set, timed, train
from benchmarks.synthetic_attacks import membership_aucs
from benchmarks.synthetic_peers import Release, faraday, gaussian_mixture

SIX_MONTHS = 183

type Make = Callable[[Readings, int], Release]


def trained(recipe: str, options: Namespace, readings: Readings, seed: int) -> tuple[Maker, Floats, Seconds]:
    """With the users' traits. Of `context`, only the generator is trained, since the rest has no part in this."""
    if recipe != "context":
        model, seconds = train(recipe, readings, Namespace(**vars(options) | {"seed": seed}))
        return model, model.embed(readings), seconds
    with timed() as seconds:
        generator = Generator.train(readings, options.settings.get("steps"), seed, lambda share: None)
    return generator, generator.habits(readings), seconds


def households(recipe: str, options: Namespace, readings: Readings, seed: int) -> Release:
    maker, traits, training = trained(recipe, options, readings, seed)
    with timed() as sampling:
        parts = list(readings_of(maker, traits, len(traits), readings.dates, seed))
    return Release(np.concatenate(parts), training.cpu, sampling.cpu)


def kept(name: str, make: Make, options: Namespace, readings: Readings, seed: int) -> Release:
    """A peer's release, with its first times."""
    if not options.models:
        return make(readings, seed)
    file = options.models / f"{options.path.stem}-{name}-{seed}-{fingerprint(readings)}.npz"
    if not file.exists():
        options.models.mkdir(parents=True, exist_ok=True)
        np.savez(file, *make(readings, seed))
    kwh, training, sampling = np.load(file).values()
    return Release(kwh, float(training), float(sampling))


def audited(make: Make, readings: Readings, seed: int, swapped: bool) -> dict[str, Any]:
    times, attacks = {}, {}

    def synthesize(half: Readings) -> np.ndarray:
        kwh, times["training CPU s"], seconds = make(half, seed)
        times["days a CPU second"] = len(kwh) * kwh.shape[1] / seconds
        attacks.update(membership_aucs(*halves(readings.kwh, np.random.default_rng(seed), swapped), kwh, half.dates))
        return kwh

    return audit(readings, synthesize, seed, lambda share: None, swapped=swapped) | {"times": times, "attacks": attacks}


def attacks_on_blending(readings: Readings, options: Namespace) -> list[dict[str, float]]:
    """Of `context` on many splits. One network serves them all, so these show only what the blending gives away."""
    maker = Generator.train(readings, options.settings.get("steps"), options.seed, lambda share: None)
    attacks = []
    for seed, swapped in both_ways(options.seed, options.blending_splits):
        real, second = halves(readings.kwh, np.random.default_rng(seed), swapped)
        made = readings_of(maker, maker.habits(replace(readings, kwh=real)), len(real), readings.dates, seed)
        attacks.append(membership_aucs(real, second, np.concatenate(list(made)), readings.dates))
    return attacks


def both_ways(first_seed: int, splits: int) -> list[tuple[int, bool]]:
    """Each customer is then a member as often as not, which cancels the luck of who fell in which half."""
    return list(product(range(first_seed, first_seed + splits), [False, True]))


def with_errors(attacks: list[dict[str, float]]) -> dict[str, float | str | None]:
    """The mean of each attack over splits that were taken both ways, and its standard error."""
    aucs = {name: np.reshape([own[name] for own in attacks], (-1, 2)).mean(1) for name in attacks[0]}
    return {"splits": len(attacks) // 2} | {name: f"{own.mean():.3f} ± {sem(own):.3f}" for name, own in aucs.items()}


def figures_of(report: dict[str, Any], sample: str) -> dict[str, float]:
    privacy = {name: attack[sample] for name, attack in report["privacy"].items()}
    trained_on = "synthetic" if sample == "synthetic" else "real"
    figures = {measure: distances[sample] for measure, distances in report["fidelity"].items()}
    figures |= {f"{task} error over real": own[trained_on] / own["real"] for task, own in report["utility"].items()}
    for name in "closest_day", "closest_customer":
        figures |= {f"{name} {figure}": value for figure, value in privacy[name].items()}
    figures["planted days back"] = privacy["planted_days"]["came_back"]
    return figures | (report["times"] if sample == "synthetic" else {})


def column(reports: list[dict[str, Any]], sample: str) -> dict[str, float | str | None]:
    """The means over one generator's audits."""
    runs = [figures_of(report, sample) for report in reports]
    means: dict[str, float | str | None] = {name: float(np.mean([run[name] for run in runs])) for name in runs[0]}
    means["coincident peak of each"] = ", ".join(f"{run['coincident_peak']:.3f}" for run in runs)
    if sample == "synthetic":
        failed = [name for report in reports for name, attack in report["privacy"].items() if not attack["passed"]]
        means["privacy tests failed"] = ", ".join(failed) or "none"
    return means


def for_real_users(recipe: str, whole: Readings, options: Namespace) -> dict[str, float | str | None]:
    real = replace(whole, kwh=whole.kwh[recipe_named(recipe).accepts(whole.kwh)])
    maker, traits, _ = trained(recipe, options, real, options.seed)
    return against_readings(maker, traits, real, options.seed)


def against_readings(maker: Maker, traits: Floats, real: Readings, seed: int) -> dict[str, float | str | None]:
    """What /generate gives over the last six months, against what those users really used."""
    histories = replace(histories_of(real, np.arange(len(traits), dtype=np.uint64)), traits=traits)
    truth = real.kwh[:, -SIX_MONTHS:]
    user, day = np.indices(truth.shape[:2]).reshape(2, -1)
    wanted = Wanted(user, day + real.kwh.shape[1] - truth.shape[1])
    made = np.hstack([maker.generate(*batch, 1, seed) for batch in in_batches(histories, wanted)])
    made = np.where(np.isnan(truth), np.nan, made.reshape(truth.shape))
    return {
        "median error in energy": energy_error(truth, made),
        "day-to-day correlation": day_to_day(made),
        "the real one": day_to_day(truth),
        "step at midnight over the real one": midnight_step(made) / midnight_step(truth),
        "discriminator AUC": discriminator_auc(truth, made),
    }


def run(options: Namespace) -> None:
    gap_set = read_gap_set(options.path, options.timezone, options.holidays)
    readings = gap_set.truth
    for recipe in options.recipes:
        readings = replace(readings, kwh=readings.kwh[recipe_named(recipe).accepts(readings.kwh)])
    makers: dict[str, Make] = {recipe: partial(households, recipe, options) for recipe in options.recipes}
    makers["Gaussian mixture"] = partial(kept, "mixture", gaussian_mixture, options)
    if options.faraday:
        makers["Faraday"] = partial(kept, "faraday", partial(faraday, python=options.faraday), options)
    splits = both_ways(options.seed, options.splits)
    reports = {name: [audited(make, readings, *split) for split in splits] for name, make in makers.items()}

    columns = {"second real sample": column(reports["Gaussian mixture"], "second_sample")}
    columns |= {name: column(own, "synthetic") for name, own in reports.items()}
    measures = columns["Gaussian mixture"]
    print_table("New households", {row: {name: own.get(row) for name, own in columns.items()} for row in measures})
    attacks = {name: [report["attacks"] for report in own] for name, own in reports.items()}
    if options.blending_splits:
        attacks["context's blending"] = attacks_on_blending(readings, options)
    print_table("Membership AUC", {name: with_errors(own) for name, own in attacks.items()})
    if options.page:
        options.page.write_text(render(next(iter(reports.values()))[0], options.path.stem), "utf-8")
    if options.real_users:
        print_table("Real users", {name: for_real_users(name, gap_set.visible, options) for name in options.recipes})


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--splits", type=int, default=2, help="to audit both ways, with seeds from --seed on")
    parser.add_argument("--blending-splits", type=int, default=0, help="to attack `context` on, with one network")
    parser.add_argument("--faraday", type=Path, metavar="PYTHON", help="of an environment with opensynth-energy")
    parser.add_argument("--page", type=Path, help="where to write the first recipe's first audit as HTML")
    parser.add_argument(
        "--real-users", action="store_true", help="also measure /generate, with the whole fleet's model"
    )
    run(parser.parse_args())
