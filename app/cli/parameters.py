"""A typed Python signature as command-line parameters, so that each option is declared once, in the client."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from inspect import Parameter, signature
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints

import typer


@dataclass(frozen=True)
class Input:
    """One parameter. Without a default it is an argument, and with one an option."""

    name: str
    hint: Any  # a type, or Annotated[type, "help"]
    default: Any = None
    short: str | None = None

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"

    @property
    def negative_flag(self) -> str:
        return self.flag.replace("--", "--no-")

    @property
    def is_option(self) -> bool:
        return self.default is not Parameter.empty

    def parameter(self) -> Parameter:
        kind, about = self._kind_and_help()
        metavar = {Sequence: "A,B", Mapping: "NAME=VALUE"}.get(get_origin(kind))
        if metavar or kind == list[date]:
            kind = list[str]
        elif kind not in (int, float, bool, Path) and get_origin(kind) not in (Literal, list):
            kind, metavar = str, "DATE" if kind is date else None  # the service checks an option's date
        if not self.is_option:
            info = typer.Argument(help=about, metavar=self.name.upper(), show_default=False)
        else:
            negative = f"/{self.negative_flag}" if kind is bool and self.default is not False else ""
            flags = filter(None, [self.flag + negative, self.short])
            shown = bool(self.default)
            info = typer.Option(*flags, help=about, metavar=metavar, show_default=shown)
        return Parameter(self.name, Parameter.KEYWORD_ONLY, default=self.default, annotation=Annotated[kind, info])

    def value_of(self, given: Any) -> Any:
        origin = get_origin(kind := self._kind_and_help()[0])
        if kind == list[date]:
            return [self._date(text) for listed in given for text in listed.split(",")]
        if kind is date and not self.is_option:
            return self._date(given)
        if origin is Sequence:
            return [item.strip() for listed in given for item in listed.split(",") if item]
        return dict(map(self._pair, given)) if origin is Mapping else given

    def _date(self, text: str) -> date:
        try:
            return date.fromisoformat(text.strip())
        except ValueError:
            message = f"{text!r} is not a date. Write one like 2024-03-01."
            raise typer.BadParameter(message, param_hint=self.name.upper()) from None

    def _pair(self, text: str) -> tuple[str, Any]:
        """The value is JSON where it reads as such, and otherwise text."""
        name, equals, value = text.partition("=")
        if not equals:
            raise typer.BadParameter(f"Write {text!r} as NAME=VALUE.", param_hint=self.flag)
        with suppress(ValueError):
            return name, json.loads(value)
        return name, value

    def _kind_and_help(self) -> tuple[Any, str | None]:
        kind, about = get_args(self.hint) if get_origin(self.hint) is Annotated else (self.hint, None)
        if get_origin(kind) in (Union, UnionType):
            kind = next(member for member in get_args(kind) if member is not NoneType)
        return kind, about


def inputs_of(function: Callable[..., Any]) -> Iterator[Input]:
    """After the first, which is the client. Keyword-only parameters are left to Python callers."""
    hints = get_type_hints(function, include_extras=True)
    for name, parameter in list(signature(function).parameters.items())[1:]:
        if parameter.kind is Parameter.VAR_KEYWORD:
            (options,) = get_args(hints[name])  # Unpack[options]
            yield from (Input(*field) for field in get_type_hints(options, include_extras=True).items())
        elif parameter.kind is not Parameter.KEYWORD_ONLY:
            yield Input(name, hints[name], parameter.default)
