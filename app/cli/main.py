"""The entry point. The commands import lazily, so that `--help` answers at once."""

import sys
from collections.abc import Sequence
from functools import cache
from io import TextIOWrapper
from typing import Annotated, cast
lazy from importlib.metadata import version

import typer
from typer.core import TyperGroup

import loadloom
from app.cli import commands, demo, explore, service
from app.cli.terminal import tell
from app.errors import LoadloomError, plainly


def _print_version(asked: bool) -> None:
    if asked:
        print(f"loadloom {version('loadloom')}")
        raise typer.Exit


def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the release and exit.")] = False,
) -> None:
    pass


@cache
def build() -> TyperGroup:
    cli = typer.Typer(
        help="Filled gaps, synthetic days and scores for smart-meter data.",
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    cli.callback()(_options)
    commands.add_to(cli)
    explore.add_to(cli)
    cli.add_typer(demo.commands)
    cli.add_typer(service.commands)
    return cast(TyperGroup, typer.main.get_command(cli))


def run(arguments: Sequence[str]) -> int:
    """The exit code: 1 for a failure, 2 for a mistyped command, 130 after Ctrl-C."""
    try:
        return build().main(arguments or ["--help"], prog_name="loadloom", standalone_mode=False) or 0
    except typer.TyperException as error:
        message, code = f"{plainly(error.format_message()).rstrip('.')}. See --help.", error.exit_code
    except typer.Abort:
        message, code = "Nothing was changed. --yes goes ahead without asking.", 1
    except (loadloom.Error, LoadloomError) as error:
        message, code = str(error), 1
    except UnicodeError:
        message, code = "An argument, or a file that one names, is not valid text. Use UTF-8.", 2
    except OSError as error:
        message, code = f"{error.filename}: {error.strerror}." if error.filename else str(error), 1
    tell(f"Error: {' '.join(message.splitlines())}")
    return code


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
