import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

lazy import pandas as pd
lazy import polars as pl

from loadloom.connection import Connection, Json
from loadloom.errors import Error
from loadloom.files import Target, writing


@dataclass(frozen=True)
class Table:
    """A reply with rows, and what it was made from. The same request, version and revision give the same rows."""

    content: bytes = field(repr=False)
    format: str
    method: str | None  # the recipe or the rule
    embedding: str | None  # `prior` means that the user, or one of several, has no readings to go by
    model_version: int | None
    data_revision: int | None

    @classmethod
    def fetch(cls, connection: Connection, path: str, options: Mapping[str, Any], body: Json | None = None) -> Self:
        format = options.get("format") or "parquet"
        query = {**options, "format": format}
        with connection.stream("GET" if body is None else "POST", path, query, body, safe=True) as response:
            content = response.read()
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise connection.not_the_service()
        # JSON has room for these facts. A file has not, so there they are headers.
        headers = {name.removeprefix("x-").replace("-", "_"): value for name, value in response.headers.items()}
        facts: Json = json.loads(content) if format == "json" else {}
        facts = (facts.get("users") or [facts])[0] | headers  # which speak for all of several users
        version, revision = (facts.get(name) for name in ("model_version", "data_revision"))
        numbers = (None if number is None else int(number) for number in (version, revision))
        return cls(content, format, facts.get("method"), facts.get("embedding"), *numbers)

    def to_polars(self) -> pl.DataFrame:
        """Stamps are in the fleet's zone."""
        return pl.read_parquet(self._content_as("parquet"))

    def to_pandas(self) -> pd.DataFrame:
        """Stamps are in the fleet's zone. This needs the package's `pandas` extra."""
        return self.to_polars().to_pandas()

    def json(self) -> Any:
        return json.loads(self._content_as("json"))

    def save(self, target: Target) -> None:
        """In the format that was asked for."""
        with writing(target) as file:
            file.write(self.content)

    def _content_as(self, format: str) -> bytes:
        if self.format != format:
            raise Error(f"This reply is {self.format}. Ask for it with format={format!r}.")
        return self.content
