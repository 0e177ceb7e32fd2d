"""Throwaway Postgres, Redis, S3 and loadloom processes on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import httpx
import psutil
import psycopg
import pytest
import redis

KEY = "test-key"
LOADLOOM = Path(sys.executable).with_name("loadloom")


def program(name):
    """Its path, or None. Debian keeps Postgres's server off the PATH, and .ci/run has a folder of its own."""
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = [*debian, Path.home() / ".cache/loadloom-ci/bin", os.environ["PATH"]]
    return shutil.which(name, path=os.pathsep.join(map(str, folders)))


def need(name):
    """CI installs every program, so there a missing one fails."""
    if not program(name):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed; .ci/run installs it")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def wait_for(condition, seconds=120, ignoring=()):
    """The first true value of `condition()`."""
    began = time.monotonic()
    while (waited := time.monotonic() - began) < seconds:
        with suppress(*ignoring):
            if value := condition():
                return value
        time.sleep(min(0.03 + waited / 10, 1))  # asking takes CPU from what is waited for
    raise TimeoutError(f"Still false after {seconds} s: {condition}")


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def wait_until_gone(processes, seconds=60):
    wait_for(lambda: not any(map(is_alive, processes)), seconds)


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    wait_until_gone(processes)


class Server:
    """A process that can be killed and started again."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, **options):
        self.command, self.options, self.process = command, options, None

    def is_ready(self):
        return True

    def start(self):
        self.process = subprocess.Popen(self.command, start_new_session=True, **self.options)
        not_yet = (httpx.TransportError, psycopg.OperationalError, redis.ConnectionError)
        wait_for(lambda: self.process.poll() is not None or self.is_ready(), ignoring=not_yet)
        assert self.process.poll() is None, f"{self.command} ended at once"
        return self

    def family(self):
        """Its process and all that descend from it, parents first."""
        if self.process.poll() is not None:
            return []
        return [root := psutil.Process(self.process.pid), *root.children(recursive=True)]

    def kill(self):
        kill_all(self.family())
        self.process.wait()

    def stop(self):
        self.process.send_signal(self.stop_signal)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(60)
        self.kill()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


class Postgres(Server):
    stop_signal = signal.SIGINT

    def __init__(self, durable=False):
        self.port, self.folder = free_port(), Path(tempfile.mkdtemp(prefix="loadloom-postgres-"))
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": self.folder}
        if os.geteuid() == 0:  # Postgres refuses to run as root
            shutil.chown(self.folder, "nobody")
            options["user"] = "nobody"
        initdb = [program("initdb"), "-D", self.folder, "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, check=True, **options)
        address = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        super().__init__([program("postgres"), "-D", self.folder, *address, *([] if durable else ["-F"])], **options)

    def url(self, database="postgres"):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def is_ready(self):
        psycopg.connect(self.url()).close()
        return True

    def new_database(self, like=None):
        """Its URL. It is empty, or a copy of the database at the URL `like`."""
        name, template = f"test_{uuid4().hex}", like.rpartition("/")[2] if like else "template1"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def drop_database(self, url):
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


class Redis(Server):
    def __init__(self):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        super().__init__(command, stdout=subprocess.DEVNULL)

    def is_ready(self):
        with redis.Redis.from_url(self.url) as client:
            return client.ping()


class S3(Server):
    """With one empty bucket, kept in `folder`. A client always gets keys: without them it would ask a cloud."""

    url = "s3://bucket/loadloom"

    def __init__(self, folder):
        self.port, self.bucket = free_port(), Path(folder) / "bucket"
        self.bucket.mkdir(parents=True)
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{self.port}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "test-id",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
        }
        options = ["--addr", f"127.0.0.1:{self.port}", "--auth-key", "test-id,test-secret", "--config", os.devnull]
        super().__init__([program("rclone"), "serve", "s3", folder, *options], stderr=subprocess.DEVNULL)

    def is_ready(self):
        return is_listening(self.port)


def environment_for(settings):
    """With none of the developer's own settings or cloud keys."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("LOADLOOM_", "AWS_"))}
    return inherited | {f"LOADLOOM_{name.upper()}": str(value) for name, value in settings.items()}


class Loadloom(Server):
    """`loadloom serve`, `api` or `worker`. Settings are keywords, such as `database_url`."""

    def __init__(self, part, data_dir, *arguments, s3=None, **settings):
        self.url, self.log = None, Path(data_dir) / f"{part}-{uuid4().hex[:6]}.log"
        command = [LOADLOOM, part, *arguments]
        if part in ("serve", "api"):
            port = free_port()
            self.url, command = f"http://127.0.0.1:{port}", [*command, "--host", "127.0.0.1", "--port", str(port)]
        settings = {"data_dir": data_dir, "api_key": KEY, "worker_threads": 1} | settings
        store = {"LOADLOOM_STORE_URL": s3.url, **s3.environment} if s3 else {}
        super().__init__(command, env=environment_for(settings) | store)

    def start(self):
        self.log.parent.mkdir(parents=True, exist_ok=True)
        with self.log.open("a") as log:
            self.options |= {"stdout": log, "stderr": log}
            return super().start()

    def is_ready(self):
        return self.url is None or httpx.get(f"{self.url}/readyz", trust_env=False).is_success
