"""The commands of the explorer's loop."""

import re
from collections.abc import Iterable
from datetime import date
from typing import Annotated, Unpack

import typer

from app.cli.commands import File, group, source
from app.cli.remote import expose
from app.cli.reports import columns
from app.cli.terminal import print_record, print_rows
from loadloom import Explorer
from loadloom import options as o
from loadloom.connection import Json

PANEL = "Atypical days"
Dates = Annotated[list[date], "Local dates, such as 2024-03-01."]


def add_label(explorer: Explorer, name: str, dates: Dates, **subject: Unpack[o.Subject]) -> Json:
    """Label some days. A fleet's labels are also inputs to its next model."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d", name):
        raise typer.BadParameter(f"{name} is a date. Give the label's name before its dates.", param_hint="NAME")
    return explorer.label(name, dates, **subject)


def remove_label(explorer: Explorer, name: str, dates: Dates, **subject: Unpack[o.Subject]) -> Json:
    """Take a label from some days."""
    return explorer.unlabel(name, dates, **subject)


def delete_label(explorer: Explorer, name: str, **subject: Unpack[o.Subject]) -> Json:
    """Take a label from all of its days."""
    return explorer.unlabel(name, **subject)


def upload_labels(explorer: Explorer, file: File, **options: Unpack[o.LabelFileOptions]) -> Json:
    """Add the labels in a table of date and label."""
    return explorer.upload_labels(source(file), **options)


def add_to(cli: typer.Typer) -> None:
    expose(cli, "represent", Explorer.represent, panel=PANEL)
    explore = group(cli, "explore", "Look into a representation: its atypical days, events and neighbours.", PANEL)
    listed = columns("id", "fleet", "user_id", "conditions", "start", "end", "created_at")
    expose(explore, "list", Explorer.representations, listed)
    expose(explore, "atypical", Explorer.atypical, _print_findings)
    expose(
        explore, "events", Explorer.events, columns("start", "end", "strength", "excess_kwh", "labels", "explanations")
    )
    expose(explore, "day", Explorer.day, _print_day)
    expose(explore, "similar", Explorer.similar, _print_findings)
    expose(explore, "suggest", Explorer.suggestions, _print_findings)
    expose(explore, "scores", Explorer.feature_scores, _print_scores)
    expose(explore, "points", Explorer.points)
    expose(explore, "delete", Explorer.delete)

    labels = group(cli, "labels", "List, add and remove the labels of days.", PANEL)
    expose(labels, "list", Explorer.labels)
    expose(labels, "add", add_label)
    expose(labels, "remove", remove_label)
    expose(labels, "upload", upload_labels)
    expose(labels, "delete", delete_label, confirm="Take the label {name!r} from all of its days?")


def _summary(finding: Json) -> Json:
    shown = ("date", "links", "distance", "rank", "outlier_score", "excess_kwh", "labels")
    explanations = [explanation["detail"] for explanation in finding["explanations"]]
    return {name: finding[name] for name in shown if name in finding} | {"explanations": explanations}


def _print_findings(findings: Iterable[Json]) -> None:
    print_rows(map(_summary, findings))


def _print_day(day: Json) -> None:
    print_record(_summary(day))
    print()
    slots = zip(day["times"], day["kwh"], day["expected_kwh"], strict=True)
    print_rows(
        {"time": time, "kwh": kwh, "expected": expected, "excess": None if None in (kwh, expected) else kwh - expected}
        for time, kwh, expected in slots
    )


def _print_scores(scores: Json) -> None:
    print_rows({"feature": feature} | figures for feature, figures in scores.items())
