"""`loadloom demo`: a service of its own, for the tour to run against."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from app.cli.connecting import key_file
from app.cli.service import DEFAULT_PORT, PANEL
from app.cli.terminal import printable, progress_bar, tell
from app.errors import Unavailable
from loadloom import Client, Unreachable

commands = typer.Typer()

HOST = "127.0.0.1"
_PORTS_TRIED = 100
_START_SECONDS = 180
# Left in force, these would put simulated readings into a real database, and a real key on the screen.
_NOT_INHERITED = ("LOADLOOM_API_KEY", "LOADLOOM_DATABASE_URL", "LOADLOOM_BROKER_URL", "LOADLOOM_STORE_URL")


@commands.command(rich_help_panel=PANEL)
def demo(
    data_dir: Annotated[Path, typer.Option(help="For the database, models and key.")] = Path("loadloom-demo"),
    port: Annotated[int, typer.Option(min=1, max=65535, help="The first port to try.")] = DEFAULT_PORT,
    serve: Annotated[bool | None, typer.Option(help="Go on serving at the end. By default, on a terminal.")] = None,
    steps: Annotated[int, typer.Option(min=1, help="Of training. More of them give better fills.")] = 400,
) -> None:
    """Load a simulated fleet, train, and show what the service does."""
    serve = sys.stdin.isatty() and sys.stdout.isatty() if serve is None else serve
    port = free_port(port)
    url, arguments = f"http://{HOST}:{port}", ["serve", "--data-dir", str(data_dir), "--port", str(port)]
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # so that the service is stopped too
    with _service(arguments, data_dir) as process:
        from app.cli import tour  # now, while the service starts

        _wait_until_ready(process, url, data_dir)
        key = key_file(data_dir).read_text().strip()
        with Client(url, key) as client:
            day = tour.give(client, steps)
        tour.point_onwards(url, key, _program(), day)
        if serve:
            tell("Serving until Ctrl-C.")
            with suppress(KeyboardInterrupt):
                if process.wait():
                    raise _ended(data_dir)
    unset = [word for name in _NOT_INHERITED if os.environ.get(name) for word in ("-u", name)]
    again = shlex.join([*(["env", *unset] if unset else []), _program(), *arguments])
    print(f"The service has stopped. This serves the same data again, at the same address:\n\n  {printable(again)}")


def free_port(first: int) -> int:
    for port in range(first, min(first + _PORTS_TRIED, 2**16)):
        with suppress(OSError), socket.create_server((HOST, port)):
            return port
    raise Unavailable(f"No port is free from {first} on. Give another with --port.")


@contextmanager
def _service(arguments: list[str], data_dir: Path) -> Iterator[subprocess.Popen[bytes]]:
    environment = {name: value for name, value in os.environ.items() if name not in _NOT_INHERITED}
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    command = [sys.executable, "-P", "-m", "app.cli", *arguments]
    with (
        _log_of(data_dir).open("w") as log,
        subprocess.Popen(command, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            sys.stdout.flush()
            process.terminate()
            process.wait()


def _wait_until_ready(process: subprocess.Popen[bytes], url: str, data_dir: Path) -> None:
    deadline = time.monotonic() + _START_SECONDS
    with progress_bar("Starting the service"), Client(url, "none needed") as client:
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(Unreachable):
                client.request("GET", "readyz")
                return
            time.sleep(0.1)
    raise _ended(data_dir)


def _ended(data_dir: Path) -> Unavailable:
    last_line = _log_of(data_dir).read_text().strip().rpartition("\n")[2]
    return Unavailable(f"The service is not running. Its log, {_log_of(data_dir)}, ends: {last_line}")


def _log_of(data_dir: Path) -> Path:
    return data_dir / "service.log"


def _program() -> str:
    """As the user has to type it: `make demo` does not put the environment on the PATH."""
    script, found = Path(sys.executable).with_name("loadloom"), shutil.which("loadloom")
    if not script.exists() or (found and script.samefile(found)):
        return "loadloom"
    return str(script.relative_to(Path.cwd()) if script.parent.parent.is_relative_to(Path.cwd()) else script)
