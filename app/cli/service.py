"""Commands that run the service or one of its parts."""

import os
import signal
import socket
import sys
from contextlib import closing
from pathlib import Path
from threading import Event
from typing import Annotated

import typer
lazy from pydantic import ValidationError
lazy from sqlalchemy.exc import ArgumentError, DatabaseError

from app.errors import InvalidInput, Unavailable, plainly
lazy from app import logs
lazy from app.api import server
lazy from app.cli.supervisor import supervised_workers
lazy from app.config import Settings
lazy from app.db import migrate as migrations
lazy from app.services import keys
lazy from app.services.runtime import Runtime

commands = typer.Typer()
PANEL = "Run the service"
DEFAULT_PORT = 8000

DataDir = Annotated[Path | None, typer.Option(help="For the database, models and key.", show_default="loadloom-data")]
Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=1, max=65535)]


@commands.command(rich_help_panel=PANEL)
def serve(data_dir: DataDir = None, host: Host = "127.0.0.1", port: Port = DEFAULT_PORT) -> None:
    """Migrate, then run the API and a worker."""
    _require_free(host, port)
    settings = _start(data_dir, upgrade=True)
    with supervised_workers(settings):
        _run_api(settings, host, port, processes=1)


@commands.command(rich_help_panel=PANEL)
def api(
    data_dir: DataDir = None,
    host: Host = "127.0.0.1",
    port: Port = DEFAULT_PORT,
    workers: Annotated[int, typer.Option(min=1, help="Processes that answer requests.")] = 1,
) -> None:
    """Run the API alone."""
    _require_free(host, port)
    _run_api(_start(data_dir), host, port, workers)


@commands.command(rich_help_panel=PANEL)
def worker(data_dir: DataDir = None) -> None:
    """Run a worker alone."""
    settings = _start(data_dir)
    with supervised_workers(settings):
        Event().wait()


@commands.command(rich_help_panel=PANEL)
def migrate(data_dir: DataDir = None) -> None:
    """Create the database, or bring it to this release's format."""
    _start(data_dir, upgrade=True)


def _require_free(host: str, port: int) -> None:
    try:
        family, *_, address = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except OSError as error:
        cause = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise Unavailable(f"Cannot listen on {host}:{port}: {cause}. Choose another --port or --host.") from error


def _start(data_dir: Path | None, *, upgrade: bool = False) -> Settings:
    """Finds what is wrong with the settings now, while it can be said in one line."""
    # Requests are small and run side by side, so a pool of threads inside each would only fight the others.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")  # NumPy reads it on import
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # uvicorn drains first, and then raises the signal again
    logs.configure()
    settings = _settings(data_dir)
    try:
        with closing(Runtime(settings).database) as database:
            (migrations.migrate if upgrade else migrations.require_current)(database)
    except (ArgumentError, DatabaseError, OSError) as error:
        cause = getattr(error, "orig", error)
        raise Unavailable(
            f"The database cannot be opened. Check LOADLOOM_DATABASE_URL or --data-dir.\n{cause}"
        ) from error
    return settings


def _settings(data_dir: Path | None) -> Settings:
    if data_dir:
        os.environ["LOADLOOM_DATA_DIR"] = str(data_dir)  # where child processes find it too
    try:
        return Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidInput(f"LOADLOOM_{str(fault['loc'][0]).upper()}: {plainly(fault['msg'])}.") from error


def _run_api(settings: Settings, host: str, port: int, processes: int) -> None:
    if not settings.api_key:
        keys.root_key(settings)
        typer.echo(f"The API key is in {settings.key_file}", err=True)
    typer.echo(f"Starting on http://{host}:{port}", err=True)
    server.run(settings, host, port, processes)
