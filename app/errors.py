"""Errors that a user can act on. The message names the cause and the remedy, and `status` is its HTTP status."""


class LoadloomError(Exception):
    status = 500


class Unauthenticated(LoadloomError):
    status = 401


class Forbidden(LoadloomError):
    status = 403


class NotFound(LoadloomError):
    status = 404


class Conflict(LoadloomError):
    status = 409


class TooLarge(LoadloomError):
    status = 413


class InvalidInput(LoadloomError):
    status = 422


class Unavailable(LoadloomError):
    """The same request may well succeed a little later."""

    status = 503


class Damaged(LoadloomError):
    """Something stored cannot be trusted or understood, so it is not used."""

    status = 409


def plainly(message: str) -> str:
    """Without the words that pydantic puts before a validator's own."""
    return message.replace("Value error, ", "")
