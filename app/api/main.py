"""The FastAPI application."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import metadata
from typing import Any

from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi_offline import FastAPIOffline

from app.api import problems, routes
from app.api.guard import Gate
from app.api.latency import Latency
from app.api.request_log import RequestLog
from app.services.runtime import Runtime
from app.services.upkeep import sweeping


def create_app(runtime: Runtime) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with sweeping(runtime):
            yield

    about = metadata("loadloom")
    app = FastAPIOffline(
        title=about["Name"],
        version=about["Version"],
        summary=about["Summary"],
        redoc_url=None,
        lifespan=lifespan,
        # Where a host sets up OpenTelemetry, these would send it user ids in paths, and readings in errors.
        telemetry={"tracing": False, "logs": False},
    )
    app.state.gate = Gate(runtime)
    for module in routes.MODULES:
        app.include_router(module.router)
    problems.install(app)
    _document_key(app)

    app.state.latency = Latency()
    app.add_middleware(RequestLog, latency=app.state.latency)
    if origins := runtime.settings.cors_origins.replace(",", " ").split():
        app.add_middleware(
            CORSMiddleware,
            allow_origins=origins,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
            expose_headers=["*"],
        )
    return app


def _document_key(app: FastAPI) -> None:
    describe = app.openapi

    def openapi() -> dict[str, Any]:
        document = describe()
        document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return document

    app.openapi = openapi  # type: ignore[method-assign]
