"""Every error leaves as an RFC 9457 problem document."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from sqlalchemy.exc import IntegrityError, OperationalError
from sqlalchemy.exc import TimeoutError as PoolTimeout
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from app.errors import LoadloomError, plainly

MEDIA_TYPE = "application/problem+json"
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "2"}}

log = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


def documented() -> dict[int | str, dict[str, Any]]:
    content = {MEDIA_TYPE: {"schema": Problem.model_json_schema()}}
    return {
        "4XX": {"description": "Refused. `detail` names the cause and the remedy.", "content": content},
        503: {"description": "Overloaded, or a part is down. Try again after `Retry-After`.", "content": content},
    }


def reply(status: int, detail: str, headers: Any = None) -> Response:
    detail = detail.encode(errors="replace").decode()  # a request may have quoted half a surrogate pair
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    return Response(document.model_dump_json(), status, headers or _HEADERS.get(status), MEDIA_TYPE)


def install(app: FastAPI) -> None:
    @app.exception_handler(LoadloomError)
    async def refused(_: Request, error: LoadloomError) -> Response:
        return reply(error.status, str(error))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        hint = " /docs lists the routes." if error.status_code in (404, 405) else ""
        return reply(error.status_code, f"{error.detail.rstrip('.')}.{hint}", error.headers)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        if isinstance(error.body, bytes):
            return reply(422, "The body was not read as JSON. Send it with `Content-Type: application/json`.")
        return reply(422, explain(error))

    @app.exception_handler(IntegrityError)
    async def raced(_: Request, error: IntegrityError) -> Response:
        return reply(409, "Another request changed the same thing just now, and nothing was stored. Send it again.")

    @app.exception_handler(OperationalError)
    @app.exception_handler(PoolTimeout)
    @app.exception_handler(OSError)
    async def unavailable(_: Request, error: Exception) -> Response:
        log.error("The database or the disk failed", exc_info=error)
        return reply(503, "The database or the disk is down, busy or full. Send the request again.")

    @app.exception_handler(ClientDisconnect)
    async def hung_up(_: Request, error: ClientDisconnect) -> Response:
        return reply(400, "The body ended early, and nothing was stored. Send it again.")


def explain(error: RequestValidationError | ValidationError) -> str:
    remedies = {
        "finite_number": "NaN and Infinity are not values. Send a finite number, or null for a missing reading",
        "extra_forbidden": "There is no such option. /docs lists them",
        "missing": "This is required. Add it",
    }
    faults = [
        f"{'.'.join(map(str, fault['loc']))[:100]}: {remedies.get(fault['type'], fault['msg'])}."
        for fault in error.errors()[:3]
    ]
    return plainly(" ".join(faults))
