"""User ids in and out of text that a spreadsheet may have opened."""

from collections.abc import Sequence

import polars as pl

MAX_LENGTH = 200
_ROUNDED = r"\d(?:[.,]\d+)?[Ee]\+\d+$"  # how a spreadsheet shows a long number, with its last digits lost
_UNSAFE = rf"'*(?:[=+\-@\t\r]|{_ROUNDED})"  # counting in the apostrophes makes the escape reversible


def escaped(text: pl.Expr) -> pl.Expr:
    """Puts an apostrophe before whatever a spreadsheet would run as a formula."""
    return text.str.replace(f"^({_UNSAFE})", "'${1}")


def unescaped(text: pl.Expr) -> pl.Expr:
    """Undoes `escaped`, and the `="00123"` with which portals keep an id as text."""
    return text.str.replace(r'^="([^"]*)"$', "${1}").str.replace(f"^'({_UNSAFE})", "${1}")


def whole(text: pl.Expr) -> pl.Expr:
    """Without the empty decimals that a spreadsheet may give a number, as in 12.0."""
    return text.str.replace(r"^([0-9]+)[.,]0+$", "${1}")


def twins(ids: Sequence[str]) -> dict[str, str]:
    """The ids that are whole numbers, by their other spelling: 12 under 12.0, and 12.0 under 12."""
    given = pl.col("id")
    twin = pl.when(given.str.contains("^[0-9]+$")).then(given + ".0").otherwise(whole(given))
    pairs = pl.DataFrame({"id": ids}, {"id": pl.String}).select(twin.alias("twin"), given)
    return dict(pairs.filter(pl.col("twin") != given).iter_rows())


def problems(written: pl.Expr, ids: pl.Expr) -> pl.Expr:
    """Why each id cannot be used, or null."""
    return (
        pl.when(written.str.contains(f"^{_ROUNDED}"))
        .then(pl.lit("was rounded by a spreadsheet. Export the file again, with the id column as text"))
        .when(ids == "")
        .then(pl.lit("is empty. Fill it in, or name the file's only user with `user_id`"))
        .when(ids.is_in([".", ".."]))
        .then(pl.lit("is not allowed, since it cannot stand in a URL. Use another"))
        .when(ids.str.contains(r"[/\p{Cc}]") | (ids.str.len_chars() > MAX_LENGTH))
        .then(pl.lit(f"is not allowed. Use up to {MAX_LENGTH} characters, without a slash or control characters"))
    )
