"""The service names its remedies as routes and parameters. Someone at a shell needs commands and flags."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from app.cli.parameters import Input
from loadloom import Problem

_COMMANDS = {
    r"GET /models\?fleet=": "`loadloom models --fleet FLEET`",
    r"GET /impute/\{user_id\}": "`loadloom impute USER`",
    r"GET /labels\?user_id=": "`loadloom labels --user-id USER`",
    r"GET /(fleets|users|uploads|models|jobs|keys|labels)(?![\w/])": r"`loadloom \1`",
    r"GET /representations(?![\w/])": "`loadloom explore`",
    r"POST /fleets/\{fleet\}/train": "`loadloom train`",
    r"PUT /fleets/\{fleet\}(?!/)": "`loadloom fleets set`",
    r"POST /users(?![\w/])": "`loadloom users register`",
    r"POST /readings": "`loadloom upload`",
    r"POST /exports": "`loadloom export`",
    r"DELETE /users/\{user_id\}(?!/)": "`loadloom users erase`",
    r"/impute has": "`loadloom impute` has",
    r"\b(method|format)=(\w+)": r"--\1 \2",
}


@contextmanager
def in_command_line_terms(inputs: Mapping[str, Input]) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        detail = problem.detail
        for route, command in _COMMANDS.items():
            detail = re.sub(route, command, detail)
        for item in inputs.values():
            if item.is_option:
                detail = re.sub(rf"`{item.name}`|\b(body|query)\.{item.name}\b", item.flag, detail)
                detail = detail.replace(f"`{item.name}=true`", item.flag)
                detail = detail.replace(f"`{item.name}=false`", item.negative_flag)
                detail = re.sub(rf"`{item.name}=([^`]+)`", rf"{item.flag} \1", detail)
        detail = re.sub(r"\b(?:body|query|path)\.(\w+)(?:\.\d+)?:", lambda field: f"{field[1].upper()}:", detail)
        raise Problem(problem.document | {"detail": detail}) from None
