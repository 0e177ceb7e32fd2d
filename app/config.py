"""Settings, read from LOADLOOM_* variables."""

import re
from pathlib import Path
from urllib.parse import quote

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

_ORIGIN = re.compile(r"\*|null|[a-z][a-z0-9+.-]*://[^/*]+")
_NEVER_SENT = re.compile(r"https?:.*[A-Z].*|http:.*:80|https:.*:443")


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LOADLOOM_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: Path = Path("loadloom-data")
    api_key: SecretStr | None = None
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    store_url: str | None = None
    cors_origins: str = ""  # separated by commas

    worker_concurrency: int = Field(1, ge=1)
    worker_threads: int | None = Field(None, ge=1)  # for each job; by default the cores are shared out
    lease_seconds: float = Field(20, gt=0)
    job_time_limit_seconds: int = Field(6 * 3600, gt=0)

    keep_versions: int = Field(10, ge=1)
    keep_downloads_days: float = Field(7, gt=0)
    keep_jobs_days: float = Field(90, gt=0)

    @field_validator("cors_origins")
    @classmethod
    def _as_browsers_send_them(cls, origins: str) -> str:
        """Any other spelling would match no page, and the browser does not say why."""
        for origin in origins.replace(",", " ").split():
            if not _ORIGIN.fullmatch(origin) or _NEVER_SENT.fullmatch(origin):
                raise ValueError(
                    f"No browser sends the origin {origin!r}. Write it like https://portal.example.com: "
                    "in lower case, with no final slash, path, wildcard or default port"
                )
        return origins

    @property
    def database(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return self._sqlite_url("loadloom.db")

    @property
    def broker(self) -> str:
        if self.broker_url:
            return self.broker_url.get_secret_value()
        return f"sqla+{self._sqlite_url('broker.db')}"

    @property
    def store(self) -> str:
        return self.store_url or str(self.local("store"))

    @property
    def key_file(self) -> Path:
        """Where the first start leaves its key, unless one is set."""
        return self.data_dir.resolve() / "api_key"

    def local(self, name: str) -> Path:
        """A path in the data folder, which is made on first use and is private to its owner."""
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        return self.data_dir.resolve() / name

    def _sqlite_url(self, name: str) -> str:
        """Unquoted, a `?` or `;` in the path would end it early, and put the file outside the private folder."""
        return f"sqlite:///{quote(bytes(self.local(name)))}"
